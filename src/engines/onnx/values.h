/* Between our values and the engine's. */
#ifndef TN_ONNX_VALUES_H
#define TN_ONNX_VALUES_H

#include "engines/onnx/library.h"
#include "memory/page_pool.h"

tn_dtype tn__ort_dtype(unsigned element);

/* Whether the engine can work in this value's own memory. */
bool tn__ort_can_borrow(const tn_datum *value);

/* Borrows what it can, and sets `*copied` if that is not everything. `item_dtype` is that of a
 * sequence's tensors, which an empty one does not tell. Release `*made` after a failure too. */
tn_status tn__ort_value_of(const tn_datum *value, tn_dtype item_dtype, OrtValue **made,
                           bool *copied, tn_error *error);

/* Sets `fetch->result` to a value that owes nothing to the session. A tensor in a block of
 * `borrower`, which may be NULL, stays where it is; anything else is copied. */
tn_status tn__ort_take(OrtValue *value, tn_borrower *borrower, tn_fetch *fetch, tn_error *error);
/* The same for a tensor of any size, without a copy where that can be. One that lies in the plain
 * heap, and so not in `small`, stays there too, and `*value` becomes NULL. */
tn_status tn__ort_keep(OrtValue **value, tn_region *small, tn_borrower *borrower, tn_fetch *fetch,
                       tn_error *error);

#endif

/* Values between JavaScript and the core.
 *
 * lib/encode.js flattens each value into arguments, which cost far less to read than properties:
 *   a tensor       dtype, dtype to convert to or 0, data, and one of:
 *                    rank, ...shape
 *                    -1, to infer the shape
 *                    -2, rank, ...shape, offset, ...strides, which count elements
 *   anything else  minus its kind, item count, [the items, flattened]
 *   no value       0 */
#ifndef TENURE_NODE_VALUES_H
#define TENURE_NODE_VALUES_H

#include "call.h"

typedef enum holding {
  HOLD_BORROW, /* for a call that ends before JavaScript runs again */
  HOLD_COPY,
  HOLD_BLANK /* the same size, without the contents */
} holding;

/* The caller releases it. `spec` may be NULL, and then a tensor with no shape is flat. */
tn_value take_value(call *c, const tn_spec *spec, const char *name, holding how);

napi_value make_value(call *c, tn_value value);

/* The same, except that a large tensor is left blank, and `rest` is then set to a parcel of its
 * data. The parcel holds the tensor until it has been copied, or is collected. */
napi_value make_value_in_slices(call *c, tn_value value, napi_value *rest);

/* copySlice(parcel, array) says whether more is left. */
napi_value values_copy_slice(call *c);

/* The dtype and shape alone, with null for the data. */
napi_value make_outline(call *c, tn_value tensor);

/* Copies a tensor into the caller's typed array. */
void fill_array(call *c, napi_value array, tn_value tensor);

/* convert(...tensor) */
napi_value values_convert(call *c);

#endif

/* The objects behind tn_value. Their fields never change after creation. */
#ifndef TN_VALUE_H
#define TN_VALUE_H

#include "base/ledger.h"
#include "memory/page_pool.h"
#include "os/shared.h"
#include "tenure.h"

#define TN_ALIGNMENT 64
#define TN_PADDING 64 /* readable bytes after a TN_OWNER_TENURE tensor's end */
/* From this size, a worker's output comes in pages of its own. */
#define TN_OWN_PAGES_FROM (128 << 10)

typedef struct tn_datum {
  tn_value handle;
  tn_kind kind;
  tn_dtype dtype;
  tn_owner owner;
  uint32_t flags;
  uint32_t rank;
  uint32_t nesting;
  int64_t *shape;
  void *data; /* never NULL in a tensor, even an empty one */
  size_t bytes;
  size_t count;
  struct tn_datum **items;
  tn_shared descriptor; /* of its memory, if it has TN_TENSOR_SHARED */

  /* Private to the core. */
  tn_value *item_handles;
  bool pooled;             /* `data` is a block of the page pool's */
  size_t mapped;           /* bytes of pages that `data` has to itself */
  size_t charged;          /* bytes on the ledger */
  tn_ledger *ledger;       /* of the model whose output this is; set once, as its run ends */
  struct tn_post *release; /* for adopted and engine memory */
} tn_datum;

/* Each of these gives the caller one reference. */

/* Memory of our own, not cleared. Not for strings. */
tn_status tn__tensor_new(tn_dtype dtype, uint32_t rank, const int64_t *shape, tn_datum **tensor,
                         tn_error *error);
tn_status tn__tensor_of_zeros(tn_dtype dtype, uint32_t rank, const int64_t *shape,
                              tn_datum **tensor, tn_error *error);
/* Shares a block that an engine has borrowed, and which the engine still releases. `*tensor` is
 * NULL, with no failure, if `data` is no such block. Not for strings. */
tn_status tn__tensor_of_pool(tn_dtype dtype, uint32_t rank, const int64_t *shape,
                             tn_borrower *borrower, void *data, tn_datum **tensor, tn_error *error);
/* Takes over a mapping of exactly its data and padding, on failure too. Not for strings. */
tn_status tn__tensor_on_pages(tn_dtype dtype, uint32_t rank, const int64_t *shape, void *pages,
                              tn_datum **tensor, tn_error *error);
/* Copies the strings, of which there are as many as the shape says. */
tn_status tn__tensor_of_strings(uint32_t rank, const int64_t *shape, const tn_string *strings,
                                tn_datum **tensor, tn_error *error);
/* Memory of an engine's. `release(context)` runs exactly once, on failure too, on any thread, and
 * perhaps after the model is gone, after tn_shutdown or in a forked child. */
tn_status tn__tensor_of_engine(tn_dtype dtype, uint32_t rank, const int64_t *shape, void *data,
                               tn_callback release, void *context, tn_datum **tensor,
                               tn_error *error);
/* Memory of anyone's but ours. Sends `release` (which may be NULL) on failure too. */
tn_status tn__tensor_around(tn_dtype dtype, uint32_t rank, const int64_t *shape, const void *data,
                            tn_owner owner, struct tn_post *release, tn_datum **tensor,
                            tn_error *error);
/* A sequence, map or empty optional. Takes references of its own to the items. */
tn_status tn__container_new(tn_kind kind, tn_datum *const *items, size_t count, tn_datum **value,
                            tn_error *error);

tn_datum *tn__datum_pin(tn_value value); /* NULL if dead */
tn_datum *tn__datum_retain(tn_datum *value);
void tn__datum_release(tn_datum *value); /* NULL is fine */
/* Turns the caller's reference into the user's. */
tn_value tn__datum_hand_over(tn_datum *value);
#define tn__value_released(error) tn__fail(error, TN_DISPOSED, "Tensor was disposed!")
/* Moves a new output, and its items, onto its model's ledger. */
void tn__datum_attribute(tn_datum *value, tn_ledger *ledger);
/* Whether it, or an item of it, is a TN_TENSOR_STAND_IN that took a copy. NULL is fine. */
bool tn__datum_is_copy(const tn_datum *value);

/* Overflow-checked. Refuses a negative dimension, an unknown dtype and too high a rank. */
tn_status tn__tensor_size(tn_dtype dtype, uint32_t rank, const int64_t *shape, size_t *count,
                          size_t *bytes, tn_error *error);
bool tn__tensor_is(const tn_datum *tensor, tn_dtype dtype, uint32_t rank, const int64_t *shape);

#endif

/* The tensors that engines put their outputs into. */
#include "engine/engine.h"

static void *(*lend)(size_t bytes);

void tn__fetch_into(void *(*lender)(size_t bytes)) { lend = lender; }

tn_status tn__fetch_tensor(tn_fetch *fetch, tn_dtype dtype, uint32_t rank, const int64_t *shape,
                           tn_error *error) {
  if (fetch->into && tn__tensor_is(fetch->into, dtype, rank, shape)) {
    fetch->result = tn__datum_retain(fetch->into);
    return TN_OK;
  }
  size_t count = 0;
  size_t bytes = 0;
  void *lent = lend && tn__tensor_size(dtype, rank, shape, &count, &bytes, NULL) == TN_OK
                   ? lend(bytes)
                   : NULL;
  if (lent) {
    return tn__tensor_around(dtype, rank, shape, lent, TN_OWNER_TENURE, NULL, &fetch->result,
                             error);
  }
  return tn__tensor_new(dtype, rank, shape, &fetch->result, error);
}

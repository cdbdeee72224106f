#include "value/sharing.h"

#include "base/error.h"
#include "os/shared.h"

static tn_datum *_Atomic shared[TN_MOST_SHARED];

static bool replace(tn_datum *old, tn_datum *with) {
  for (size_t i = 0; i < TN_MOST_SHARED; i++) {
    tn_datum *seen = old;
    if (shared[i] == old && atomic_compare_exchange_strong(&shared[i], &seen, with)) {
      return true;
    }
  }
  return false;
}

tn_status tn__tensor_new_shared(tn_dtype dtype, uint32_t rank, const int64_t *shape,
                                tn_datum **tensor, tn_error *error) {
  size_t count = 0;
  size_t bytes = 0;
  TN_TRY(tn__tensor_size(dtype, rank, shape, &count, &bytes, error));
  tn_shared descriptor = bytes ? tn__shared_new(bytes + TN_PADDING) : TN_NO_SHARED;
  char *pages = tn__shared_map(descriptor, TN_VIEW_WRITE).data;
  if (pages && tn__tensor_on_pages(dtype, rank, shape, pages, tensor, NULL) == TN_OK) {
    (*tensor)->descriptor = descriptor;
    (*tensor)->flags = TN_TENSOR_SHARED;
    if (replace(NULL, *tensor)) {
      return TN_OK;
    }
    (*tensor)->flags = 0;
    tn__datum_release(*tensor);
  }
  tn__shared_close(descriptor);
  return tn__tensor_of_zeros(dtype, rank, shape, tensor, error);
}

void tn__sharing_end(tn_datum *tensor) {
  replace(tensor, NULL);
  tn__shared_close(tensor->descriptor);
}

void tn__sharing_after_fork(void) {
  for (size_t i = 0; i < TN_MOST_SHARED; i++) {
    tn_datum *tensor = shared[i];
    if (tensor) {
      tn__shared_make_private((tn_mapping){tensor->data, tensor->mapped});
      tensor->flags &= ~(uint32_t)TN_TENSOR_SHARED;
      tn__sharing_end(tensor);
    }
  }
}

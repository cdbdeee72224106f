/* The MemoryView that a Tenure::Tensor exports. */
#include "native.h"

/* A view has its own reference, so disposing the tensor cannot leave it dangling. */
typedef struct export {
  tn_value value;
  ssize_t shape[TN_MAX_RANK];
  ssize_t strides[TN_MAX_RANK];
}
export;

/* NULL for the dtypes that Array#pack cannot spell, which are seen as bytes. */
static const char *format_of(tn_dtype dtype) {
  static const char *const formats[TN_STRING] = {
      [TN_FLOAT32] = "f",    [TN_FLOAT64] = "d", [TN_INT8] = "c",  [TN_INT16] = "s",
      [TN_INT32] = "l",      [TN_INT64] = "q",   [TN_UINT8] = "C", [TN_UINT16] = "S",
      [TN_UINT32] = "L",     [TN_UINT64] = "Q",  [TN_BOOL] = "C",  [TN_COMPLEX64] = "ff",
      [TN_COMPLEX128] = "dd"};
  return dtype < TN_STRING ? formats[dtype] : NULL;
}

static bool view_available(VALUE tensor) {
  tn_value value = tnr_tensor_value(tensor);
  return value.id && tnr_value_info(value).dtype != TN_STRING;
}

static bool view_get(VALUE tensor, rb_memory_view_t *view, int flags) {
  if (!view_available(tensor)) {
    return false;
  }
  tn_value_info info = tnr_value_info(tnr_tensor_value(tensor));
  bool readonly = info.flags & TN_TENSOR_READ_ONLY;
  bool columns = (flags & RUBY_MEMORY_VIEW_ANY_CONTIGUOUS) == RUBY_MEMORY_VIEW_COLUMN_MAJOR;
  if ((readonly && (flags & RUBY_MEMORY_VIEW_WRITABLE)) || (columns && info.rank > 1)) {
    return false;
  }
  export *held = ALLOC(export);
  held->value = tnr_tensor_value(tensor);
  tn_value_retain(held->value);
  rb_memory_view_init_as_byte_array(view, tensor, info.data, (ssize_t)info.bytes, readonly);
  view->private_data = held;
  view->format = format_of(info.dtype);
  if (view->format) {
    view->item_size = (ssize_t)tn_dtype_bits(info.dtype) / 8;
    view->ndim = info.rank;
    for (uint32_t i = 0; i < info.rank; i++) {
      held->shape[i] = (ssize_t)info.shape[i];
    }
    rb_memory_view_fill_contiguous_strides(view->ndim, view->item_size, held->shape, true,
                                           held->strides);
    view->shape = held->shape;
    view->strides = held->strides;
  }
  return true;
}

static bool view_release(VALUE tensor, rb_memory_view_t *view) {
  (void)tensor;
  export *held = view->private_data;
  tn_value_release(held->value);
  ruby_xfree(held);
  return true;
}

void tnr_export_views(VALUE tensor_class) {
  static const rb_memory_view_entry_t entry = {view_get, view_release, view_available};
  rb_memory_view_register(tensor_class, &entry);
}

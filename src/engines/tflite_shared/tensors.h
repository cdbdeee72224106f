/* Moving values into and out of the interpreter's tensors, on both engines. */
#ifndef TN_TFLITE_SHARED_TENSORS_H
#define TN_TFLITE_SHARED_TENSORS_H

#include "engines/tflite_shared/file.h"
#include "engines/tflite_shared/runtime.h"

static inline bool tn__tflite_same_shape(const tfl_tensor *tensor, const tn_datum *value) {
  if (tensor->dims->size != (int)value->rank) {
    return false;
  }
  for (uint32_t i = 0; i < value->rank; i++) {
    if (tensor->dims->data[i] != value->shape[i]) {
      return false;
    }
  }
  return true;
}

/* The dimensions to resize `tensor` to. Refuses a shape that the engine cannot hold. */
tn_status tn__tflite_dims(const tfl_tensor *tensor, const tn_datum *value, const char *name,
                          int dims[TN_MAX_RANK], tn_error *error);

/* A string tensor is a count, one more offset than that, and then the text. */
tn_status tn__tflite_packed_size(const tn_datum *strings, const char *name, size_t *bytes,
                                 tn_error *error);
void tn__tflite_pack(const tn_datum *strings, void *into);

/* Sets `fetch->result` to a tensor of the output's shape, not yet filled. Not for strings. */
tn_status tn__tflite_make_result(const tfl_tensor *tensor, const tn_tflite_port *port,
                                 tn_fetch *fetch, tn_error *error);
/* Copies an output that has just been computed, into `fetch->result` if there is one already. */
tn_status tn__tflite_fetch(const tfl_tensor *tensor, const tn_tflite_port *port, tn_fetch *fetch,
                           tn_error *error);

#endif

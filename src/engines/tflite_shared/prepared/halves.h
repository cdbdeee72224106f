/* XNNPACK turns float16 weights into floats each time that it is applied, before it asks whether
 * they are packed already. That is half the time of a prepared load, and reads the whole model. */
#ifndef TN_TFLITE_SHARED_HALVES_H
#define TN_TFLITE_SHARED_HALVES_H

#include "engines/tflite_shared/file.h"

typedef struct {
  uint8_t *data; /* freed by tn__pages_unmap, with `mapped` */
  size_t bytes;
  size_t mapped;
} tn_widened;

/* A copy of the model in which each float16 constant that is only ever packed is a float32 one,
 * with no DEQUANTIZE. `data` is NULL if it has none, or is too large, or there is no memory. */
tn_widened tn__tflite_widen_halves(const tn_tflite_file *file);

#endif

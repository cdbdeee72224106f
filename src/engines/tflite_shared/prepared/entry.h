/* A .tflite in the cache: a copy of the model, and the weights that XNNPACK packed from it. */
#ifndef TN_TFLITE_SHARED_ENTRY_H
#define TN_TFLITE_SHARED_ENTRY_H

#include "engines/tflite_shared/base.h"

/* The engines' `why_unprepared`, for a library that can keep its weights with us. */
const char *tn__tflite_why_unprepared(const tn_build *build, tn_writer *key);

typedef struct {
  /* As an engine's, with tn__tflite_open's `model`. The instance begins with a tn_tflite_base. */
  tn_status (*create)(const tn_build *build, tn_bytes model, void **instance, tn_error *error);
  void (*destroy)(void *instance);
} tn_tflite_maker;

/* Their `prepare`. */
tn_status tn__tflite_prepare(tn_tflite_maker maker, const tn_build *build, const char *folder,
                             tn_error *error);

#endif

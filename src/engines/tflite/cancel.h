/* Stopping a run that has begun. */
#ifndef TN_TFLITE_CANCEL_H
#define TN_TFLITE_CANCEL_H

#include "engines/tflite/interpreter.h"

typedef struct {
  tn_tflite *t;
  const tn_call *call;
  tfl_delegate owner; /* of the marked inputs */
  size_t marked;
} tn_tflite_canceller;

/* Between these two, which stand around an Invoke, a request to stop the call is passed on. */
void tn__tflite_cancel_begin(tn_tflite_canceller *canceller, tn_tflite *t, const tn_call *call);
void tn__tflite_cancel_end(tn_tflite_canceller *canceller);

#endif

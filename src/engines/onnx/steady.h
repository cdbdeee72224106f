/* The engine does not hold a model to the shapes that it states, and fails a run whose output does
 * not fit the tensor handed to it. So one is handed over only when an earlier run has shown its
 * shape, and the graph is steady: the same input shapes always give the same output shapes. */
#ifndef TN_ONNX_STEADY_H
#define TN_ONNX_STEADY_H

#include "engine/engine.h"

/* For a model in ONNX's own format. `*steady` is false wherever there is doubt. */
tn_status tn__ort_is_steady(tn_bytes model, bool *steady, tn_error *error);

#endif

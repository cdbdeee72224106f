/* A session's inputs, outputs and metadata, in the core's terms. */
#ifndef TN_ONNX_DESCRIBE_H
#define TN_ONNX_DESCRIBE_H

#include "engines/onnx/library.h"

tn_status tn__ort_describe(const OrtSession *session, tn_description *description, tn_error *error);
/* Of two that it filled in: their inputs, weights, outputs and metadata. */
bool tn__ort_same_description(const tn_description *one, const tn_description *other);

#endif

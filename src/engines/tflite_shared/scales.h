/* Most kernels refuse a quantization scale that they cannot use, or compute with it. A few abort or
 * crash, and this keeps such a model from them. */
#ifndef TN_TFLITE_SHARED_SCALES_H
#define TN_TFLITE_SHARED_SCALES_H

#include "engines/tflite_shared/file.h"

/* TN_BAD_MODEL, naming the operator and the tensor. Or it may set `against_xnnpack`. The file has
 * been verified. */
tn_status tn__tflite_check_scales(tn_tflite_file *file, tn_error *error);

#endif

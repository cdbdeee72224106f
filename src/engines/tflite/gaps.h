/* What older libraries load without complaint, and then compute wrongly or fail to run. */
#ifndef TN_TFLITE_GAPS_H
#define TN_TFLITE_GAPS_H

#include "engines/tflite/api.h"
#include "engines/tflite/file.h"

/* TN_UNSUPPORTED, naming the operator and the feature, if the library in use has such a gap. */
tn_status tn__tflite_check_gaps(const tn_tflite_file *file, tn_error *error);

#endif

/* What older libraries load without complaint, and then compute wrongly or fail to run. */
#ifndef TN_TFLITE_OLD_VERSIONS_H
#define TN_TFLITE_OLD_VERSIONS_H

#include "engines/tflite/api.h"
#include "engines/tflite_shared/file.h"

/* Once, when the library's version is known. */
void tn__tflite_old_version_start(const tn_symbols *symbols);
/* TN_UNSUPPORTED, naming the operator and the feature, if the library in use is one of those. Or it
 * may set `against_xnnpack`. */
tn_status tn__tflite_check_old_version(tn_tflite_file *file, tn_error *error);

#endif

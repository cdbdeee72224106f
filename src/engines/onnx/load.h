/* Making and releasing an instance's session. */
#ifndef TN_ONNX_LOAD_H
#define TN_ONNX_LOAD_H

#include "engines/onnx/instance.h"
#include "engines/onnx/providers.h"

/* `save_in` is NULL, or a folder for what the engine makes of the model. Unload after a failure
 * too. */
tn_status tn__ort_load(const tn_build *build, const char *save_in, tn_ort_instance *instance,
                       tn_ort_providers *providers, tn_error *error);
void tn__ort_unload(tn_ort_instance *instance);

#endif

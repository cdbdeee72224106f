/* The rules that the classic engine and LiteRT have in common. */
#ifndef TN_TFLITE_SHARED_COMMON_H
#define TN_TFLITE_SHARED_COMMON_H

#include "engines/tflite_shared/file.h"
#include "engines/tflite_shared/runtime.h"

/* XNNPACK, for a load that names no delegate. Nothing is said if it cannot be used. */
extern const tn_delegate tn__tflite_default_delegate;
#define TN_TAKES_NO_OPERATOR "it takes none of this model's operators"

/* Checks the settings, and describes the file. */
tn_status tn__tflite_describe(const char *engine, const tn_build *build, tn_bytes bytes,
                              tn_tflite_file *file, tn_error *error);

/* Once the signature's subgraph has been prepared at load. Where no run can change its outputs'
 * shapes, describes them as the engine has them: the file has none for a custom operator's. */
void tn__tflite_describe_outputs(const tn_tflite_file *file, size_t signature,
                                 const tfl_context *context, tn_description *description);

/* A run takes no settings, and nor do the delegates that are built into the engines. */
tn_status tn__tflite_no_settings(const char *engine, const tn_setting *settings, size_t count,
                                 tn_error *error);
tn_status tn__tflite_no_delegate_settings(const tn_delegate *wanted, tn_error *error);

/* TN_UNSUPPORTED, in the same words on both engines. `version` is 0 for a custom operator. */
tn_status tn__operator_missing(const char *engine, const char *name, int version, tn_error *error);

#endif

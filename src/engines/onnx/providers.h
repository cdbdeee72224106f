/* Execution providers, which a load names as its delegates. */
#ifndef TN_ONNX_PROVIDERS_H
#define TN_ONNX_PROVIDERS_H

#include "engines/onnx/library.h"

#define TN_ORT_MOST_PROVIDERS 32

/* Those that were added to a session's options. */
typedef struct {
  const tn_delegate *delegates[TN_ORT_MOST_PROVIDERS];
  size_t count;
  bool any_optional;
} tn_ort_providers;

tn_status tn__ort_providers_start(tn_library *library, tn_error *error);
tn_status tn__ort_providers_add(const tn_load_options *load, bool only_required,
                                OrtSessionOptions *options, tn_ort_providers *added,
                                tn_error *error);
/* Lists in the description those that took a part of the model. */
tn_status tn__ort_providers_report(const OrtSession *session, const tn_ort_providers *added,
                                   tn_description *description, tn_error *error);

#endif

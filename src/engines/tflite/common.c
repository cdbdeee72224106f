#include "engines/tflite/common.h"

#include <string.h>

#define LEAST_WORTH_ASKING (16 << 20)
#define TENSORS_AT_ONCE 3 /* an operator with two inputs */

const tn_delegate tn__tflite_default_delegate = {.name = "xnnpack"};

/* The old library aborts when the system refuses its arena, so the system is asked first. */
static tn_status check_room(uint64_t bytes, tn_error *error) {
  if (bytes < LEAST_WORTH_ASKING) {
    return TN_OK;
  }
  void *pages = bytes <= SIZE_MAX / 2 ? tn__pages_map((size_t)bytes) : NULL;
  if (!pages) {
    return tn__fail(error, TN_NO_MEMORY,
                    "The model's tensors need about %llu MiB, which the system refuses.",
                    (unsigned long long)(bytes >> 20));
  }
  tn__pages_unmap(pages, (size_t)bytes);
  return TN_OK;
}

tn_status tn__tflite_open(const char *engine, const tn_build *build, tn_tflite_file *file,
                          tn_error *error) {
  TN_TRY(tn__tflite_no_settings(engine, build->options->settings, build->options->setting_count,
                                error));
  build->description->keeps_files = true;
  build->description->basis = TN_BASIS_ESTIMATED;
  tn_bytes bytes;
  TN_TRY(tn__source_model(build->source, &bytes, error));
  TN_TRY(tn__tflite_read(bytes, file, build->description, error));
  return check_room(TENSORS_AT_ONCE * file->largest_tensor, error);
}

tn_status tn__tflite_no_settings(const char *engine, const tn_setting *settings, size_t count,
                                 tn_error *error) {
  for (size_t i = 0; i < count; i++) {
    if (tn__setting_for(engine, &settings[i])) {
      return tn__setting_unknown(&settings[i], "none", error);
    }
  }
  return TN_OK;
}

tn_status tn__tflite_no_delegate_settings(const tn_delegate *wanted, tn_error *error) {
  if (wanted->setting_count == 0) {
    return TN_OK;
  }
  return tn__fail(error, TN_INVALID_ARGUMENT,
                  "The delegate '%s' has no setting '%s'. Only plug-ins take settings.",
                  wanted->name, wanted->settings[0].key);
}

void tn__tflite_note_weights(tn_tflite_account *account) {
  uint64_t now = tn__ledger_now(account->ledger, TN_WEIGHTS);
  account->weights = now > account->weights ? now : account->weights;
}

tn_status tn__tflite_admit(const tn_tflite_file *file, const tn_call *call,
                           const tn_tflite_account *account, bool rebuilding, uint64_t *admitted,
                           tn_error *error) {
  uint64_t kept = tn__ledger_now(account->ledger, TN_WEIGHTS);
  uint64_t more = rebuilding && account->weights > kept ? account->weights - kept : 0;
  uint64_t needed = 0;
  TN_TRY(tn__tflite_scratch(file, call, &needed, error));
  needed = needed > *admitted ? needed : *admitted;
  if (needed - *admitted + more > 0) {
    TN_TRY(tn__ledger_admit(account->ledger, needed - *admitted + more, error));
  }
  TN_TRY(check_room(needed > *admitted ? needed : 0, error));
  *admitted = needed;
  return TN_OK;
}

tn_status tn__operator_missing(const char *engine, const char *name, int version, tn_error *error) {
  if (version > 0) {
    return tn__fail(error, TN_UNSUPPORTED,
                    "%s lacks the operator %s, version %d. Use a newer engine, or convert the "
                    "model with an older converter.",
                    engine, name, version);
  }
  return tn__fail(error, TN_UNSUPPORTED, "%s lacks the custom operator %s. %s", engine, name,
                  strncmp(name, "Flex", 4) == 0
                      ? "It is one of TensorFlow's own: convert the model without SELECT_TF_OPS, "
                        "or run its SavedModel."
                      : "Use a delegate that implements it, or a model without it.");
}

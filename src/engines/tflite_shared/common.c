#include "engines/tflite_shared/common.h"

#include <string.h>

#define LEAST_WORTH_ASKING (16 << 20)
#define RESIZE_SETTING "tflite.resize"
#define TENSORS_AT_ONCE 3 /* an operator with two inputs */

const tn_delegate tn__tflite_default_delegate = {.name = "xnnpack"};

/* The engines do not survive every refusal of memory, so the system is asked first. */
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

static tn_status read_settings(const char *engine, const tn_load_options *options, bool *resize,
                               tn_error *error) {
  for (size_t i = 0; i < options->setting_count; i++) {
    const tn_setting *setting = &options->settings[i];
    if (strcmp(setting->key, RESIZE_SETTING) == 0) {
      TN_TRY(tn__setting_bool(setting, resize, error));
    } else if (tn__setting_for(engine, setting) || tn__setting_for("tflite", setting)) {
      return tn__setting_unknown(setting, RESIZE_SETTING, error);
    }
  }
  return TN_OK;
}

/* No shape in the file can then be relied on, be it an output's or a variable's. */
static void allow_any_input_shape(tn_tflite_file *file, tn_description *description) {
  file->any_input_shape = description->any_input_shape = true;
  file->resizes_variable |= file->stateful;
  for (size_t i = 0; i < file->entry_count; i++) {
    file->entries[i].resizable = true;
    for (size_t k = 0; k < file->entries[i].output_count; k++) {
      description->signatures[i].outputs[k].rank = -1;
      description->signatures[i].outputs[k].shape = NULL;
    }
  }
}

tn_status tn__tflite_open(const char *engine, const tn_build *build, tn_tflite_file *file,
                          tn_error *error) {
  bool resize = false;
  TN_TRY(read_settings(engine, build->options, &resize, error));
  tn_description *description = build->description;
  description->keeps_files = true;
  description->basis = TN_BASIS_ESTIMATED;
  description->shape_advice =
      "To resize it all the same, load the model with the setting " RESIZE_SETTING "=true.";
  tn_bytes bytes;
  TN_TRY(tn__source_model(build->source, &bytes, error));
  TN_TRY(tn__tflite_read(bytes, file, description, error));
  if (resize) {
    allow_any_input_shape(file, description);
  }
  return check_room(TENSORS_AT_ONCE * file->largest_tensor, error);
}

static bool has_dynamic_tensor(const tfl_context *context) {
  for (size_t i = 0; i < context->tensor_count; i++) {
    if (context->tensors[i].allocation_type == TFL_ALLOCATION_DYNAMIC) {
      return true;
    }
  }
  return false;
}

void tn__tflite_describe_outputs(const tn_tflite_file *file, size_t signature,
                                 const tfl_context *context, tn_description *description) {
  const tn_tflite_entry *entry = &file->entries[signature];
  if (entry->resizable || has_dynamic_tensor(context)) {
    return;
  }
  for (size_t i = 0; i < entry->output_count; i++) {
    const tfl_ints *dims = context->tensors[entry->outputs[i].tensor].dims;
    int64_t *shape = dims && dims->size <= TN_MAX_RANK
                         ? tn__arena_alloc(&description->arena, (size_t)dims->size, sizeof *shape)
                         : NULL;
    if (shape) {
      for (int k = 0; k < dims->size; k++) {
        shape[k] = dims->data[k];
      }
      description->signatures[signature].outputs[i].rank = dims->size;
      description->signatures[signature].outputs[i].shape = shape;
    }
  }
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

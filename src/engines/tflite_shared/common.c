#include "engines/tflite_shared/common.h"

#include <string.h>

#include "engines/tflite_shared/scales.h"

#define RESIZE_SETTING "tflite.resize"

const tn_delegate tn__tflite_default_delegate = {.name = "xnnpack"};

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

tn_status tn__tflite_describe(const char *engine, const tn_build *build, tn_bytes bytes,
                              tn_tflite_file *file, tn_error *error) {
  bool resize = false;
  TN_TRY(read_settings(engine, build->options, &resize, error));
  tn_description *description = build->description;
  description->keeps_files = true;
  description->basis = TN_BASIS_ESTIMATED;
  description->shape_advice =
      "To resize it all the same, load the model with the setting " RESIZE_SETTING "=true.";
  TN_TRY(tn__tflite_read(bytes, file, description, error));
  TN_TRY(tn__tflite_check_scales(file, error));
  tn__tflite_estimate_build(file);
  if (resize) {
    allow_any_input_shape(file, description);
  }
  if (file->resizes_variable) { /* it would write past the variable */
    file->against_xnnpack = "it cannot hold a variable that changes its size";
  }
  return TN_OK;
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

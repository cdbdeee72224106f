/* TFLite through its classic C API. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "engines/tflite/cancel.h"
#include "engines/tflite/old_versions.h"
#include "engines/tflite_shared/prepared/entry.h"
#include "engines/tflite_shared/tensors.h"

#define OLDEST_MINOR_VERSION 16

tn_tflite_api tn__tfl;

static tn_status start(const tn_symbols *symbols, tn_library *library, tn_error *error) {
  const char *lacking = NULL;
#define FIND(result, name, parameters)                   \
  tn__tfl.name = symbols->find(symbols->context, #name); \
  lacking = tn__tfl.name || lacking ? lacking : #name;
  TN_TFLITE_NEEDED(FIND)
#undef FIND
  if (!tn__tfl.TfLiteVersion) {
    return tn__fail(error, TN_NO_ENGINE, "it lacks TfLiteVersion, so it is not TFLite's C library");
  }
  const char *version = tn__tfl.TfLiteVersion();
  tn__tfl.minor_version = strncmp(version, "2.", 2) == 0 ? (int)strtol(version + 2, NULL, 10) : 0;
  if (tn__tfl.minor_version < OLDEST_MINOR_VERSION) {
    return tn__fail(error, TN_NO_ENGINE, "it is TFLite %s, and tenure needs 2.%d or a later 2.x",
                    version, OLDEST_MINOR_VERSION);
  }
  if (lacking) {
    return tn__fail(error, TN_NO_ENGINE, "it is a build of TFLite %s that lacks %s", version,
                    lacking);
  }
  library->address = (const void *)tn__tfl.TfLiteVersion;
  snprintf(library->version, sizeof library->version, "%s", version);
  snprintf(tn__tfl.title, sizeof tn__tfl.title, "TFLite %s", library->version);
  tn__tflite_old_version_start(symbols);
  tn__tflite_delegates_start(symbols, library);
  return TN_OK;
}

static tn_status choose_delegates(tn_tflite *t, const tn_load_options *options, tn_error *error) {
  bool chosen = options->delegate_count > 0;
  const tn_delegate *wanted = chosen ? options->delegates : &tn__tflite_default_delegate;
  size_t count = chosen ? options->delegate_count : 1;
  t->slots = tn__arena_alloc(&t->base.file.arena, count, sizeof *t->slots);
  if (!t->slots) {
    return tn__no_memory(error);
  }
  for (size_t i = 0; i < count; i++) {
    TN_TRY(tn__tflite_delegate_check(&wanted[i], error));
    t->base.wants_xnnpack |= strcmp(wanted[i].name, "xnnpack") == 0;
    if (strcmp(wanted[i].name, "cpu") != 0) {
      t->slots[t->slot_count++].wanted = &wanted[i];
    }
  }
  return TN_OK;
}

static tn_status describe_delegates(const tn_tflite *t, tn_description *description,
                                    tn_error *error) {
  description->delegates = tn__arena_alloc(&description->arena, t->slot_count, sizeof(char *));
  if (!description->delegates) {
    return tn__no_memory(error);
  }
  for (size_t i = 0; i < t->slot_count; i++) {
    if (t->slots[i].in_use) {
      description->delegates[description->delegate_count++] =
          tn__arena_string(&description->arena, t->slots[i].wanted->name);
    }
  }
  return TN_OK;
}

static void describe_outputs(const tn_tflite *t, tn_description *description) {
  for (size_t i = 0; t->interpreter && i < t->base.file.entry_count; i++) {
    const tn_tflite_entry *entry = &t->base.file.entries[i];
    if (entry->subgraph == 0 && t->base.inspector.context_count > 0) {
      tn__tflite_describe_outputs(&t->base.file, i, t->base.inspector.contexts[0], description);
    }
  }
}

static tn_status create_from(const tn_build *build, tn_bytes model, void **instance,
                             tn_error *error) {
  tn_tflite *t = tn__alloc(1, sizeof *t);
  if (!t) {
    return tn__no_memory(error);
  }
  *instance = t;
  TN_TRY(tn__tflite_open(&t->base, "tflite", &tn__tflite_steps, build, model, error));
  TN_TRY(tn__tflite_check_old_version(&t->base.file, error));
  TN_TRY(choose_delegates(t, build->options, error));
  TN_TRY(tn__tflite_admit_load(&t->base, error));
  tn_bytes bytes = t->base.file.bytes;
  t->entries = tn__arena_alloc(&t->base.file.arena, t->base.file.entry_count, sizeof *t->entries);
  t->model = t->entries && !tn__fault() ? tn__tfl.TfLiteModelCreate(bytes.data, bytes.bytes) : NULL;
  if (!t->model) {
    return tn__no_memory(error);
  }
  TN_TRY(tn__tflite_steps.build(t, NULL, error));
  tn__tflite_end_load(&t->base);
  describe_outputs(t, build->description);
  return describe_delegates(t, build->description, error);
}

static const char *why_unprepared(const tn_build *build, tn_writer *key) {
  return tn__tflite_has_provider() ? tn__tflite_why_unprepared(build, key)
                                   : "Prepared weights need a 64-bit TFLite 2.23 or later, with "
                                     "all of its XNNPACK calls.";
}

static bool is_ready(const tn_tflite *t, const tn_call *call) {
  if (!t->entries[call->signature].allocated || t->base.discarded) {
    return false;
  }
  if (t->base.file.entries[call->signature].resizable) {
    for (size_t i = 0; i < call->input_count; i++) {
      if (!tn__tflite_same_shape(tn__tflite_input(t, call->signature, i), call->inputs[i].value)) {
        return false;
      }
    }
  }
  return true;
}

static tn_status no_room(const tn_tflite_port *port, size_t bytes, tn_error *error) {
  return tn__fail(error, TN_ENGINE_FAILED,
                  "The engine made no room for the %zu bytes of input '%s'.", bytes, port->name);
}

static tn_status feed_numbers(tfl_tensor *tensor, const tn_tflite_port *port, const tn_datum *value,
                              tn_error *error) {
  if (value->bytes == 0) {
    return TN_OK;
  }
  if (!tensor->data || tensor->bytes != value->bytes) {
    return no_room(port, value->bytes, error);
  }
  memcpy(tensor->data, value->data, value->bytes);
  return TN_OK;
}

static tn_status feed(tfl_tensor *tensor, const tn_tflite_port *port, tn_feed *input,
                      tn_error *error) {
  input->copied = true;
  if (port->dtype != TN_STRING) {
    return feed_numbers(tensor, port, input->value, error);
  }
  size_t bytes = 0;
  TN_TRY(tn__tflite_packed_size(input->value, port->name, &bytes, error));
  if (tensor->allocation_type != TFL_ALLOCATION_DYNAMIC) {
    return no_room(port, bytes, error);
  }
  tn__free(tensor->data); /* if two inputs are one tensor */
  if (!(tensor->data = tn__alloc_dirty(bytes + TN_PADDING))) {
    return tn__no_memory(error);
  }
  tensor->bytes = bytes;
  tn__tflite_pack(input->value, tensor->data);
  return TN_OK;
}

/* The engine makes no room for an input's strings, and may not share our heap. So they are lent. */
static void take_back_strings(const tn_tflite *t, const tn_call *call) {
  for (size_t i = 0; i < call->input_count; i++) {
    bool of_strings = t->base.file.entries[call->signature].inputs[i].dtype == TN_STRING;
    tfl_tensor *tensor = of_strings ? tn__tflite_input(t, call->signature, i) : NULL;
    if (tensor && tensor->allocation_type == TFL_ALLOCATION_DYNAMIC) {
      tn__free(tensor->data);
      tensor->data = NULL;
      tensor->bytes = 0;
    }
  }
}

static tn_status invoke(tn_tflite *t, tfl_runner *runner, const tn_call *call, tn_error *error) {
  tn_tflite_canceller canceller;
  tn__tflite_cancel_begin(&canceller, t, call);
  t->said_length = 0;
  t->base.state_written = t->base.file.stateful;
  bool ran = tn__stop_reason(call->stop) == TN_OK && !tn__fault() &&
             (runner ? tn__tfl.TfLiteSignatureRunnerInvoke(runner)
                     : tn__tfl.TfLiteInterpreterInvoke(t->interpreter)) == TFL_OK;
  tn__tflite_cancel_end(&canceller);
  tn__tflite_end_run(&t->base, call, ran);
  return ran ? TN_OK : tn__tflite_failure(t, TN_ENGINE_FAILED, "run the model", error);
}

static tn_status feed_and_fetch(tn_tflite *t, tn_call *call, tn_error *error) {
  const tn_tflite_entry *entry = &t->base.file.entries[call->signature];
  for (size_t i = 0; i < call->input_count; i++) {
    TN_TRY(
        feed(tn__tflite_input(t, call->signature, i), &entry->inputs[i], &call->inputs[i], error));
  }
  tfl_runner *runner = t->entries[call->signature].runner;
  TN_TRY(invoke(t, runner, call, error));
  for (size_t i = 0; i < call->output_count; i++) {
    const tn_tflite_port *port = &entry->outputs[call->outputs[i].index];
    const tfl_tensor *tensor =
        runner ? tn__tfl.TfLiteSignatureRunnerGetOutputTensor(runner, port->name)
               : tn__tfl.TfLiteInterpreterGetOutputTensor(t->interpreter, (int32_t)port->slot);
    TN_TRY(tn__tflite_fetch(tensor, port, &call->outputs[i], error));
  }
  return TN_OK;
}

static tn_status run(void *instance, tn_call *call, tn_error *error) {
  tn_tflite *t = instance;
  if (call->setting_count > 0) {
    TN_TRY(tn__tflite_no_settings("tflite", call->settings, call->setting_count, error));
  }
  if (!is_ready(t, call)) {
    TN_TRY(tn__tflite_get_ready(&t->base, call, &t->entries[call->signature].admitted, error));
  }
  tn_status status = feed_and_fetch(t, call, error);
  take_back_strings(t, call);
  return status;
}

static void destroy(void *instance) {
  tn_tflite *t = instance;
  tn__tflite_steps.drop(t);
  if (t->model) {
    tn__tfl.TfLiteModelDelete(t->model);
  }
  tn__tflite_close(&t->base);
  tn__free(t);
}

static tn_status create(const tn_build *build, void **instance, tn_error *error) {
  return create_from(build, (tn_bytes){0}, instance, error);
}

static tn_status prepare(const tn_build *build, const char *folder, tn_error *error) {
  return tn__tflite_prepare((tn_tflite_maker){create_from, destroy}, build, folder, error);
}

static bool adopt(void *instance) {
  tn_tflite *t = instance;
  tn__tflite_forget_threads(t);
  return tn__tflite_adopt(&t->base, t->interpreter && t->base.threads == 1);
}

static void destroy_inherited(void *instance) {
  tn__tflite_forget_threads(instance);
  destroy(instance);
}

/* The makers' only current build for a desktop is inside their library for language models. */
static const char *const libraries[] = {
#ifdef TN_ANDROID
    TN_LIBRARY("tensorflowlite_jni"),
#endif
    TN_LIBRARY("litert-lm"), TN_LIBRARY("tensorflowlite_c"), NULL};

const tn_engine tn__engine_tflite = {
    .name = "tflite",
    .title = "TFLite",
    .formats = TN_FORMAT_TFLITE,
    .variable = "TENURE_TFLITE",
    .libraries = libraries,
    .packages = (const char *const[]){"litert_lm", NULL},
    .system_libraries = libraries,
    .own_symbol = "TfLiteInterpreterCreate",
    .trim_rebuilds = true,
    .start = start,
    .needs_own_thread = tn__tflite_delegates_bind_thread,
    .why_unprepared = why_unprepared,
    .prepare = prepare,
    .create = create,
    .run = run,
    .destroy = destroy,
    .adopt = adopt,
    .destroy_inherited = destroy_inherited,
    .trim = tn__tflite_trim,
};

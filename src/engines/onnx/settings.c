#include "engines/onnx/settings.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "engine/settings.h"

#define MOST_THREADS 1024

static bool is(const char *key, const char *name) { return strcmp(key, name) == 0; }

/* The rest of `key`, if it is `prefix` and more. */
static const char *after(const char *key, const char *prefix) {
  size_t length = strlen(prefix);
  return strncmp(key, prefix, length) == 0 && key[length] ? key + length : NULL;
}

static tn_status accepted(OrtStatus *failure, const tn_setting *setting, tn_error *error) {
  if (!failure) {
    return TN_OK;
  }
  char what[256];
  snprintf(what, sizeof what, "ONNX Runtime refused the setting \"%.200s\"", setting->key);
  return tn__ort_fail(failure, TN_INVALID_ARGUMENT, what, error);
}

/* Both use the `setting`, `options` and `error` of the function that they stand in. */
#define APPLY(function, ...) accepted(ORT(function, options, __VA_ARGS__), setting, error)
#define APPLY_INT(function, least, most)                                                         \
  (tn__setting_int(setting, least, most, &number, error) == TN_OK ? APPLY(function, (int)number) \
                                                                  : TN_INVALID_ARGUMENT)

static tn_status apply_path(OrtStatus *(*function)(OrtSessionOptions *, const tn_path_unit *),
                            const tn_setting *setting, OrtSessionOptions *options,
                            tn_error *error) {
  tn_path_unit path[TN_PATH_MAX];
  TN_TRY(tn__ort_path(setting->value, path, error));
  return tn__fault() ? tn__no_memory(error) : accepted(function(options, path), setting, error);
}

static tn_status load_custom_ops(const tn_setting *setting, OrtSessionOptions *options,
                                 tn_error *error) {
  if (!tn__path_is_bare(setting->value) && tn__file_kind(setting->value) == TN_FILE_MISSING) {
    return tn__fail(error, TN_NOT_FOUND, "The library of custom operators %s does not exist.",
                    setting->value);
  }
  /* Opened here first, so that exit() cannot destroy its statics under a run. */
  tn__library_open(setting->value, NULL, 0);
  return apply_path(tn__ort.RegisterCustomOpsLibrary_V2, setting, options, error);
}

static tn_status session_setting(const tn_build *build, const char *key, const tn_setting *setting,
                                 OrtSessionOptions *options, tn_ort_choices *choices,
                                 tn_error *error) {
  int64_t number = 0;
  int position = 0;
  if (is(key, "optimization")) {
    static const char *const levels[] = {"none", "basic", "extended", "layout", "all", NULL};
    TN_TRY(tn__setting_choice(setting, levels, &position, error));
    return APPLY(SetSessionGraphOptimizationLevel,
                 position == 4 ? TN_ORT_OPTIMIZE_ALL : (unsigned)position);
  }
  if (is(key, "execution")) {
    static const char *const modes[] = {"sequential", "parallel", NULL};
    TN_TRY(tn__setting_choice(setting, modes, &position, error));
    choices->parallel = position == 1;
    return APPLY(SetSessionExecutionMode, (unsigned)position);
  }
  if (is(key, "inter_threads")) {
    TN_TRY(tn__setting_int(setting, 0, MOST_THREADS, &number, error));
    choices->inter_threads = number ? (uint32_t)number : build->threads;
    return APPLY(SetInterOpNumThreads, (int)choices->inter_threads);
  }
  if (after(key, "dimension.")) {
    TN_TRY(tn__setting_int(setting, 0, INT64_MAX, &number, error));
    return APPLY(AddFreeDimensionOverrideByName, after(key, "dimension."), number);
  }
  if (after(key, "denotation.")) {
    TN_TRY(tn__setting_int(setting, 0, INT64_MAX, &number, error));
    return APPLY(AddFreeDimensionOverride, after(key, "denotation."), number);
  }
  if (is(key, "save_optimized")) {
    return build->source->recipe->sealed
               ? TN_OK
               : apply_path(tn__ort.SetOptimizedModelFilePath, setting, options, error);
  }
  if (is(key, "arena")) {
    return tn__setting_bool(setting, &choices->arena, error);
  }
  if (is(key, "memory_pattern")) {
    return tn__setting_bool(setting, &choices->memory_pattern, error);
  }
  if (is(key, "deterministic")) {
    bool deterministic = false;
    TN_TRY(tn__setting_bool(setting, &deterministic, error));
    return APPLY(SetDeterministicCompute, deterministic);
  }
  if (is(key, "region")) {
    return tn__setting_bool(setting, &choices->region, error);
  }
  if (is(key, "log_level")) {
    return APPLY_INT(SetSessionLogSeverityLevel, 0, TN_ORT_LOG_FATAL);
  }
  if (is(key, "log_verbosity")) {
    return APPLY_INT(SetSessionLogVerbosityLevel, 0, INT_MAX);
  }
  if (is(key, "log_id")) {
    return APPLY(SetSessionLogId, setting->value);
  }
  if (after(key, "config.")) {
    const char *value = tn__switch_as_digit(setting->value); /* the engine ignores "true" */
    choices->loads_in_parallel |= strstr(key, "parallel") && !is(value, "0");
    choices->borrows_files |= strstr(key, "_directly") && !is(value, "0");
    return APPLY(AddSessionConfigEntry, after(key, "config."), value);
  }
  if (is(key, "custom_ops")) {
    choices->custom_ops = true;
    return load_custom_ops(setting, options, error);
  }
  if (is(key, "profile")) {
    choices->profiling = true;
    return apply_path(tn__ort.EnableProfiling, setting, options, error);
  }
  return tn__setting_unknown(
      setting,
      "onnx.optimization, onnx.execution, onnx.inter_threads, onnx.dimension.NAME, "
      "onnx.denotation.NAME, onnx.save_optimized, onnx.arena, onnx.memory_pattern, onnx.region, "
      "onnx.log_level, onnx.log_verbosity, onnx.log_id, onnx.config.KEY, onnx.custom_ops, "
      "onnx.profile, onnx.deterministic",
      error);
}

bool tn__ort_setting_is_about_files(const char *key) {
  static const char *const words[] = {
      "optimized_model", "external", "_directly", "model_format", ".ep.", "_file", "compile"};
  bool found = false;
  for (size_t i = 0; i < TN_COUNT(words) && after(key, "onnx.config."); i++) {
    found |= strstr(key, words[i]) != NULL;
  }
  return found || is(key, "onnx.save_optimized");
}

/* The last of a repeated key counts, where the engine would sometimes take the first. */
static bool is_overridden(const tn_load_options *load, size_t index) {
  const char *key = load->settings[index].key;
  bool repeated = false;
  for (size_t later = index + 1; later < load->setting_count; later++) {
    repeated |= is(load->settings[later].key, key);
  }
  return repeated && !is(key, "onnx.custom_ops");
}

tn_status tn__ort_session_settings(const tn_build *build, OrtSessionOptions *options,
                                   tn_ort_choices *choices, tn_error *error) {
  *choices = (tn_ort_choices){.region = true, .arena = true, .inter_threads = build->threads};
  /* Left to itself the engine counts the machine's cores, and pins a thread to each. */
  ORT_TRY(error, SetIntraOpNumThreads, options, (int)build->threads);
  ORT_TRY(error, SetInterOpNumThreads, options, (int)build->threads);
  /* The environment, and so its logger, may be the host's. */
  ORT_TRY(error, SetUserLoggingFunction, options, tn__ort_log, NULL);
  ORT_TRY(error, SetSessionLogSeverityLevel, options, TN_ORT_LOG_WARNING);
  for (size_t i = 0; i < build->options->setting_count; i++) {
    const tn_setting *setting = &build->options->settings[i];
    const char *key = tn__setting_for("onnx", setting);
    if (key && !is_overridden(build->options, i)) {
      TN_TRY(session_setting(build, key, setting, options, choices, error));
    }
  }
  return TN_OK;
}

static tn_status run_setting(const char *key, const tn_setting *setting, OrtRunOptions *options,
                             tn_error *error) {
  int64_t number = 0;
  if (is(key, "log_level")) {
    return APPLY_INT(RunOptionsSetRunLogSeverityLevel, 0, TN_ORT_LOG_FATAL);
  }
  if (is(key, "log_verbosity")) {
    return APPLY_INT(RunOptionsSetRunLogVerbosityLevel, 0, INT_MAX);
  }
  if (is(key, "log_id")) {
    return APPLY(RunOptionsSetRunTag, setting->value);
  }
  if (is(key, "terminate")) {
    bool terminate = false;
    TN_TRY(tn__setting_bool(setting, &terminate, error));
    return terminate ? tn__fail(error, TN_CANCELLED,
                                "The run was cancelled: its terminate flag is set to true.")
                     : TN_OK;
  }
  if (after(key, "config.")) {
    return APPLY(AddRunConfigEntry, after(key, "config."), tn__switch_as_digit(setting->value));
  }
  return tn__setting_unknown(
      setting, "onnx.log_level, onnx.log_verbosity, onnx.log_id, onnx.terminate, onnx.config.KEY",
      error);
}

tn_status tn__ort_run_settings(const tn_call *call, OrtRunOptions **options, tn_error *error) {
  for (size_t i = 0; i < call->setting_count; i++) {
    const char *key = tn__setting_for("onnx", &call->settings[i]);
    if (key) {
      if (!*options) {
        ORT_TRY(error, CreateRunOptions, options);
      }
      TN_TRY(run_setting(key, &call->settings[i], *options, error));
    }
  }
  return TN_OK;
}

#include "engines/onnx/library.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "engines/onnx/allocator.h"
#include "engines/onnx/loops.h"
#include "engines/onnx/providers.h"
#include "engines/onnx/threads.h"

tn_ort_api tn__ort;
tn_ort_process tn__ort_process;
static bool forked;

/* The engine's own packages raise a class for each code, and drop-ins choose theirs by this name.
 */
static const char *code_name(const OrtStatus *failure) {
  static const char *const names[] = {"OK",
                                      "FAIL",
                                      "INVALID_ARGUMENT",
                                      "NO_SUCHFILE",
                                      "NO_MODEL",
                                      "ENGINE_ERROR",
                                      "RUNTIME_EXCEPTION",
                                      "INVALID_PROTOBUF",
                                      "MODEL_LOADED",
                                      "NOT_IMPLEMENTED",
                                      "INVALID_GRAPH",
                                      "EP_FAIL"};
  unsigned code = tn__ort.GetErrorCode(failure);
  return code < TN_COUNT(names) ? names[code] : "FAIL";
}

tn_status tn__ort_fail(OrtStatus *failure, tn_status status, const char *what, tn_error *error) {
  if (tn__ort_says(failure, (const char *[]){"bad_alloc", "Failed to allocate memory", NULL})) {
    status = TN_NO_MEMORY;
    what = "Out of memory. Dispose or trim a model, or use a smaller input";
  }
  const char *words = tn__ort.GetErrorMessage(failure);
  size_t length = strlen(words);
  while (length > 0 && (words[length - 1] == '\n' || words[length - 1] == ' ')) {
    length--;
  }
  tn__error_set(error, status, "%s: [%s] %.*s", what, code_name(failure), (int)length, words);
  tn__ort.ReleaseStatus(failure);
  return status;
}

bool tn__ort_says(const OrtStatus *failure, const char *const *phrases) {
  const char *words = tn__ort.GetErrorMessage(failure);
  while (*phrases && !strstr(words, *phrases)) {
    phrases++;
  }
  return *phrases != NULL;
}

tn_status tn__ort_path(const char *path, tn_path_unit native[TN_PATH_MAX], tn_error *error) {
  return tn__path_for_library(path, native)
             ? TN_OK
             : tn__fail(error, TN_NOT_FOUND, "Cannot use \"%.1800s\": %s.", path, tn__os_failure());
}

void tn__ort_free(void *block) {
  if (block) {
    ((tn_ort_allocator *)tn__ort_process.heap)->Free(tn__ort_process.heap, block);
  }
}

void tn__ort_log(void *context, unsigned severity, const char *category, const char *id,
                 const char *place, const char *message) {
  (void)context, (void)category, (void)place;
  tn_log_level level = severity < TN_LOG_ERROR ? (tn_log_level)severity : TN_LOG_ERROR;
  /* What a listener allocates is not the model's. */
  tn_ort_scope *outer = tn__ort_enter(NULL);
  /* The engine takes our refusal for its own failure. The run says why, unless it starts again. */
  level = outer && outer->refusal == TN_OVER_BUDGET ? TN_LOG_VERBOSE : level;
  if (id && *id) {
    tn__log(level, "[%s] %s", id, message);
  } else {
    tn__log(level, "%s", message);
  }
  tn__ort_enter(outer);
}

void tn__onnx_silence_telemetry(void) {
  const char *now = tn__env("ORT_DISABLE_TELEMETRY");
  if (!now || strcmp(now, "1") != 0) {
    tn__env_set("ORT_DISABLE_TELEMETRY", "1");
  }
}

static tn_status find_functions(const tn_symbols *symbols, tn_library *library, tn_error *error) {
  const tn_ort_base *(*get_base)(void) = symbols->find(symbols->context, "OrtGetApiBase");
  const tn_ort_base *base = get_base ? get_base() : NULL;
  if (!base) {
    return tn__fail(error, TN_NO_ENGINE, "This is not ONNX Runtime: it has no OrtGetApiBase.");
  }
  const char *version = base->GetVersionString();
  char *rest;
  unsigned long major = strtoul(version, &rest, 10);
  unsigned long minor = *rest == '.' ? strtoul(rest + 1, NULL, 10) : 0;
  unsigned level = major > 1 || minor > TN_ORT_NEWEST ? TN_ORT_NEWEST : (unsigned)minor;
  /* Asked for more than it has, the library complains on standard error. */
  const tn_ort_function *table = major > 0 && level >= TN_ORT_OLDEST ? base->GetApi(level) : NULL;
  if (!table) {
    return tn__fail(error, TN_NO_ENGINE,
                    "This ONNX Runtime is version %s, and tenure needs 1.%d or newer.", version,
                    TN_ORT_OLDEST);
  }
  tn__ort_fill(&tn__ort, table, level);
  tn__ort_process.minor = level;
  snprintf(library->version, sizeof library->version, "%s", version);
  return TN_OK;
}

static tn_status open_environment(const tn_symbols *symbols, tn_library *library, tn_error *error) {
  tn_ort_process *process = &tn__ort_process;
  /* If the host has made the environment already, this shares it, with the host's logger. */
  ORT_TRY(error, CreateEnvWithCustomLogger, tn__ort_log, NULL, TN_ORT_LOG_WARNING, "onnxruntime",
          &process->env);
  ORT_TRY(error, DisableTelemetryEvents, process->env);
  ORT_TRY(error, GetAllocatorWithDefaultOptions, &process->heap);
  ORT_TRY(error, CreateCpuMemoryInfo, TN_ORT_DEVICE_ALLOCATOR, TN_ORT_DEFAULT_MEMORY,
          &process->cpu);
  tn__ort_loops_start(symbols);
  tn__ort_threads_watch(symbols);
  TN_TRY(tn__ort_allocator_start(error));
  return tn__ort_providers_start(library, error);
}

tn_status tn__onnx_start(const tn_symbols *symbols, tn_library *library, tn_error *error) {
  tn__onnx_silence_telemetry(); /* a library that the app linked was never opened by us */
  TN_TRY(find_functions(symbols, library, error));
  tn_status status = open_environment(symbols, library, error);
  if (status != TN_OK) {
    tn__onnx_stop();
  }
  return status;
}

void tn__onnx_stop(void) {
  if (forked) {
    return; /* the parent's sessions still refer to the environment */
  }
  tn__ort_allocator_stop();
  tn__ort.ReleaseMemoryInfo(tn__ort_process.cpu);
  if (tn__ort_process.env) {
    tn__ort.ReleaseEnv(tn__ort_process.env);
  }
  tn__ort_process.cpu = NULL;
  tn__ort_process.env = NULL;
}

bool tn__onnx_after_fork(void) {
  forked = true;
  tn__ort_threads_after_fork();
  return true;
}

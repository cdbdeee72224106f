/* ONNX Runtime as the process has it: its functions, its environment, its errors and its logs. */
#ifndef TN_ONNX_LIBRARY_H
#define TN_ONNX_LIBRARY_H

#include "engine/engine.h"
#include "engines/onnx/api.h"

#define TN_ORT_FIRST_TO_MAP 24 /* the oldest on which mapped weights have been tested */

/* Written by tn__onnx_start, and only read afterwards. */
extern tn_ort_api tn__ort;
typedef struct {
  unsigned minor; /* of the library's version */
  OrtEnv *env;
  OrtMemoryInfo *cpu;
  OrtAllocator *heap; /* the engine's plain allocator, which is never released */
} tn_ort_process;
extern tn_ort_process tn__ort_process;

void tn__onnx_silence_telemetry(void);
tn_status tn__onnx_start(const tn_symbols *symbols, tn_library *library, tn_error *error);
void tn__onnx_stop(void);
bool tn__onnx_after_fork(void);

/* Calls a function that returns a status, which is NULL on success. */
#define ORT(function, ...) \
  (tn__fault() ? tn__ort.CreateStatus(1, "a fault on cue") : tn__ort.function(__VA_ARGS__))
/* The same, as a tn_status, for a function that fails only when something is amiss. */
#define ORT_CHECK(error, function, ...) \
  tn__ort_check(ORT(function, __VA_ARGS__), TN_ENGINE_FAILED, "ONNX Runtime failed", error)
#define ORT_TRY(error, ...) TN_TRY(ORT_CHECK(error, __VA_ARGS__))

/* Releases `failure`, and writes "<what>: <the engine's words>". The result is `status`, unless
 * the words say that memory ran out. */
tn_status tn__ort_fail(OrtStatus *failure, tn_status status, const char *what, tn_error *error);

static inline tn_status tn__ort_check(OrtStatus *failure, tn_status status, const char *what,
                                      tn_error *error) {
  if (!failure) {
    return TN_OK;
  }
  return tn__ort_fail(failure, status, what, error) == TN_NO_MEMORY ? TN_NO_MEMORY : status;
}

/* Whether the engine's words hold any of these NULL-terminated phrases. */
bool tn__ort_says(const OrtStatus *failure, const char *const *phrases);
/* Frees a block from `heap`, such as a name. */
void tn__ort_free(void *block);
/* As the engine takes it. */
tn_status tn__ort_path(const char *path, tn_path_unit native[TN_PATH_MAX], tn_error *error);
void tn__ort_log(void *context, unsigned severity, const char *category, const char *id,
                 const char *place, const char *message);

#endif

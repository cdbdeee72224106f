/* The part of TFLite's classic C API that we use. tests/abi/tflite.c checks it. */
#ifndef TN_TFLITE_API_H
#define TN_TFLITE_API_H

#include <stdarg.h>

#include "engines/tflite_shared/xnnpack.h"

typedef struct TfLiteModel tfl_model;
typedef struct TfLiteInterpreterOptions tfl_options;
typedef struct TfLiteInterpreter tfl_interpreter;
typedef struct TfLiteSignatureRunner tfl_runner;
typedef void (*tfl_reporter)(void *context, const char *format, va_list arguments);

/* Room for any version of a delegate's options, which the library returns by value. */
typedef union {
  xnn_options xnnpack; /* its `threads` in every version */
  uint64_t room[64];
} tfl_delegate_options;

/* Each is X(result, name, parameters). */
#define TN_TFLITE_NEEDED(X)                                                                       \
  X(const char *, TfLiteVersion, (void))                                                          \
  X(tfl_model *, TfLiteModelCreate, (const void *, size_t))                                       \
  X(void, TfLiteModelDelete, (tfl_model *))                                                       \
  X(tfl_options *, TfLiteInterpreterOptionsCreate, (void))                                        \
  X(void, TfLiteInterpreterOptionsDelete, (tfl_options *))                                        \
  X(void, TfLiteInterpreterOptionsSetNumThreads, (tfl_options *, int32_t))                        \
  X(void, TfLiteInterpreterOptionsSetErrorReporter, (tfl_options *, tfl_reporter, void *))        \
  X(tfl_interpreter *, TfLiteInterpreterCreate, (const tfl_model *, const tfl_options *))         \
  X(void, TfLiteInterpreterDelete, (tfl_interpreter *))                                           \
  X(tfl_tensor *, TfLiteInterpreterGetInputTensor, (const tfl_interpreter *, int32_t))            \
  X(const tfl_tensor *, TfLiteInterpreterGetOutputTensor, (const tfl_interpreter *, int32_t))     \
  X(tfl_status, TfLiteInterpreterResizeInputTensor,                                               \
    (tfl_interpreter *, int32_t, const int *, int32_t))                                           \
  X(tfl_status, TfLiteInterpreterAllocateTensors, (tfl_interpreter *))                            \
  X(tfl_status, TfLiteInterpreterInvoke, (tfl_interpreter *))                                     \
  X(tfl_status, TfLiteInterpreterModifyGraphWithDelegate,                                         \
    (const tfl_interpreter *, tfl_delegate *))                                                    \
  X(tfl_runner *, TfLiteInterpreterGetSignatureRunner, (const tfl_interpreter *, const char *))   \
  X(void, TfLiteSignatureRunnerDelete, (tfl_runner *))                                            \
  X(tfl_tensor *, TfLiteSignatureRunnerGetInputTensor, (tfl_runner *, const char *))              \
  X(const tfl_tensor *, TfLiteSignatureRunnerGetOutputTensor, (const tfl_runner *, const char *)) \
  X(tfl_status, TfLiteSignatureRunnerResizeInputTensor,                                           \
    (tfl_runner *, const char *, const int *, int32_t))                                           \
  X(tfl_status, TfLiteSignatureRunnerAllocateTensors, (tfl_runner *))                             \
  X(tfl_status, TfLiteSignatureRunnerInvoke, (tfl_runner *))                                      \
  X(tfl_status, TfLiteInterpreterOptionsEnableCancellation, (tfl_options *, bool))                \
  X(tfl_status, TfLiteInterpreterCancel, (const tfl_interpreter *))

typedef struct {
  TN_TFLITE_NEEDED(TFL_MEMBER)
  int minor_version;           /* of 2.x */
  bool xnnpack_misaligns_data; /* see old_versions.c */
  char title[80];              /* "TFLite 2.16.1" */
} tn_tflite_api;

/* Written once, by the engine's `start`. */
extern tn_tflite_api tn__tfl;

#endif

/* The part of LiteRT's C API that we use, as it is in the builds that library.c accepts. */
#ifndef TN_LITERT_API_H
#define TN_LITERT_API_H

#include "engines/tflite_shared/xnnpack.h"

typedef struct lrt_environment lrt_environment;
typedef struct lrt_model lrt_model;
typedef struct lrt_options lrt_options;
typedef struct lrt_option_block lrt_option_block;
typedef struct lrt_compiled lrt_compiled;
typedef struct lrt_buffer lrt_buffer;
typedef struct lrt_accelerator lrt_accelerator;
typedef struct lrt_wrapper lrt_wrapper;

typedef int lrt_status;
enum { LRT_OK = 0, LRT_INVALID_ARGUMENT = 1 };
enum { LRT_CPU = 1 };
enum { LRT_OPTION_ACCELERATORS = 24, LRT_OPTION_LOG_SEVERITY = 25 };
enum { LRT_ANY_INT = 2 };
enum { LRT_LOG_SILENT = 4 };
enum { LRT_ALLOCATION_AWAITS_BUFFER = 8 }; /* how 2.4.1 marks inputs and outputs */
#define LRT_MAX_RANK 8

typedef struct {
  int tag;
  struct {
    int type;
    int64_t number;
  } value;
} lrt_environment_option;

typedef struct {
  unsigned rank : 7;
  unsigned has_strides : 1;
  int32_t dims[LRT_MAX_RANK];
  uint32_t strides[LRT_MAX_RANK];
} lrt_layout;

typedef struct {
  int element_type; /* numbered as a tfl_tensor's type */
  lrt_layout layout;
} lrt_tensor_type;

typedef lrt_status (*lrt_delegate_maker)(void *runtime, lrt_environment *environment,
                                         const lrt_accelerator *accelerator, lrt_options *options,
                                         lrt_wrapper **wrapper);

/* The starts of two objects that LiteRT has no call to read. */
struct lrt_accelerator {
  void *unused[6];
  lrt_delegate_maker make_delegate;
};
typedef struct {
  void *unused[24];
  xnn_members members;
} lrt_xnnpack; /* a delegate's `data` */

/* Each is X(result, name, parameters). */
#define TN_LITERT_CALLS(X)                                                             \
  X(lrt_status, LiteRtCreateEnvironment,                                               \
    (int, const lrt_environment_option *, lrt_environment **))                         \
  X(void, LiteRtDestroyEnvironment, (lrt_environment *))                               \
  X(lrt_status, LiteRtCreateModelFromBuffer,                                           \
    (lrt_environment *, const void *, size_t, lrt_model **))                           \
  X(void, LiteRtDestroyModel, (lrt_model *))                                           \
  X(lrt_status, LiteRtCreateOptions, (lrt_options **))                                 \
  X(void, LiteRtDestroyOptions, (lrt_options *))                                       \
  X(lrt_status, LiteRtSetOptionsHardwareAccelerators, (lrt_options *, int))            \
  X(lrt_status, LiteRtCreateOpaqueOptions,                                             \
    (const char *, void *, void (*)(void *), lrt_option_block **))                     \
  X(void, LiteRtDestroyOpaqueOptions, (lrt_option_block *))                            \
  X(lrt_status, LiteRtAddOpaqueOptions, (lrt_options *, lrt_option_block *))           \
  X(lrt_status, LiteRtCreateCompiledModel,                                             \
    (lrt_environment *, lrt_model *, lrt_options *, lrt_compiled **))                  \
  X(void, LiteRtDestroyCompiledModel, (lrt_compiled *))                                \
  X(lrt_status, LiteRtSetCompiledModelCancellationFunction,                            \
    (lrt_compiled *, void *, bool (*)(void *)))                                        \
  X(lrt_status, LiteRtCompiledModelResizeInputTensorNonStrict,                         \
    (lrt_compiled *, size_t, size_t, const int *, size_t))                             \
  X(lrt_status, LiteRtGetCompiledModelOutputTensorLayouts,                             \
    (lrt_compiled *, size_t, size_t, lrt_layout *, bool))                              \
  X(lrt_status, LiteRtRunCompiledModel,                                                \
    (lrt_compiled *, size_t, size_t, lrt_buffer **, size_t, lrt_buffer **))            \
  X(lrt_status, LiteRtCompiledModelGetErrorMessages, (lrt_compiled *, char **))        \
  X(lrt_status, LiteRtCompiledModelClearErrors, (lrt_compiled *))                      \
  X(lrt_status, LiteRtCreateTensorBufferFromHostMemory,                                \
    (const lrt_tensor_type *, void *, size_t, void (*)(void *), lrt_buffer **))        \
  X(void, LiteRtDestroyTensorBuffer, (lrt_buffer *))                                   \
  X(lrt_status, LiteRtCreateAccelerator, (lrt_accelerator **))                         \
  X(lrt_status, LiteRtRegisterAccelerator,                                             \
    (lrt_environment *, lrt_accelerator *, void *, void (*)(void *)))                  \
  X(lrt_status, LiteRtSetAcceleratorGetName,                                           \
    (lrt_accelerator *, lrt_status(*)(const lrt_accelerator *, const char **)))        \
  X(lrt_status, LiteRtSetAcceleratorGetHardwareSupport,                                \
    (lrt_accelerator *, lrt_status(*)(const lrt_accelerator *, int *)))                \
  X(lrt_status, LiteRtSetDelegateFunction, (lrt_accelerator *, lrt_delegate_maker))    \
  X(lrt_status, LiteRtGetAccelerator, (lrt_environment *, size_t, lrt_accelerator **)) \
  X(lrt_status, LiteRtUnwrapDelegate, (lrt_wrapper *, tfl_delegate **))                \
  X(void, LiteRtDestroyDelegateWrapper, (lrt_wrapper *))                               \
  X(lrt_status, LiteRtWrapDelegate, (tfl_delegate *, void (*)(tfl_delegate *), lrt_wrapper **))

typedef struct {
  TN_LITERT_CALLS(TFL_MEMBER)
} lrt_calls;

#endif

/* The part of TensorFlow's C API that we use. tests/abi/tensorflow.c checks it against the real
 * headers. */
#ifndef TN_TENSORFLOW_API_H
#define TN_TENSORFLOW_API_H

#include "engine/engine.h"

#define TN_TF_FRAMEWORK TN_LIBRARY_OF("tensorflow_framework", "2") /* the C library needs it */

typedef struct TF_Graph TF_Graph;
typedef struct TF_ImportGraphDefOptions TF_ImportGraphDefOptions;
typedef struct TF_Library TF_Library;
typedef struct TF_Operation TF_Operation;
typedef struct TF_OperationDescription TF_OperationDescription;
typedef struct TF_Session TF_Session;
typedef struct TF_SessionOptions TF_SessionOptions;
typedef struct TF_Tensor TF_Tensor;
typedef struct TF_TString TF_TString;
typedef struct TSL_Status TF_Status;

typedef struct {
  TF_Operation *oper;
  int index;
} tn_tf_output;

typedef struct {
  const void *data;
  size_t length;
  void (*data_deallocator)(void *, size_t);
} tn_tf_buffer;

#ifndef TN_ABI_CHECK
typedef tn_tf_output TF_Input; /* which has the same fields */
typedef tn_tf_output TF_Output;
typedef tn_tf_buffer TF_Buffer;
#endif

enum { TN_TF_STRING_BYTES = 24 };

enum {
  TN_TF_OK = 0,
  TN_TF_DEADLINE_EXCEEDED = 4,
  TN_TF_RESOURCE_EXHAUSTED = 8,
  TN_TF_UNIMPLEMENTED = 12
};

/* TensorFlow's name and number for a type, and ours. Quantized types cross as their integers. */
#define TN_TF_DTYPES(X)                      \
  X(FLOAT, 1, TN_FLOAT32)                    \
  X(DOUBLE, 2, TN_FLOAT64)                   \
  X(INT32, 3, TN_INT32)                      \
  X(UINT8, 4, TN_UINT8)                      \
  X(INT16, 5, TN_INT16)                      \
  X(INT8, 6, TN_INT8)                        \
  X(STRING, 7, TN_STRING)                    \
  X(COMPLEX64, 8, TN_COMPLEX64)              \
  X(INT64, 9, TN_INT64)                      \
  X(BOOL, 10, TN_BOOL)                       \
  X(QINT8, 11, TN_INT8)                      \
  X(QUINT8, 12, TN_UINT8)                    \
  X(QINT32, 13, TN_INT32)                    \
  X(BFLOAT16, 14, TN_BFLOAT16)               \
  X(QINT16, 15, TN_INT16)                    \
  X(QUINT16, 16, TN_UINT16)                  \
  X(UINT16, 17, TN_UINT16)                   \
  X(COMPLEX128, 18, TN_COMPLEX128)           \
  X(HALF, 19, TN_FLOAT16)                    \
  X(RESOURCE, 20, TN_DTYPE_UNKNOWN)          \
  X(UINT32, 22, TN_UINT32)                   \
  X(UINT64, 23, TN_UINT64)                   \
  X(FLOAT8_E5M2, 24, TN_FLOAT8_E5M2)         \
  X(FLOAT8_E4M3FN, 25, TN_FLOAT8_E4M3FN)     \
  X(FLOAT8_E4M3FNUZ, 26, TN_FLOAT8_E4M3FNUZ) \
  X(FLOAT8_E5M2FNUZ, 28, TN_FLOAT8_E5M2FNUZ) \
  X(INT4, 29, TN_INT4)                       \
  X(UINT4, 30, TN_UINT4)                     \
  X(INT2, 31, TN_INT2)                       \
  X(UINT2, 32, TN_UINT2)                     \
  X(FLOAT4_E2M1FN, 33, TN_FLOAT4_E2M1FN)

#define TN_TF_DTYPE_NUMBER(name, number, ours) TN_TF_##name = (number),
enum { TN_TF_DTYPES(TN_TF_DTYPE_NUMBER) };

/* Each is TF_<name>. The library's enums are `unsigned` here. */
// clang-format off
#define TN_TF_FUNCTIONS(X)                                                                         \
  X(const char *, Version, (void))                                                                 \
  X(TF_Status *, NewStatus, (void))                                                                \
  X(void, DeleteStatus, (TF_Status *))                                                             \
  X(unsigned, GetCode, (const TF_Status *))                                                        \
  X(const char *, Message, (const TF_Status *))                                                    \
  X(TF_Buffer *, NewBuffer, (void))                                                                \
  X(void, DeleteBuffer, (TF_Buffer *))                                                             \
  X(TF_Library *, LoadLibrary, (const char *, TF_Status *))                                        \
  X(void, DeleteLibraryHandle, (TF_Library *))                                                     \
  X(TF_Graph *, NewGraph, (void))                                                                  \
  X(void, DeleteGraph, (TF_Graph *))                                                               \
  X(TF_ImportGraphDefOptions *, NewImportGraphDefOptions, (void))                                  \
  X(void, DeleteImportGraphDefOptions, (TF_ImportGraphDefOptions *))                               \
  X(void, GraphImportGraphDef,                                                                     \
    (TF_Graph *, const TF_Buffer *, const TF_ImportGraphDefOptions *, TF_Status *))                \
  X(void, GraphGetOpDef, (TF_Graph *, const char *, TF_Buffer *, TF_Status *))                     \
  X(TF_Operation *, GraphOperationByName, (TF_Graph *, const char *))                              \
  X(TF_Operation *, GraphNextOperation, (TF_Graph *, size_t *))                                    \
  X(int, GraphGetTensorNumDims, (TF_Graph *, TF_Output, TF_Status *))                              \
  X(void, GraphGetTensorShape, (TF_Graph *, TF_Output, int64_t *, int, TF_Status *))               \
  X(const char *, OperationName, (TF_Operation *))                                                 \
  X(const char *, OperationOpType, (TF_Operation *))                                               \
  X(int, OperationNumInputs, (TF_Operation *))                                                     \
  X(int, OperationNumOutputs, (TF_Operation *))                                                    \
  X(int, OperationNumControlOutputs, (TF_Operation *))                                             \
  X(int, OperationOutputNumConsumers, (TF_Output))                                                 \
  X(unsigned, OperationOutputType, (TF_Output))                                                    \
  X(TF_Output, OperationInput, (TF_Input))                                                         \
  X(TF_OperationDescription *, NewOperation, (TF_Graph *, const char *, const char *))             \
  X(void, AddInput, (TF_OperationDescription *, TF_Output))                                        \
  X(TF_Operation *, FinishOperation, (TF_OperationDescription *, TF_Status *))                     \
  X(void, ClearAttr, (TF_Graph *, TF_Operation *, const char *, TF_Status *))                      \
  X(TF_SessionOptions *, NewSessionOptions, (void))                                                \
  X(void, DeleteSessionOptions, (TF_SessionOptions *))                                             \
  X(void, SetConfig, (TF_SessionOptions *, const void *, size_t, TF_Status *))                     \
  X(TF_Session *, NewSession, (TF_Graph *, const TF_SessionOptions *, TF_Status *))                \
  X(TF_Session *, LoadSessionFromSavedModel,                                                       \
    (const TF_SessionOptions *, const TF_Buffer *, const char *, const char *const *, int,         \
     TF_Graph *, TF_Buffer *, TF_Status *))                                                        \
  X(void, ExtendSession, (TF_Session *, TF_Status *))                                              \
  X(void, SessionRun,                                                                              \
    (TF_Session *, const TF_Buffer *, const TF_Output *, TF_Tensor *const *, int,                  \
     const TF_Output *, TF_Tensor **, int, const TF_Operation *const *, int, TF_Buffer *,          \
     TF_Status *))                                                                                 \
  X(void, CloseSession, (TF_Session *, TF_Status *))                                               \
  X(void, DeleteSession, (TF_Session *, TF_Status *))                                              \
  X(TF_Tensor *, NewTensor,                                                                        \
    (unsigned, const int64_t *, int, void *, size_t, void (*)(void *, size_t, void *), void *))    \
  X(TF_Tensor *, TensorMaybeMove, (TF_Tensor *))                                                   \
  X(void, DeleteTensor, (TF_Tensor *))                                                             \
  X(unsigned, TensorType, (const TF_Tensor *))                                                     \
  X(int, NumDims, (const TF_Tensor *))                                                             \
  X(int64_t, Dim, (const TF_Tensor *, int))                                                        \
  X(void *, TensorData, (const TF_Tensor *))                                                       \
  X(void, StringInit, (TF_TString *))                                                              \
  X(void, StringCopy, (TF_TString *, const char *, size_t))                                        \
  X(void, StringDealloc, (TF_TString *))                                                           \
  X(const char *, StringGetDataPointer, (const TF_TString *))                                      \
  X(size_t, StringGetSize, (const TF_TString *))
// clang-format on

// NOLINTNEXTLINE(bugprone-macro-parentheses): these are a type, a name and a parameter list.
#define TN_TF_POINTER(result, name, parameters) result(*name) parameters;
typedef struct {
  TN_TF_FUNCTIONS(TN_TF_POINTER)
} tn_tf_api;

/* Filled in once, by tn__tf_start. */
extern tn_tf_api tn__tf;

void tn__tf_before_open(void);
tn_status tn__tf_start(const tn_symbols *symbols, tn_library *library, tn_error *error);

bool tn__tf_after_fork(void);

/* TN_OK, or TensorFlow's words under `otherwise`, unless a more exact status fits. */
tn_status tn__tf_check(const TF_Status *status, tn_status otherwise, const char *doing,
                       tn_error *error);

/* Makes `call`, which reports through `status`, and gives tn__tf_check's answer. */
#define TN_TF_CALL(call, status, otherwise, doing, error) \
  (tn__fault() ? tn__no_memory(error)                     \
               : ((void)(call), tn__tf_check(status, otherwise, doing, error)))

/* A reference to a variable of TensorFlow 1's kind has the type of its value, plus 100. */
static inline unsigned tn__tf_value_type(unsigned type) { return type > 100 ? type - 100 : type; }
tn_dtype tn__tf_dtype(unsigned type);

#endif

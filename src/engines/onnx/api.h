/* The part of ONNX Runtime's C API that we use. tests/abi/onnx.c holds it against the real one. */
#ifndef TN_ONNX_API_H
#define TN_ONNX_API_H

#include "os/path.h"

#define TN_ORT_OLDEST 18 /* 1.18 is the first that takes external data from memory */
#define TN_ORT_NEWEST 24 /* the newest of which we use a slot */

typedef struct OrtAllocator OrtAllocator;
typedef struct OrtApi OrtApi;
typedef struct OrtCUDAProviderOptionsV2 OrtCUDAProviderOptionsV2;
typedef struct OrtCustomOp OrtCustomOp;
typedef struct OrtCustomOpDomain OrtCustomOpDomain;
typedef struct OrtEnv OrtEnv;
typedef struct OrtEpAssignedSubgraph OrtEpAssignedSubgraph;
typedef struct OrtKernelContext OrtKernelContext;
typedef struct OrtKernelInfo OrtKernelInfo;
typedef struct OrtMapTypeInfo OrtMapTypeInfo;
typedef struct OrtMemoryInfo OrtMemoryInfo;
typedef struct OrtModelMetadata OrtModelMetadata;
typedef struct OrtOptionalTypeInfo OrtOptionalTypeInfo;
typedef struct OrtRunOptions OrtRunOptions;
typedef struct OrtSequenceTypeInfo OrtSequenceTypeInfo;
typedef struct OrtSession OrtSession;
typedef struct OrtSessionOptions OrtSessionOptions;
typedef struct OrtStatus OrtStatus;
typedef struct OrtTensorRTProviderOptionsV2 OrtTensorRTProviderOptionsV2;
typedef struct OrtTensorTypeAndShapeInfo OrtTensorTypeAndShapeInfo;
typedef struct OrtTypeInfo OrtTypeInfo;
typedef struct OrtValue OrtValue;
typedef const struct OrtCustomHandleType *tn_ort_thread;

/* The engine's enums are `unsigned` below, or `int` where one has a negative member. */
enum { TN_ORT_NOT_IMPLEMENTED = 9 };
enum { TN_ORT_TENSOR = 1, TN_ORT_SEQUENCE = 2, TN_ORT_MAP = 3, TN_ORT_OPTIONAL = 6 };
enum { TN_ORT_DEVICE_ALLOCATOR = 0, TN_ORT_DEFAULT_MEMORY = 0, TN_ORT_CPU = 0 };
enum { TN_ORT_LOG_WARNING = 2, TN_ORT_LOG_FATAL = 4 };
enum { TN_ORT_OPTIMIZE_ALL = 99 };

/* X(the engine's number, its name in the engine, ours) */
#define TN_ORT_DTYPES(X)                    \
  X(1, FLOAT, TN_FLOAT32)                   \
  X(2, UINT8, TN_UINT8)                     \
  X(3, INT8, TN_INT8)                       \
  X(4, UINT16, TN_UINT16)                   \
  X(5, INT16, TN_INT16)                     \
  X(6, INT32, TN_INT32)                     \
  X(7, INT64, TN_INT64)                     \
  X(8, STRING, TN_STRING)                   \
  X(9, BOOL, TN_BOOL)                       \
  X(10, FLOAT16, TN_FLOAT16)                \
  X(11, DOUBLE, TN_FLOAT64)                 \
  X(12, UINT32, TN_UINT32)                  \
  X(13, UINT64, TN_UINT64)                  \
  X(14, COMPLEX64, TN_COMPLEX64)            \
  X(15, COMPLEX128, TN_COMPLEX128)          \
  X(16, BFLOAT16, TN_BFLOAT16)              \
  X(17, FLOAT8E4M3FN, TN_FLOAT8_E4M3FN)     \
  X(18, FLOAT8E4M3FNUZ, TN_FLOAT8_E4M3FNUZ) \
  X(19, FLOAT8E5M2, TN_FLOAT8_E5M2)         \
  X(20, FLOAT8E5M2FNUZ, TN_FLOAT8_E5M2FNUZ) \
  X(21, UINT4, TN_UINT4)                    \
  X(22, INT4, TN_INT4)                      \
  X(23, FLOAT4E2M1, TN_FLOAT4_E2M1FN)       \
  X(24, UINT2, TN_UINT2)                    \
  X(25, INT2, TN_INT2)

typedef void (*tn_ort_function)(void);
typedef void (*tn_ort_logger)(void *, unsigned, const char *, const char *, const char *,
                              const char *);
typedef const char *const *tn_ort_names;

typedef struct {
  const tn_ort_function *(*GetApi)(uint32_t version);
  const char *(*GetVersionString)(void);
} tn_ort_base;

/* An OrtAllocator of version 18. */
typedef struct {
  uint32_t version;
  void *(*Alloc)(OrtAllocator *, size_t);
  void (*Free)(OrtAllocator *, void *);
  const OrtMemoryInfo *(*Info)(const OrtAllocator *);
  void *(*Reserve)(OrtAllocator *, size_t);
} tn_ort_allocator;

/* An OrtCustomOp of version 8. */
typedef struct {
  uint32_t version;
  void *(*CreateKernel)(const OrtCustomOp *, const OrtApi *, const OrtKernelInfo *);
  const char *(*GetName)(const OrtCustomOp *);
  const char *(*GetExecutionProviderType)(const OrtCustomOp *);
  unsigned (*GetInputType)(const OrtCustomOp *, size_t);
  size_t (*GetInputTypeCount)(const OrtCustomOp *);
  unsigned (*GetOutputType)(const OrtCustomOp *, size_t);
  size_t (*GetOutputTypeCount)(const OrtCustomOp *);
  void (*KernelCompute)(void *, OrtKernelContext *);
  void (*KernelDestroy)(void *);
  unsigned (*GetInputCharacteristic)(const OrtCustomOp *, size_t);
  unsigned (*GetOutputCharacteristic)(const OrtCustomOp *, size_t);
  tn_ort_function of_later_versions[16]; /* NULL, for an engine that looks at one all the same */
} tn_ort_operator;

/* X(slot, the first minor version that we take it from, result, name, parameters) */
/* clang-format off */
#define TN_ORT_SLOTS(X) \
  X(0, 18, OrtStatus *, CreateStatus, (unsigned, const char *)) \
  X(1, 18, unsigned, GetErrorCode, (const OrtStatus *)) \
  X(2, 18, const char *, GetErrorMessage, (const OrtStatus *)) \
  X(4, 18, OrtStatus *, CreateEnvWithCustomLogger, (tn_ort_logger, void *, unsigned, const char *, OrtEnv **)) \
  X(6, 18, OrtStatus *, DisableTelemetryEvents, (const OrtEnv *)) \
  X(7, 18, OrtStatus *, CreateSession, (const OrtEnv *, const tn_path_unit *, const OrtSessionOptions *, OrtSession **)) \
  X(8, 18, OrtStatus *, CreateSessionFromArray, (const OrtEnv *, const void *, size_t, const OrtSessionOptions *, OrtSession **)) \
  X(9, 18, OrtStatus *, Run, (OrtSession *, const OrtRunOptions *, tn_ort_names, const OrtValue *const *, size_t, tn_ort_names, size_t, OrtValue **)) \
  X(10, 18, OrtStatus *, CreateSessionOptions, (OrtSessionOptions **)) \
  X(11, 18, OrtStatus *, SetOptimizedModelFilePath, (OrtSessionOptions *, const tn_path_unit *)) \
  X(13, 18, OrtStatus *, SetSessionExecutionMode, (OrtSessionOptions *, unsigned)) \
  X(14, 18, OrtStatus *, EnableProfiling, (OrtSessionOptions *, const tn_path_unit *)) \
  X(17, 18, OrtStatus *, DisableMemPattern, (OrtSessionOptions *)) \
  X(19, 18, OrtStatus *, DisableCpuMemArena, (OrtSessionOptions *)) \
  X(20, 18, OrtStatus *, SetSessionLogId, (OrtSessionOptions *, const char *)) \
  X(21, 18, OrtStatus *, SetSessionLogVerbosityLevel, (OrtSessionOptions *, int)) \
  X(22, 18, OrtStatus *, SetSessionLogSeverityLevel, (OrtSessionOptions *, int)) \
  X(23, 18, OrtStatus *, SetSessionGraphOptimizationLevel, (OrtSessionOptions *, unsigned)) \
  X(24, 18, OrtStatus *, SetIntraOpNumThreads, (OrtSessionOptions *, int)) \
  X(25, 18, OrtStatus *, SetInterOpNumThreads, (OrtSessionOptions *, int)) \
  X(26, 18, OrtStatus *, CreateCustomOpDomain, (const char *, OrtCustomOpDomain **)) \
  X(27, 18, OrtStatus *, CustomOpDomain_Add, (OrtCustomOpDomain *, const OrtCustomOp *)) \
  X(28, 18, OrtStatus *, AddCustomOpDomain, (OrtSessionOptions *, OrtCustomOpDomain *)) \
  X(30, 18, OrtStatus *, SessionGetInputCount, (const OrtSession *, size_t *)) \
  X(31, 18, OrtStatus *, SessionGetOutputCount, (const OrtSession *, size_t *)) \
  X(32, 18, OrtStatus *, SessionGetOverridableInitializerCount, (const OrtSession *, size_t *)) \
  X(33, 18, OrtStatus *, SessionGetInputTypeInfo, (const OrtSession *, size_t, OrtTypeInfo **)) \
  X(34, 18, OrtStatus *, SessionGetOutputTypeInfo, (const OrtSession *, size_t, OrtTypeInfo **)) \
  X(35, 18, OrtStatus *, SessionGetOverridableInitializerTypeInfo, (const OrtSession *, size_t, OrtTypeInfo **)) \
  X(36, 18, OrtStatus *, SessionGetInputName, (const OrtSession *, size_t, OrtAllocator *, char **)) \
  X(37, 18, OrtStatus *, SessionGetOutputName, (const OrtSession *, size_t, OrtAllocator *, char **)) \
  X(38, 18, OrtStatus *, SessionGetOverridableInitializerName, (const OrtSession *, size_t, OrtAllocator *, char **)) \
  X(39, 18, OrtStatus *, CreateRunOptions, (OrtRunOptions **)) \
  X(40, 18, OrtStatus *, RunOptionsSetRunLogVerbosityLevel, (OrtRunOptions *, int)) \
  X(41, 18, OrtStatus *, RunOptionsSetRunLogSeverityLevel, (OrtRunOptions *, int)) \
  X(42, 18, OrtStatus *, RunOptionsSetRunTag, (OrtRunOptions *, const char *)) \
  X(46, 18, OrtStatus *, RunOptionsSetTerminate, (OrtRunOptions *)) \
  X(47, 18, OrtStatus *, RunOptionsUnsetTerminate, (OrtRunOptions *)) \
  X(48, 18, OrtStatus *, CreateTensorAsOrtValue, (OrtAllocator *, const int64_t *, size_t, unsigned, OrtValue **)) \
  X(49, 18, OrtStatus *, CreateTensorWithDataAsOrtValue, (const OrtMemoryInfo *, void *, size_t, const int64_t *, size_t, unsigned, OrtValue **)) \
  X(51, 18, OrtStatus *, GetTensorMutableData, (OrtValue *, void **)) \
  X(53, 18, OrtStatus *, GetStringTensorDataLength, (const OrtValue *, size_t *)) \
  X(54, 18, OrtStatus *, GetStringTensorContent, (const OrtValue *, void *, size_t, size_t *, size_t)) \
  X(55, 18, OrtStatus *, CastTypeInfoToTensorInfo, (const OrtTypeInfo *, const OrtTensorTypeAndShapeInfo **)) \
  X(56, 18, OrtStatus *, GetOnnxTypeFromTypeInfo, (const OrtTypeInfo *, unsigned *)) \
  X(60, 18, OrtStatus *, GetTensorElementType, (const OrtTensorTypeAndShapeInfo *, unsigned *)) \
  X(61, 18, OrtStatus *, GetDimensionsCount, (const OrtTensorTypeAndShapeInfo *, size_t *)) \
  X(62, 18, OrtStatus *, GetDimensions, (const OrtTensorTypeAndShapeInfo *, int64_t *, size_t)) \
  X(63, 18, OrtStatus *, GetSymbolicDimensions, (const OrtTensorTypeAndShapeInfo *, const char **, size_t)) \
  X(65, 18, OrtStatus *, GetTensorTypeAndShape, (const OrtValue *, OrtTensorTypeAndShapeInfo **)) \
  X(67, 18, OrtStatus *, GetValueType, (const OrtValue *, unsigned *)) \
  X(69, 18, OrtStatus *, CreateCpuMemoryInfo, (int, int, OrtMemoryInfo **)) \
  X(78, 18, OrtStatus *, GetAllocatorWithDefaultOptions, (OrtAllocator **)) \
  X(79, 18, OrtStatus *, AddFreeDimensionOverride, (OrtSessionOptions *, const char *, int64_t)) \
  X(80, 18, OrtStatus *, GetValue, (const OrtValue *, int, OrtAllocator *, OrtValue **)) \
  X(81, 18, OrtStatus *, GetValueCount, (const OrtValue *, size_t *)) \
  X(82, 18, OrtStatus *, CreateValue, (const OrtValue *const *, size_t, unsigned, OrtValue **)) \
  X(91, 18, OrtStatus *, KernelContext_GetOutput, (OrtKernelContext *, size_t, const int64_t *, size_t, OrtValue **)) \
  X(92, 18, void, ReleaseEnv, (OrtEnv *)) \
  X(93, 18, void, ReleaseStatus, (OrtStatus *)) \
  X(94, 18, void, ReleaseMemoryInfo, (OrtMemoryInfo *)) \
  X(95, 18, void, ReleaseSession, (OrtSession *)) \
  X(96, 18, void, ReleaseValue, (OrtValue *)) \
  X(97, 18, void, ReleaseRunOptions, (OrtRunOptions *)) \
  X(98, 18, void, ReleaseTypeInfo, (OrtTypeInfo *)) \
  X(99, 18, void, ReleaseTensorTypeAndShapeInfo, (OrtTensorTypeAndShapeInfo *)) \
  X(100, 18, void, ReleaseSessionOptions, (OrtSessionOptions *)) \
  X(101, 18, void, ReleaseCustomOpDomain, (OrtCustomOpDomain *)) \
  X(103, 18, OrtStatus *, CastTypeInfoToMapTypeInfo, (const OrtTypeInfo *, const OrtMapTypeInfo **)) \
  X(104, 18, OrtStatus *, CastTypeInfoToSequenceTypeInfo, (const OrtTypeInfo *, const OrtSequenceTypeInfo **)) \
  X(105, 18, OrtStatus *, GetMapKeyType, (const OrtMapTypeInfo *, unsigned *)) \
  X(106, 18, OrtStatus *, GetMapValueType, (const OrtMapTypeInfo *, OrtTypeInfo **)) \
  X(107, 18, OrtStatus *, GetSequenceElementType, (const OrtSequenceTypeInfo *, OrtTypeInfo **)) \
  X(110, 18, OrtStatus *, SessionEndProfiling, (OrtSession *, OrtAllocator *, char **)) \
  X(111, 18, OrtStatus *, SessionGetModelMetadata, (const OrtSession *, OrtModelMetadata **)) \
  X(112, 18, OrtStatus *, ModelMetadataGetProducerName, (const OrtModelMetadata *, OrtAllocator *, char **)) \
  X(113, 18, OrtStatus *, ModelMetadataGetGraphName, (const OrtModelMetadata *, OrtAllocator *, char **)) \
  X(114, 18, OrtStatus *, ModelMetadataGetDomain, (const OrtModelMetadata *, OrtAllocator *, char **)) \
  X(115, 18, OrtStatus *, ModelMetadataGetDescription, (const OrtModelMetadata *, OrtAllocator *, char **)) \
  X(116, 18, OrtStatus *, ModelMetadataLookupCustomMetadataMap, (const OrtModelMetadata *, OrtAllocator *, const char *, char **)) \
  X(117, 18, OrtStatus *, ModelMetadataGetVersion, (const OrtModelMetadata *, int64_t *)) \
  X(118, 18, void, ReleaseModelMetadata, (OrtModelMetadata *)) \
  X(123, 18, OrtStatus *, ModelMetadataGetCustomMetadataMapKeys, (const OrtModelMetadata *, OrtAllocator *, char ***, int64_t *)) \
  X(124, 18, OrtStatus *, AddFreeDimensionOverrideByName, (OrtSessionOptions *, const char *, int64_t)) \
  X(125, 18, OrtStatus *, GetAvailableProviders, (char ***, int *)) \
  X(126, 18, OrtStatus *, ReleaseAvailableProviders, (char **, int)) \
  X(130, 18, OrtStatus *, AddSessionConfigEntry, (OrtSessionOptions *, const char *, const char *)) \
  X(158, 18, OrtStatus *, ModelMetadataGetGraphDescription, (const OrtModelMetadata *, OrtAllocator *, char **)) \
  X(165, 18, OrtStatus *, AddRunConfigEntry, (OrtRunOptions *, const char *, const char *)) \
  X(170, 18, OrtStatus *, SessionOptionsAppendExecutionProvider_TensorRT_V2, (OrtSessionOptions *, const OrtTensorRTProviderOptionsV2 *)) \
  X(171, 18, OrtStatus *, CreateTensorRTProviderOptions, (OrtTensorRTProviderOptionsV2 **)) \
  X(172, 18, OrtStatus *, UpdateTensorRTProviderOptions, (OrtTensorRTProviderOptionsV2 *, tn_ort_names, tn_ort_names, size_t)) \
  X(174, 18, void, ReleaseTensorRTProviderOptions, (OrtTensorRTProviderOptionsV2 *)) \
  X(176, 18, OrtStatus *, RegisterAllocator, (OrtEnv *, OrtAllocator *)) \
  X(177, 18, OrtStatus *, UnregisterAllocator, (OrtEnv *, const OrtMemoryInfo *)) \
  X(192, 18, OrtStatus *, HasValue, (const OrtValue *, int *)) \
  X(196, 18, OrtStatus *, SessionOptionsSetCustomCreateThreadFn, (OrtSessionOptions *, tn_ort_thread (*)(void *, void (*)(void *), void *))) \
  X(197, 18, OrtStatus *, SessionOptionsSetCustomThreadCreationOptions, (OrtSessionOptions *, void *)) \
  X(198, 18, OrtStatus *, SessionOptionsSetCustomJoinThreadFn, (OrtSessionOptions *, void (*)(tn_ort_thread))) \
  X(204, 18, OrtStatus *, SessionOptionsAppendExecutionProvider_CUDA_V2, (OrtSessionOptions *, const OrtCUDAProviderOptionsV2 *)) \
  X(205, 18, OrtStatus *, CreateCUDAProviderOptions, (OrtCUDAProviderOptionsV2 **)) \
  X(206, 18, OrtStatus *, UpdateCUDAProviderOptions, (OrtCUDAProviderOptionsV2 *, tn_ort_names, tn_ort_names, size_t)) \
  X(208, 18, void, ReleaseCUDAProviderOptions, (OrtCUDAProviderOptionsV2 *)) \
  X(216, 18, OrtStatus *, SessionOptionsAppendExecutionProvider, (OrtSessionOptions *, const char *, tn_ort_names, tn_ort_names, size_t)) \
  X(228, 18, OrtStatus *, RegisterCustomOpsLibrary_V2, (OrtSessionOptions *, const tn_path_unit *)) \
  X(250, 18, OrtStatus *, CastTypeInfoToOptionalTypeInfo, (const OrtTypeInfo *, const OrtOptionalTypeInfo **)) \
  X(251, 18, OrtStatus *, GetOptionalContainedTypeInfo, (const OrtOptionalTypeInfo *, OrtTypeInfo **)) \
  X(252, 18, OrtStatus *, GetResizedStringTensorElementBuffer, (OrtValue *, size_t, size_t, char **)) \
  X(266, 18, OrtStatus *, SetUserLoggingFunction, (OrtSessionOptions *, tn_ort_logger, void *)) \
  X(273, 18, OrtStatus *, SetDeterministicCompute, (OrtSessionOptions *, bool)) \
  X(274, 18, OrtStatus *, KernelContext_ParallelFor, (const OrtKernelContext *, void (*)(void *, size_t), size_t, size_t, void *)) \
  X(279, 18, OrtStatus *, AddExternalInitializersFromFilesInMemory, (OrtSessionOptions *, const tn_path_unit *const *, char *const *, const size_t *, size_t)) \
  X(293, 22, OrtStatus *, SessionOptionsSetLoadCancellationFlag, (OrtSessionOptions *, bool)) \
  X(320, 23, OrtStatus *, CreateMemoryInfo_V2, (const char *, unsigned, uint32_t, int32_t, unsigned, size_t, int, OrtMemoryInfo **)) \
  X(390, 24, bool, TensorTypeAndShape_HasShape, (const OrtTensorTypeAndShapeInfo *)) \
  X(407, 24, OrtStatus *, Session_GetEpGraphAssignmentInfo, (const OrtSession *, const OrtEpAssignedSubgraph *const **, size_t *)) \
  X(408, 24, OrtStatus *, EpAssignedSubgraph_GetEpName, (const OrtEpAssignedSubgraph *, const char **)) \
  X(414, 24, OrtStatus *, GetTensorElementTypeAndShapeDataReference, (const OrtValue *, unsigned *, const int64_t **, size_t *))
/* clang-format on */

/* A slot that the library is too old for is NULL. */
typedef struct {
/* NOLINTNEXTLINE(bugprone-macro-parentheses): these are parts of a declaration */
#define TN_ORT_MEMBER(slot, since, result, name, parameters) result(*name) parameters;
  TN_ORT_SLOTS(TN_ORT_MEMBER)
#undef TN_ORT_MEMBER
} tn_ort_api;

static inline void tn__ort_fill(tn_ort_api *api, const tn_ort_function *table, unsigned minor) {
#define TN_ORT_FILL(slot, since, result, name, parameters) \
  /* NOLINTNEXTLINE(bugprone-macro-parentheses) */         \
  api->name = minor >= (since) ? (result(*) parameters)table[slot] : NULL;
  TN_ORT_SLOTS(TN_ORT_FILL)
#undef TN_ORT_FILL
}

#endif

/* Compiles only if our declarations agree with ONNX Runtime's own header. */
#include <onnxruntime_c_api.h>

#include "engines/onnx/api.h"

#define SAME_TYPE(a, b) __builtin_types_compatible_p(__typeof__(a), __typeof__(b))
#define MEMBER(type, name) (((type *)0)->name)
#define SAME_VALUE(ours, theirs) _Static_assert((int)(ours) == (int)(theirs), #theirs)
#define SAME_PLACE(ours, theirs, name) \
  _Static_assert(offsetof(ours, name) == offsetof(theirs, name), #name)
#define SAME_MEMBER(ours, theirs, name) \
  SAME_PLACE(ours, theirs, name);       \
  _Static_assert(SAME_TYPE(MEMBER(ours, name), MEMBER(theirs, name)), #name)

/* The table only grows, so the last slot of a version bounds all of that version's. */
#define SLOT_OF(name) (offsetof(OrtApi, name) / sizeof(void *))
#define LAST_OF_18 SLOT_OF(AddExternalInitializersFromFilesInMemory)
#define LAST_OF_22 SLOT_OF(GetEpApi)
#define LAST_OF_23 SLOT_OF(CreateExternalInitializerInfo)
#define LAST_OF_24 SLOT_OF(GetTensorElementTypeAndShapeDataReference)

#define CHECK_SLOT(slot, since, result, name, parameters)             \
  _Static_assert(SLOT_OF(name) == (slot), "the slot of " #name);      \
  _Static_assert((slot) <= LAST_OF_##since, "the version of " #name); \
  _Static_assert(SAME_TYPE(MEMBER(tn_ort_api, name), MEMBER(OrtApi, name)), "the type of " #name);
TN_ORT_SLOTS(CHECK_SLOT)

#define CHECK_DTYPE(element, name, dtype) SAME_VALUE(element, ONNX_TENSOR_ELEMENT_DATA_TYPE_##name);
TN_ORT_DTYPES(CHECK_DTYPE)

_Static_assert(ORT_API_VERSION >= TN_ORT_NEWEST, "the header is too old to check every slot");

SAME_PLACE(tn_ort_base, OrtApiBase, GetApi);
SAME_MEMBER(tn_ort_base, OrtApiBase, GetVersionString);
SAME_MEMBER(tn_ort_allocator, OrtAllocator, version);
SAME_MEMBER(tn_ort_allocator, OrtAllocator, Alloc);
SAME_MEMBER(tn_ort_allocator, OrtAllocator, Free);
SAME_MEMBER(tn_ort_allocator, OrtAllocator, Info);
SAME_MEMBER(tn_ort_allocator, OrtAllocator, Reserve);
SAME_MEMBER(tn_ort_operator, OrtCustomOp, version);
SAME_MEMBER(tn_ort_operator, OrtCustomOp, CreateKernel);
SAME_MEMBER(tn_ort_operator, OrtCustomOp, GetName);
SAME_MEMBER(tn_ort_operator, OrtCustomOp, GetExecutionProviderType);
SAME_MEMBER(tn_ort_operator, OrtCustomOp, GetInputType);
SAME_MEMBER(tn_ort_operator, OrtCustomOp, GetInputTypeCount);
SAME_MEMBER(tn_ort_operator, OrtCustomOp, GetOutputType);
SAME_MEMBER(tn_ort_operator, OrtCustomOp, GetOutputTypeCount);
SAME_MEMBER(tn_ort_operator, OrtCustomOp, KernelCompute);
SAME_MEMBER(tn_ort_operator, OrtCustomOp, KernelDestroy);
SAME_MEMBER(tn_ort_operator, OrtCustomOp, GetInputCharacteristic);
SAME_MEMBER(tn_ort_operator, OrtCustomOp, GetOutputCharacteristic);

SAME_VALUE(TN_ORT_NOT_IMPLEMENTED, ORT_NOT_IMPLEMENTED);
SAME_VALUE(TN_ORT_TENSOR, ONNX_TYPE_TENSOR);
SAME_VALUE(TN_ORT_SEQUENCE, ONNX_TYPE_SEQUENCE);
SAME_VALUE(TN_ORT_MAP, ONNX_TYPE_MAP);
SAME_VALUE(TN_ORT_OPTIONAL, ONNX_TYPE_OPTIONAL);
SAME_VALUE(TN_ORT_DEVICE_ALLOCATOR, OrtDeviceAllocator);
SAME_VALUE(TN_ORT_DEFAULT_MEMORY, OrtMemTypeDefault);
SAME_VALUE(TN_ORT_DEFAULT_MEMORY, OrtDeviceMemoryType_DEFAULT);
SAME_VALUE(TN_ORT_CPU, OrtMemoryInfoDeviceType_CPU);
SAME_VALUE(TN_ORT_LOG_WARNING, ORT_LOGGING_LEVEL_WARNING);
SAME_VALUE(TN_ORT_LOG_FATAL, ORT_LOGGING_LEVEL_FATAL);
SAME_VALUE(TN_ORT_OPTIMIZE_ALL, ORT_ENABLE_ALL);

/* These are passed as positions in a list of names. */
SAME_VALUE(0, ORT_DISABLE_ALL);
SAME_VALUE(1, ORT_ENABLE_BASIC);
SAME_VALUE(2, ORT_ENABLE_EXTENDED);
SAME_VALUE(0, ORT_SEQUENTIAL);
SAME_VALUE(1, ORT_PARALLEL);

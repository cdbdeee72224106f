/* Compiles only if our declarations agree with TFLite's own headers. */
#include "engines/tflite_shared/runtime.h"
#include "tensorflow/lite/c/c_api.h"
#include "tensorflow/lite/c/c_api_experimental.h"
#include "tensorflow/lite/c/common.h"

#define SAME_FIELD(ours, our_field, theirs, their_field)                               \
  _Static_assert(offsetof(ours, our_field) == offsetof(theirs, their_field) &&         \
                     sizeof((ours *)0)->our_field == sizeof((theirs *)0)->their_field, \
                 #theirs "." #their_field)
#define SAME_VALUE(ours, theirs) _Static_assert((int)(ours) == (int)(theirs), #theirs)

SAME_VALUE(TFL_OK, kTfLiteOk);
SAME_VALUE(TFL_ERROR, kTfLiteError);
SAME_VALUE(TFL_NO_BUFFER, kTfLiteNullBufferHandle);
SAME_VALUE(TFL_ALLOCATION_CONSTANT, kTfLiteMmapRo);
SAME_VALUE(TFL_ALLOCATION_ARENA, kTfLiteArenaRw);
SAME_VALUE(TFL_ALLOCATION_DYNAMIC, kTfLiteDynamic);
SAME_VALUE(TFL_ALLOCATION_LENT, kTfLiteCustom);
SAME_VALUE(TFL_TYPE_UINT8, kTfLiteUInt8);
SAME_VALUE(TFL_TYPE_STRING, kTfLiteString);
SAME_VALUE(TFL_TYPE_VARIANT, kTfLiteVariant);
SAME_VALUE(TFL_DELEGATE_ALLOWS_DYNAMIC_TENSORS, kTfLiteDelegateFlagsAllowDynamicTensors);

SAME_FIELD(tfl_ints, size, TfLiteIntArray, size);
SAME_FIELD(tfl_ints, data[0], TfLiteIntArray, data[0]);

SAME_VALUE(sizeof(tfl_tensor), sizeof(TfLiteTensor));
SAME_FIELD(tfl_tensor, type, TfLiteTensor, type);
SAME_FIELD(tfl_tensor, data, TfLiteTensor, data);
SAME_FIELD(tfl_tensor, dims, TfLiteTensor, dims);
SAME_FIELD(tfl_tensor, allocation_type, TfLiteTensor, allocation_type);
SAME_FIELD(tfl_tensor, scale, TfLiteTensor, params.scale);
SAME_FIELD(tfl_tensor, bytes, TfLiteTensor, bytes);
SAME_FIELD(tfl_tensor, delegate, TfLiteTensor, delegate);
SAME_FIELD(tfl_tensor, buffer_handle, TfLiteTensor, buffer_handle);
SAME_FIELD(tfl_tensor, data_is_stale, TfLiteTensor, data_is_stale);
SAME_FIELD(tfl_tensor, is_variable, TfLiteTensor, is_variable);

_Static_assert(sizeof(tfl_delegate) >= sizeof(TfLiteDelegate), "TfLiteDelegate");
SAME_FIELD(tfl_delegate, data, TfLiteDelegate, data_);
SAME_FIELD(tfl_delegate, prepare, TfLiteDelegate, Prepare);
SAME_FIELD(tfl_delegate, copy_from_buffer, TfLiteDelegate, CopyFromBufferHandle);
SAME_FIELD(tfl_delegate, flags, TfLiteDelegate, flags);

SAME_FIELD(tfl_node, outputs, TfLiteNode, outputs);
SAME_FIELD(tfl_node, temporaries, TfLiteNode, temporaries);
SAME_FIELD(tfl_node, delegate, TfLiteNode, delegate);
SAME_FIELD(tfl_registration, init, TfLiteRegistration, init);
SAME_FIELD(tfl_registration, prepare, TfLiteRegistration, prepare);
SAME_FIELD(tfl_registration, free, TfLiteRegistration, free);
SAME_FIELD(tfl_registration, invoke, TfLiteRegistration, invoke);
SAME_FIELD(tfl_registration, builtin_code, TfLiteRegistration, builtin_code);
SAME_FIELD(tfl_registration, custom_name, TfLiteRegistration, custom_name);

SAME_FIELD(tfl_context, tensor_count, TfLiteContext, tensors_size);
SAME_FIELD(tfl_context, get_execution_plan, TfLiteContext, GetExecutionPlan);
SAME_FIELD(tfl_context, tensors, TfLiteContext, tensors);
SAME_FIELD(tfl_context, report, TfLiteContext, ReportError);
SAME_FIELD(tfl_context, replace_nodes, TfLiteContext, ReplaceNodeSubsetsWithDelegateKernels);
_Static_assert(sizeof(tfl_any_registration) >= sizeof(TfLiteRegistration), "TfLiteRegistration");
SAME_FIELD(tfl_context, get_node, TfLiteContext, GetNodeAndRegistration);
SAME_FIELD(tfl_context, get_external_context, TfLiteContext, GetExternalContext);
SAME_VALUE(TFL_CPU_CONTEXT, kTfLiteCpuBackendContext);
SAME_VALUE(offsetof(tfl_cpu_context, pools), sizeof(TfLiteExternalContext));
SAME_FIELD(tfl_context, acquire_subgraph, TfLiteContext, AcquireSubgraphContext);
SAME_FIELD(tfl_context, release_subgraph, TfLiteContext, ReleaseSubgraphContext);

/* With the structs shown equal, each call is compared with theirs in the place of ours. */
#define tfl_tensor TfLiteTensor
#define tfl_delegate TfLiteDelegate
#define tfl_status TfLiteStatus
#include "engines/tflite/api.h"

#define SAME_CALL(result, name, parameters)                                         \
  _Static_assert(__builtin_types_compatible_p(__typeof__(name), result parameters), \
                 #name); /* NOLINT */
TN_TFLITE_NEEDED(SAME_CALL)

/* Compiles only if our declarations of TensorFlow's C API agree with its own headers. */
#include <tensorflow/c/c_api.h>

#define TN_ABI_CHECK
#include "engines/tensorflow/api.h"

#define SAME_FUNCTION(result, name, parameters)                                                 \
  _Static_assert(__builtin_types_compatible_p(__typeof__(&TF_##name), __typeof__(tn__tf.name)), \
                 #name);
TN_TF_FUNCTIONS(SAME_FUNCTION)

#define SAME_NUMBER(name, ...) _Static_assert((int)TF_##name == (int)TN_TF_##name, #name);
TN_TF_DTYPES(SAME_NUMBER)
SAME_NUMBER(OK, )
SAME_NUMBER(DEADLINE_EXCEEDED, )
SAME_NUMBER(RESOURCE_EXHAUSTED, )
SAME_NUMBER(UNIMPLEMENTED, )

#define SAME_FIELD(theirs, ours, field)                                             \
  _Static_assert(sizeof(theirs) == sizeof(ours) &&                                  \
                     offsetof(theirs, field) == offsetof(ours, field) &&            \
                     __builtin_types_compatible_p(__typeof__(((theirs *)0)->field), \
                                                  __typeof__(((ours *)0)->field)),  \
                 #field)
SAME_FIELD(TF_Input, tn_tf_output, oper);
SAME_FIELD(TF_Input, tn_tf_output, index);
SAME_FIELD(TF_Output, tn_tf_output, oper);
SAME_FIELD(TF_Output, tn_tf_output, index);
SAME_FIELD(TF_Buffer, tn_tf_buffer, data);
SAME_FIELD(TF_Buffer, tn_tf_buffer, length);
SAME_FIELD(TF_Buffer, tn_tf_buffer, data_deallocator);

_Static_assert(sizeof(TF_TString) == TN_TF_STRING_BYTES, "TF_TString");

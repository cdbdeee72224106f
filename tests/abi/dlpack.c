/* Our declaration of DLPack, against its real header. This only has to compile. */
#include "value/dlpack.h"

#include <dlpack/dlpack.h>
#include <stddef.h>

#define SAME_FIELD(ours, theirs)                                                             \
  _Static_assert(                                                                            \
      offsetof(tn_dlpack, ours) == offsetof(DLManagedTensorVersioned, theirs) &&             \
          sizeof(((tn_dlpack *)0)->ours) == sizeof(((DLManagedTensorVersioned *)0)->theirs), \
      #ours)
#define SAME_VALUE(ours, theirs) _Static_assert((int)(ours) == (int)(theirs), #ours)

SAME_VALUE(sizeof(tn_dlpack), sizeof(DLManagedTensorVersioned));
SAME_FIELD(major, version.major);
SAME_FIELD(minor, version.minor);
SAME_FIELD(context, manager_ctx);
SAME_FIELD(deleter, deleter);
SAME_FIELD(flags, flags);
SAME_FIELD(data, dl_tensor.data);
SAME_FIELD(device_type, dl_tensor.device.device_type);
SAME_FIELD(device_id, dl_tensor.device.device_id);
SAME_FIELD(rank, dl_tensor.ndim);
SAME_FIELD(code, dl_tensor.dtype.code);
SAME_FIELD(bits, dl_tensor.dtype.bits);
SAME_FIELD(lanes, dl_tensor.dtype.lanes);
SAME_FIELD(shape, dl_tensor.shape);
SAME_FIELD(strides, dl_tensor.strides);
SAME_FIELD(byte_offset, dl_tensor.byte_offset);

SAME_VALUE(TN_DL_READ_ONLY, DLPACK_FLAG_BITMASK_READ_ONLY);
SAME_VALUE(TN_DL_PADDED, DLPACK_FLAG_BITMASK_IS_SUBBYTE_TYPE_PADDED);
SAME_VALUE(TN_DL_CPU, kDLCPU);
SAME_VALUE(TN_DL_CUDA_HOST, kDLCUDAHost);
SAME_VALUE(TN_DL_ROCM_HOST, kDLROCMHost);
SAME_VALUE(TN_DL_INT, kDLInt);
SAME_VALUE(TN_DL_UINT, kDLUInt);
SAME_VALUE(TN_DL_FLOAT, kDLFloat);
SAME_VALUE(TN_DL_BFLOAT, kDLBfloat);
SAME_VALUE(TN_DL_COMPLEX, kDLComplex);
SAME_VALUE(TN_DL_BOOL, kDLBool);
SAME_VALUE(TN_DL_E4M3FN, kDLFloat8_e4m3fn);
SAME_VALUE(TN_DL_E4M3FNUZ, kDLFloat8_e4m3fnuz);
SAME_VALUE(TN_DL_E5M2, kDLFloat8_e5m2);
SAME_VALUE(TN_DL_E5M2FNUZ, kDLFloat8_e5m2fnuz);
SAME_VALUE(TN_DL_E8M0FNU, kDLFloat8_e8m0fnu);
SAME_VALUE(TN_DL_E2M1FN, kDLFloat4_e2m1fn);

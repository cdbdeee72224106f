/* The layout of DLPack 1.x's DLManagedTensorVersioned. tests/abi checks it against the real one. */
#ifndef TN_DLPACK_H
#define TN_DLPACK_H

#include <stdint.h>

typedef struct tn_dlpack {
  /* These four keep their places in every version. */
  uint32_t major;
  uint32_t minor;
  void *context;
  void (*deleter)(struct tn_dlpack *self);

  uint64_t flags;
  void *data;
  int32_t device_type;
  int32_t device_id;
  int32_t rank;
  uint8_t code;
  uint8_t bits;
  uint16_t lanes;
  int64_t *shape;
  int64_t *strides; /* in elements */
  uint64_t byte_offset;
} tn_dlpack;

enum { TN_DL_READ_ONLY = 1, TN_DL_PADDED = 4 };
enum { TN_DL_CPU = 1, TN_DL_CUDA_HOST = 3, TN_DL_ROCM_HOST = 11 };
enum {
  TN_DL_INT = 0,
  TN_DL_UINT = 1,
  TN_DL_FLOAT = 2,
  TN_DL_BFLOAT = 4,
  TN_DL_COMPLEX = 5,
  TN_DL_BOOL = 6,
  TN_DL_E4M3FN = 10,
  TN_DL_E4M3FNUZ = 11,
  TN_DL_E5M2 = 12,
  TN_DL_E5M2FNUZ = 13,
  TN_DL_E8M0FNU = 14,
  TN_DL_E2M1FN = 17
};

#endif

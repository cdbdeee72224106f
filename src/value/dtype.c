#include <string.h>

#include "base/error.h"
#include "value/value.h"

static const struct {
  const char *name;
  size_t bits;
} dtypes[] = {
    [TN_DTYPE_UNKNOWN] = {"unknown", 0},
    [TN_FLOAT32] = {"float32", 32},
    [TN_FLOAT64] = {"float64", 64},
    [TN_FLOAT16] = {"float16", 16},
    [TN_BFLOAT16] = {"bfloat16", 16},
    [TN_INT8] = {"int8", 8},
    [TN_INT16] = {"int16", 16},
    [TN_INT32] = {"int32", 32},
    [TN_INT64] = {"int64", 64},
    [TN_UINT8] = {"uint8", 8},
    [TN_UINT16] = {"uint16", 16},
    [TN_UINT32] = {"uint32", 32},
    [TN_UINT64] = {"uint64", 64},
    [TN_BOOL] = {"bool", 8},
    [TN_COMPLEX64] = {"complex64", 64},
    [TN_COMPLEX128] = {"complex128", 128},
    [TN_STRING] = {"string", 8 * sizeof(tn_string)},
    [TN_FLOAT8_E4M3FN] = {"float8_e4m3fn", 8},
    [TN_FLOAT8_E4M3FNUZ] = {"float8_e4m3fnuz", 8},
    [TN_FLOAT8_E5M2] = {"float8_e5m2", 8},
    [TN_FLOAT8_E5M2FNUZ] = {"float8_e5m2fnuz", 8},
    [TN_FLOAT8_E8M0FNU] = {"float8_e8m0fnu", 8},
    [TN_FLOAT4_E2M1FN] = {"float4_e2m1fn", 4},
    [TN_INT4] = {"int4", 4},
    [TN_UINT4] = {"uint4", 4},
    [TN_INT2] = {"int2", 2},
    [TN_UINT2] = {"uint2", 2},
};

static size_t known(tn_dtype dtype) { return (size_t)dtype < TN_COUNT(dtypes) ? dtype : 0; }

const char *tn_dtype_name(tn_dtype dtype) { return dtypes[known(dtype)].name; }

size_t tn_dtype_bits(tn_dtype dtype) { return dtypes[known(dtype)].bits; }

tn_dtype tn_dtype_from_name(const char *name) {
  for (size_t i = 0; name && i < TN_COUNT(dtypes); i++) {
    if (strcmp(name, dtypes[i].name) == 0) {
      return (tn_dtype)i;
    }
  }
  return TN_DTYPE_UNKNOWN;
}

tn_status tn__tensor_size(tn_dtype dtype, uint32_t rank, const int64_t *shape, size_t *count,
                          size_t *bytes, tn_error *error) {
  size_t bits = dtypes[known(dtype)].bits;
  if (bits == 0) {
    return tn__fail(error, TN_INVALID_ARGUMENT, "A tensor needs a dtype, and %d is none.", dtype);
  }
  if (rank > TN_MAX_RANK) {
    return tn__fail(error, TN_INVALID_ARGUMENT, "A tensor may have %d dimensions, not %u.",
                    TN_MAX_RANK, rank);
  }
  if (rank > 0 && !shape) {
    return tn__missing(error, "shape");
  }
  /* Zeros are left out of the check, as engines multiply the other dimensions too. */
  size_t extent = 1;
  bool empty = false;
  bool too_large = false;
  for (uint32_t i = 0; i < rank; i++) {
    if (shape[i] < 0) {
      return tn__fail(error, TN_INVALID_ARGUMENT,
                      "The shape %s has a free or negative dimension. Give each its size.",
                      tn__shape_text((int32_t)rank, shape).text);
    }
    empty |= shape[i] == 0;
    too_large |= shape[i] > 0 && __builtin_mul_overflow(extent, shape[i], &extent);
  }
  if (too_large || __builtin_mul_overflow(extent, bits, &bits) || bits > PTRDIFF_MAX) {
    return tn__fail(error, TN_INVALID_ARGUMENT, "The shape %s is too large for any memory.",
                    tn__shape_text((int32_t)rank, shape).text);
  }
  *count = empty ? 0 : extent;
  *bytes = empty ? 0 : (bits + 7) / 8;
  return TN_OK;
}

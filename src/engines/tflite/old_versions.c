/* An operator's version is meant to keep an older library from loading it, but these features came
 * without a new one, or come from quantizers that leave it at 1. docs/engines/tflite.md says how
 * the releases were found. */
#include "engines/tflite/old_versions.h"

#if defined __x86_64__ || defined __i386__
#include "os/x86.h"
#define HAS_AVX512 tn__x86_has_avx512()
#else
#define HAS_AVX512 false
#endif

#define FIRST_SAFE_WITH_FLOAT16 23
#define FIRST_SAFE_WITH_AVX512 18

typedef enum { ANY_SCALES, PER_CHANNEL, BLOCKWISE } scaling;

/* Fields left at zero match anything. */
typedef struct {
  int32_t builtin;
  int closed_in; /* the first 2.x that is right */
  const char *feature;
  tn_dtype output;
  tn_dtype weights; /* the second input */
  scaling scales;   /* of the weights */
  size_t least_output_rank;
  bool infinite_scale; /* of a weight */
  bool symmetric_inputs;
} gap;

static const gap gaps[] = {
    {OP_FULLY_CONNECTED, 20, "blockwise weights", .scales = BLOCKWISE},
    {OP_FULLY_CONNECTED, 19, "per-channel weights on int16 values of over 2 dimensions",
     .output = TN_INT16, .scales = PER_CHANNEL, .least_output_rank = 3},
    {OP_FULLY_CONNECTED, 18, "4-bit weights on int16 values", .output = TN_INT16,
     .weights = TN_INT4},
    {OP_FULLY_CONNECTED, 20, "weights whose scale is infinite", .output = TN_INT16,
     .infinite_scale = true},
#if defined __arm__ || defined __aarch64__ /* the NEON kernel drops the channels' scales */
    {OP_FULLY_CONNECTED, 20, "per-channel weights on symmetrically quantized floats",
     .output = TN_FLOAT32, .weights = TN_INT8, .scales = PER_CHANNEL, .symmetric_inputs = true},
#endif
    {OP_EMBEDDING_LOOKUP, 20, "blockwise weights", .scales = BLOCKWISE},
    {OP_EMBEDDING_LOOKUP, 18, "per-channel weights", .output = TN_FLOAT32, .scales = PER_CHANNEL},
    {OP_EMBEDDING_LOOKUP, 18, "4-bit weights", .weights = TN_INT4},
    {OP_BATCH_MATMUL, 19, "per-channel weights on floats", .output = TN_FLOAT32,
     .scales = PER_CHANNEL},
    {OP_CONV_2D, 19, "4-bit weights on floats", .output = TN_FLOAT32, .weights = TN_INT4},
    {OP_TRANSPOSE_CONV, 17, "8-bit weights on floats", .output = TN_FLOAT32, .weights = TN_INT8},
    {OP_GELU, 20, "int16 values", .output = TN_INT16},
    {OP_PRELU, 20, "int16 values", .output = TN_INT16},
    {OP_TILE, 21, "int16 values", .output = TN_INT16},
};

/* An absent table if the operator has no such operand. */
static tn_table operand(tn_table op, unsigned side, size_t position, tn_vector tensors) {
  tn_vector indices = tn__flat_vector(op, side, 4);
  int32_t index = position < indices.count ? tn__flat_int_at(indices, position) : -1;
  return index < 0 ? (tn_table){op.flat, 0} : tn__flat_table_at(tensors, (size_t)index);
}

static scaling scaling_of(tn_table tensor) {
  tn_table quantization = tn__flat_table(tensor, TENSOR_QUANTIZATION);
  if (tn__flat_u8(quantization, QUANTIZATION_DETAILS_TYPE) == DETAILS_BLOCKWISE) {
    return BLOCKWISE;
  }
  return tn__flat_vector(quantization, QUANTIZATION_SCALES, 4).count > 1 ? PER_CHANNEL : ANY_SCALES;
}

static bool has_infinite_scale(tn_table tensor) {
  enum { INFINITY_BITS = 0x7F800000, ENOUGH = 256 /* every channel with a bias has it */ };
  tn_vector scales =
      tn__flat_vector(tn__flat_table(tensor, TENSOR_QUANTIZATION), QUANTIZATION_SCALES, 4);
  bool found = false;
  for (size_t i = 0; i < scales.count && i < ENOUGH; i++) {
    found |= tn__flat_int_at(scales, i) == INFINITY_BITS;
  }
  return found;
}

static bool falls_into(const gap *known, tn_table op, tn_vector tensors) {
  tn_table weights = operand(op, OPERATOR_INPUTS, 1, tensors);
  tn_table output = operand(op, OPERATOR_OUTPUTS, 0, tensors);
  return (!known->output || known->output == tn__tflite_dtype(output)) &&
         (!known->weights || known->weights == tn__tflite_dtype(weights)) &&
         (!known->scales || known->scales == scaling_of(weights)) &&
         (!known->infinite_scale || has_infinite_scale(weights)) &&
         tn__flat_vector(output, TENSOR_SHAPE, 4).count >= known->least_output_rank &&
         !(known->symmetric_inputs &&
           tn__flat_u8(tn__flat_table(op, OPERATOR_OPTIONS), FULLY_CONNECTED_ASYMMETRIC_INPUTS));
}

/* For a resize, an older library takes its delegates back. It then points each float16 input at the
 * result of its DEQUANTIZE, and so at no tensor if there is none. */
static bool breaks_at_resize(int32_t builtin, tn_table op, tn_vector tensors) {
  if (tn__tfl.minor_version >= FIRST_SAFE_WITH_FLOAT16 || builtin == OP_DEQUANTIZE) {
    return false;
  }
  for (size_t i = 0; i < tn__flat_vector(op, OPERATOR_INPUTS, 4).count; i++) {
    if (tn__tflite_dtype(operand(op, OPERATOR_INPUTS, i, tensors)) == TN_FLOAT16) {
      return true;
    }
  }
  return false;
}

/* Android's build aligns an operator's data to 32 bytes, and its AVX-512 kernels between floats and
 * bytes read that as if it were aligned to 64. */
void tn__tflite_old_version_start(const tn_symbols *symbols) {
  tn__tfl.xnnpack_misaligns_data = tn__tfl.minor_version < FIRST_SAFE_WITH_AVX512 &&
                                   symbols->find(symbols->context, "TfLiteNnapiDelegateCreate") &&
                                   HAS_AVX512;
}

static bool converts_bytes(int32_t builtin, tn_table op, tn_vector tensors) {
  bool quantizes = builtin == OP_QUANTIZE;
  if (!quantizes && builtin != OP_DEQUANTIZE) {
    return false;
  }
  tn_dtype from = tn__tflite_dtype(operand(op, OPERATOR_INPUTS, 0, tensors));
  tn_dtype to = tn__tflite_dtype(operand(op, OPERATOR_OUTPUTS, 0, tensors));
  tn_dtype narrow = quantizes ? to : from;
  return (quantizes ? from : to) == TN_FLOAT32 && (narrow == TN_INT8 || narrow == TN_UINT8);
}

static tn_status check_operator(tn_tflite_file *file, int32_t builtin, tn_table op,
                                tn_vector tensors, tn_error *error) {
  file->breaks_at_resize |= breaks_at_resize(builtin, op, tensors);
  if (tn__tfl.xnnpack_misaligns_data && converts_bytes(builtin, op, tensors)) {
    file->against_xnnpack = "this build crashes on 8-bit conversions on a processor with AVX-512";
  }
  for (const gap *known = gaps; known < gaps + TN_COUNT(gaps); known++) {
    if (known->builtin == builtin && tn__tfl.minor_version < known->closed_in &&
        falls_into(known, op, tensors)) {
      return tn__fail(error, TN_UNSUPPORTED,
                      "%s cannot compute %s with %s. Use TFLite 2.%d or later.", tn__tfl.title,
                      tn__tflite_builtin_name(builtin).text, known->feature, known->closed_in);
    }
  }
  return TN_OK;
}

tn_status tn__tflite_check_old_version(tn_tflite_file *file, tn_error *error) {
  return tn__tflite_check_operators(file, check_operator, error);
}

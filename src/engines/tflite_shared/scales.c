#include "engines/tflite_shared/scales.h"

#include <float.h>
#include <string.h>

typedef struct {
  const char *name;
  bool is_byte; /* int8 or uint8 */
  bool is_short;
  bool has_scale;
  float scale; /* 0 where it has none, as the kernels see it */
} operand;

static operand operand_at(tn_vector tensors, tn_table op, unsigned side, size_t position) {
  tn_vector indices = tn__flat_vector(op, side, 4);
  size_t index = position < indices.count ? (size_t)tn__flat_int_at(indices, position) : SIZE_MAX;
  tn_table tensor = tn__flat_table_at(tensors, index);
  tn_vector scales =
      tn__flat_vector(tn__flat_table(tensor, TENSOR_QUANTIZATION), QUANTIZATION_SCALES, 4);
  tn_dtype dtype = tn__tflite_dtype(tensor);
  operand result = {.name = tn__flat_string(tensor, TENSOR_NAME),
                    .is_byte = dtype == TN_INT8 || dtype == TN_UINT8,
                    .is_short = dtype == TN_INT16,
                    .has_scale = scales.count > 0};
  int32_t bits = tn__flat_int_at(scales, 0);
  memcpy(&result.scale, &bits, sizeof bits);
  return result;
}

static bool is_usable(const operand *tensor) {
  return tensor->scale > 0 && tensor->scale <= FLT_MAX;
}

/* These kernels scale their result by a fraction, in fixed point. */
static bool output_fits(int32_t builtin, const operand *x, const operand *w, const operand *y) {
  double twice_most = 2 * (x->scale > w->scale ? x->scale : w->scale);
  if (builtin == OP_SUB) { /* by any factor */
    return twice_most <= FLT_MAX && y->scale >= 0 && y->scale * 0x1p20F <= FLT_MAX;
  }
  double fraction = builtin == OP_ADD ? twice_most / (y->scale * (x->is_byte ? 0x1p20F : 0x1p15F))
                                      : twice_most * twice_most / (y->scale * 0x1p14F);
  return fraction > 0 && fraction < 1;
}

static const operand *check_arithmetic(int32_t builtin, const operand *x, const operand *w,
                                       const operand *y) {
  if (!x->is_byte && !(x->is_short && (x->has_scale || builtin == OP_SUB))) {
    return NULL;
  }
  return !is_usable(x) ? x : !is_usable(w) ? w : !output_fits(builtin, x, w, y) ? y : NULL;
}

static const operand *check_comparison(const operand *x, const operand *w) {
  if (!x->is_byte && !(x->is_short && x->has_scale)) {
    return NULL;
  }
  return !(x->scale > 0) ? x : !(w->scale > 0) ? w : NULL;
}

static bool is_abnormal(const operand *tensor) {
  return tensor->is_byte && tensor->has_scale && (!is_usable(tensor) || tensor->scale < FLT_MIN);
}

/* It crashes as it tries to decline these. The built-in kernels run them. */
static bool kills_xnnpack(int32_t builtin, const operand *x, const operand *y) {
  return (builtin == OP_BATCH_MATMUL && is_abnormal(x)) ||
         (builtin == OP_QUANTIZE && (is_abnormal(x) || is_abnormal(y)));
}

/* Of an operator's first two inputs and its output, the one that it would die of, or NULL. */
static const operand *find_fatal(int32_t builtin, const operand *x, const operand *w,
                                 const operand *y) {
  switch (builtin) {
    case OP_ADD:
    case OP_SUB:
    case OP_SQUARED_DIFFERENCE:
      return check_arithmetic(builtin, x, w, y);
    case OP_EQUAL:
    case OP_NOT_EQUAL:
    case OP_LESS:
    case OP_LESS_EQUAL:
    case OP_GREATER:
    case OP_GREATER_EQUAL:
      return check_comparison(x, w);
    case OP_RSQRT:
      return x->is_short && !x->has_scale ? x : NULL;
    default:
      return NULL;
  }
}

static tn_status check_operator(tn_tflite_file *file, int32_t builtin, tn_table op,
                                tn_vector tensors, tn_error *error) {
  operand x = operand_at(tensors, op, OPERATOR_INPUTS, 0);
  operand w = operand_at(tensors, op, OPERATOR_INPUTS, 1);
  operand y = operand_at(tensors, op, OPERATOR_OUTPUTS, 0);
  if (kills_xnnpack(builtin, &x, &y)) {
    file->against_xnnpack = "it cannot take one of this model's quantization scales";
  }
  const operand *fatal = find_fatal(builtin, &x, &w, &y);
  if (!fatal) {
    return TN_OK;
  }
  const char *name = fatal->name ? fatal->name : "";
  if (!fatal->has_scale) {
    return tn__fail(error, TN_BAD_MODEL,
                    "The operator %s needs a quantization scale, which the tensor '%s' lacks. Cast "
                    "it to int32 in the model, or quantize it.",
                    tn__tflite_builtin_name(builtin).text, name);
  }
  return tn__fail(error, TN_BAD_MODEL,
                  "The operator %s cannot use the quantization scale %g of the tensor '%s'. "
                  "Quantize the model again, with data like its real inputs.",
                  tn__tflite_builtin_name(builtin).text, (double)fatal->scale, name);
}

tn_status tn__tflite_check_scales(tn_tflite_file *file, tn_error *error) {
  return tn__tflite_check_operators(file, check_operator, error);
}

/* The numbers that a .tflite file uses: each table's fields, and the operators that we look at. */
#ifndef TN_TFLITE_SHARED_SCHEMA_H
#define TN_TFLITE_SHARED_SCHEMA_H

#include "engines/tflite_shared/flatbuffer.h"
#include "tenure.h"

enum {
  MODEL_VERSION = 0,
  MODEL_OPERATOR_CODES = 1,
  MODEL_SUBGRAPHS = 2,
  MODEL_DESCRIPTION = 3,
  MODEL_BUFFERS = 4,
  MODEL_METADATA = 6,
  MODEL_SIGNATURES = 7
};
enum { CODE_OLD_BUILTIN = 0, CODE_CUSTOM = 1, CODE_VERSION = 2, CODE_BUILTIN = 3 };
enum { SUBGRAPH_TENSORS = 0, SUBGRAPH_INPUTS = 1, SUBGRAPH_OUTPUTS = 2, SUBGRAPH_OPERATORS = 3 };
enum {
  TENSOR_SHAPE = 0,
  TENSOR_TYPE = 1,
  TENSOR_BUFFER = 2,
  TENSOR_NAME = 3,
  TENSOR_QUANTIZATION = 4,
  TENSOR_IS_VARIABLE = 5,
  TENSOR_SPARSITY = 6,
  TENSOR_SHAPE_SIGNATURE = 7,
  TENSOR_HAS_RANK = 8,
  TENSOR_VARIANTS = 9,
  TENSOR_EXTERNAL_BUFFER = 10
};
enum {
  QUANTIZATION_SCALES = 2,
  QUANTIZATION_ZERO_POINTS = 3,
  QUANTIZATION_DETAILS_TYPE = 4,
  QUANTIZATION_DETAILS = 5,
  QUANTIZATION_DIMENSION = 6
};
enum { TENSOR_TYPE_FLOAT32 = 0 };
enum { DETAILS_BLOCKWISE = 2 };
enum { SPARSITY_DIMENSIONS = 2 };
enum { DIMENSION_SEGMENTS_TYPE = 2, DIMENSION_INDICES_TYPE = 4 };
enum {
  OPERATOR_CODE = 0,
  OPERATOR_INPUTS = 1,
  OPERATOR_OUTPUTS = 2,
  OPERATOR_OPTIONS_TYPE = 3,
  OPERATOR_OPTIONS = 4,
  OPERATOR_INTERMEDIATES = 8,
  OPERATOR_LARGE_OPTIONS_OFFSET = 9,
  OPERATOR_LARGE_OPTIONS_SIZE = 10,
  OPERATOR_OPTIONS2_TYPE = 11,
  OPERATOR_OPTIONS2 = 12
};
enum { BUFFER_DATA = 0, BUFFER_OFFSET = 1, BUFFER_SIZE = 2 };
enum { METADATA_NAME = 0, METADATA_BUFFER = 1 };
enum { SIGNATURE_INPUTS = 0, SIGNATURE_OUTPUTS = 1, SIGNATURE_KEY = 2, SIGNATURE_SUBGRAPH = 4 };
enum { TENSOR_MAP_NAME = 0, TENSOR_MAP_TENSOR = 1 };

enum {
  OP_ADD = 0,
  OP_AVERAGE_POOL_2D = 1,
  OP_CONV_2D = 3,
  OP_DEPTHWISE_CONV_2D = 4,
  OP_DEQUANTIZE = 6,
  OP_EMBEDDING_LOOKUP = 7,
  OP_FULLY_CONNECTED = 9,
  OP_L2_POOL_2D = 12,
  OP_MAX_POOL_2D = 17,
  OP_RESIZE_BILINEAR = 23,
  OP_CUSTOM = 32,
  OP_SUB = 41,
  OP_SPLIT = 49,
  OP_PRELU = 54,
  OP_LESS = 58,
  OP_GREATER = 61,
  OP_GREATER_EQUAL = 62,
  OP_LESS_EQUAL = 63,
  OP_TRANSPOSE_CONV = 67,
  OP_TILE = 69,
  OP_EQUAL = 71,
  OP_NOT_EQUAL = 72,
  OP_RSQRT = 76,
  OP_SQUARED_DIFFERENCE = 99,
  OP_QUANTIZE = 114,
  OP_IF = 118,
  OP_WHILE = 119,
  OP_DENSIFY = 124,
  OP_BATCH_MATMUL = 126,
  OP_CALL_ONCE = 129,
  OP_HASHTABLE = 136,
  OP_HASHTABLE_IMPORT = 138,
  OP_VAR_HANDLE = 142,
  OP_ASSIGN_VARIABLE = 144,
  OP_RANDOM_STANDARD_NORMAL = 146,
  OP_RANDOM_UNIFORM = 148,
  OP_MULTINOMIAL = 149,
  OP_GELU = 150,
  OP_FIRST_STABLEHLO = 162
};
enum {
  OPTIONS_CONV = 1,
  OPTIONS_DEPTHWISE_CONV = 2,
  OPTIONS_POOL = 5,
  OPTIONS_FULLY_CONNECTED = 8,
  OPTIONS_SPLIT = 35,
  OPTIONS_TRANSPOSE_CONV = 49,
  OPTIONS_IF = 92,
  OPTIONS_WHILE = 93,
  OPTIONS_BATCH_MATMUL = 101,
  OPTIONS_CALL_ONCE = 103
};
enum { OPTIONS_STRIDE_W = 1, OPTIONS_STRIDE_H = 2 }; /* of convolutions and pools */
enum { SPLIT_COUNT = 0 };
enum { FULLY_CONNECTED_ASYMMETRIC_INPUTS = 3 };

/* TN_DTYPE_UNKNOWN for a resource, a variant, or a type that is newer than we are. */
tn_dtype tn__tflite_dtype(tn_table tensor);
/* Of an entry in the model's operator codes. */
int32_t tn__tflite_builtin(tn_table code);
/* Whether it multiplies its first input by weights, and adds a bias, which XNNPACK packs. */
static inline bool tn__tflite_is_product(int32_t builtin) {
  return builtin == OP_CONV_2D || builtin == OP_DEPTHWISE_CONV_2D || builtin == OP_FULLY_CONNECTED;
}
/* "GELU"; the number, for one that is newer than we are. */
typedef struct {
  char text[48];
} tn_operator_name;
tn_operator_name tn__tflite_builtin_name(int32_t builtin);

/* The layouts of an operator's two unions of options, for tn__flat_check. A letter g is a
 * subgraph's index, and G a vector of them. */
const char *tn__tflite_options_layout(uint8_t type);
const char *tn__tflite_options2_layout(uint8_t type);

/* A buffer's bytes, whether they are inside the flatbuffer or after it. */
tn_string tn__tflite_buffer(tn_table buffer);

#endif

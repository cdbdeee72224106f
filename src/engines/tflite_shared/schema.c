#include "engines/tflite_shared/schema.h"

#include <stdio.h>
#include <string.h>

#include "os/os.h"

tn_dtype tn__tflite_dtype(tn_table tensor) {
  static const tn_dtype dtypes[] = {TN_FLOAT32,   TN_FLOAT16,       TN_INT32,         TN_UINT8,
                                    TN_INT64,     TN_STRING,        TN_BOOL,          TN_INT16,
                                    TN_COMPLEX64, TN_INT8,          TN_FLOAT64,       TN_COMPLEX128,
                                    TN_UINT64,    TN_DTYPE_UNKNOWN, TN_DTYPE_UNKNOWN, TN_UINT32,
                                    TN_UINT16,    TN_INT4,          TN_BFLOAT16,      TN_INT2,
                                    TN_UINT4,     TN_FLOAT8_E4M3FN, TN_FLOAT8_E5M2};
  uint8_t type = tn__flat_u8(tensor, TENSOR_TYPE);
  return type < TN_COUNT(dtypes) ? dtypes[type] : TN_DTYPE_UNKNOWN;
}

/* Codes outgrew their first field, and a file may have either. */
int32_t tn__tflite_builtin(tn_table code) {
  int32_t old = tn__flat_u8(code, CODE_OLD_BUILTIN);
  int32_t wide = (int32_t)tn__flat_u32(code, CODE_BUILTIN);
  return old > wide ? old : wide;
}

/* In the order of their codes, each followed by a space. */
static const char builtin_names[] =
    "ADD AVERAGE_POOL_2D CONCATENATION CONV_2D DEPTHWISE_CONV_2D DEPTH_TO_SPACE DEQUANTIZE "
    "EMBEDDING_LOOKUP FLOOR FULLY_CONNECTED HASHTABLE_LOOKUP L2_NORMALIZATION L2_POOL_2D "
    "LOCAL_RESPONSE_NORMALIZATION LOGISTIC LSH_PROJECTION LSTM MAX_POOL_2D MUL RELU RELU_N1_TO_1 "
    "RELU6 RESHAPE RESIZE_BILINEAR RNN SOFTMAX SPACE_TO_DEPTH SVDF TANH CONCAT_EMBEDDINGS "
    "SKIP_GRAM CALL CUSTOM EMBEDDING_LOOKUP_SPARSE PAD UNIDIRECTIONAL_SEQUENCE_RNN GATHER "
    "BATCH_TO_SPACE_ND SPACE_TO_BATCH_ND TRANSPOSE MEAN SUB DIV SQUEEZE "
    "UNIDIRECTIONAL_SEQUENCE_LSTM STRIDED_SLICE BIDIRECTIONAL_SEQUENCE_RNN EXP TOPK_V2 SPLIT "
    "LOG_SOFTMAX DELEGATE BIDIRECTIONAL_SEQUENCE_LSTM CAST PRELU MAXIMUM ARG_MAX MINIMUM LESS NEG "
    "PADV2 GREATER GREATER_EQUAL LESS_EQUAL SELECT SLICE SIN TRANSPOSE_CONV SPARSE_TO_DENSE TILE "
    "EXPAND_DIMS EQUAL NOT_EQUAL LOG SUM SQRT RSQRT SHAPE POW ARG_MIN FAKE_QUANT REDUCE_PROD "
    "REDUCE_MAX PACK LOGICAL_OR ONE_HOT LOGICAL_AND LOGICAL_NOT UNPACK REDUCE_MIN FLOOR_DIV "
    "REDUCE_ANY SQUARE ZEROS_LIKE FILL FLOOR_MOD RANGE RESIZE_NEAREST_NEIGHBOR LEAKY_RELU "
    "SQUARED_DIFFERENCE MIRROR_PAD ABS SPLIT_V UNIQUE CEIL REVERSE_V2 ADD_N GATHER_ND COS WHERE "
    "RANK ELU REVERSE_SEQUENCE MATRIX_DIAG QUANTIZE MATRIX_SET_DIAG ROUND HARD_SWISH IF WHILE "
    "NON_MAX_SUPPRESSION_V4 NON_MAX_SUPPRESSION_V5 SCATTER_ND SELECT_V2 DENSIFY SEGMENT_SUM "
    "BATCH_MATMUL PLACEHOLDER_FOR_GREATER_OP_CODES CUMSUM CALL_ONCE BROADCAST_TO RFFT2D CONV_3D "
    "IMAG REAL COMPLEX_ABS HASHTABLE HASHTABLE_FIND HASHTABLE_IMPORT HASHTABLE_SIZE REDUCE_ALL "
    "CONV_3D_TRANSPOSE VAR_HANDLE READ_VARIABLE ASSIGN_VARIABLE BROADCAST_ARGS "
    "RANDOM_STANDARD_NORMAL BUCKETIZE RANDOM_UNIFORM MULTINOMIAL GELU DYNAMIC_UPDATE_SLICE "
    "RELU_0_TO_1 UNSORTED_SEGMENT_PROD UNSORTED_SEGMENT_MAX UNSORTED_SEGMENT_SUM ATAN2 "
    "UNSORTED_SEGMENT_MIN SIGN BITCAST BITWISE_XOR RIGHT_SHIFT STABLEHLO_LOGISTIC STABLEHLO_ADD "
    "STABLEHLO_DIVIDE STABLEHLO_MULTIPLY STABLEHLO_MAXIMUM STABLEHLO_RESHAPE STABLEHLO_CLAMP "
    "STABLEHLO_CONCATENATE STABLEHLO_BROADCAST_IN_DIM STABLEHLO_CONVOLUTION STABLEHLO_SLICE "
    "STABLEHLO_CUSTOM_CALL STABLEHLO_REDUCE STABLEHLO_ABS STABLEHLO_AND STABLEHLO_COSINE "
    "STABLEHLO_EXPONENTIAL STABLEHLO_FLOOR STABLEHLO_LOG STABLEHLO_MINIMUM STABLEHLO_NEGATE "
    "STABLEHLO_OR STABLEHLO_POWER STABLEHLO_REMAINDER STABLEHLO_RSQRT STABLEHLO_SELECT "
    "STABLEHLO_SUBTRACT STABLEHLO_TANH STABLEHLO_SCATTER STABLEHLO_COMPARE STABLEHLO_CONVERT "
    "STABLEHLO_DYNAMIC_SLICE STABLEHLO_DYNAMIC_UPDATE_SLICE STABLEHLO_PAD STABLEHLO_IOTA "
    "STABLEHLO_DOT_GENERAL STABLEHLO_REDUCE_WINDOW STABLEHLO_SORT STABLEHLO_WHILE "
    "STABLEHLO_GATHER STABLEHLO_TRANSPOSE DILATE STABLEHLO_RNG_BIT_GENERATOR REDUCE_WINDOW "
    "STABLEHLO_COMPOSITE STABLEHLO_SHIFT_LEFT STABLEHLO_CBRT STABLEHLO_CASE ";

tn_operator_name tn__tflite_builtin_name(int32_t builtin) {
  const char *word = builtin_names;
  for (int32_t i = 0; i < builtin && *word; i++) {
    word = strchr(word, ' ') + 1;
  }
  tn_operator_name name;
  if (builtin >= 0 && *word) {
    snprintf(name.text, sizeof name.text, "%.*s", (int)strcspn(word, " "), word);
  } else {
    snprintf(name.text, sizeof name.text, "number %d", (int)builtin);
  }
  return name;
}

const char *tn__tflite_options_layout(uint8_t type) {
  static const char *const layouts[] = {
      [1] = "1441441", [2] = "1444144", [3] = "4ii",     [4] = "1",      [5] = "144441",
      [6] = "411",     [7] = "11",      [8] = "11111",   [9] = "4",      [10] = "41",
      [11] = "11",     [12] = "1",      [13] = "4444",   [14] = "14411", [15] = "--11",
      [16] = "g",      [17] = "i",      [18] = "441",    [19] = "4",     [20] = "1",
      [21] = "1",      [23] = "44",     [27] = "1",      [28] = "11",    [29] = "1",
      [30] = "i",      [31] = "111",    [32] = "444441", [35] = "4",     [37] = "11",
      [40] = "1",      [49] = "14411",  [50] = "1",      [55] = "1",     [57] = "1",
      [58] = "4441",   [59] = "44",     [61] = "4",      [64] = "44",    [69] = "144111",
      [70] = "1111",   [71] = "144111", [74] = "11",     [75] = "4",     [77] = "1",
      [79] = "4",      [80] = "1",      [87] = "44",     [92] = "gg",    [93] = "gg",
      [94] = "4",      [101] = "111",   [102] = "11",    [103] = "g",    [106] = "14441444",
      [107] = "411",   [111] = "ss",    [114] = "88",    [115] = "i",    [116] = "1"};
  return type < TN_COUNT(layouts) && layouts[type] ? layouts[type] : "";
}

const char *tn__tflite_options2_layout(uint8_t type) {
  static const char *const layouts[] = {
      [1] = "8",       [2] = "l",    [3] = "lll",     [4] = "llllb88l88l88l88i",
      [5] = "s1s4ib",  [6] = "lg",   [7] = "1lll81g", [8] = "44",
      [9] = "l",       [10] = "lll", [11] = "8",      [12] = "lllli",
      [13] = "lllllg", [14] = "81g", [15] = "gg",     [16] = "lll8l1",
      [17] = "l",      [19] = "1",   [20] = "4",      [21] = "sgb14",
      [23] = "G"};
  return type < TN_COUNT(layouts) && layouts[type] ? layouts[type] : "";
}

tn_string tn__tflite_buffer(tn_table buffer) {
  tn_flat *flat = buffer.flat;
  tn_vector data = tn__flat_vector(buffer, BUFFER_DATA, 1);
  uint64_t at = tn__flat_scalar(buffer, BUFFER_OFFSET, 8, 0);
  uint64_t bytes = tn__flat_scalar(buffer, BUFFER_SIZE, 8, 0);
  if (at <= 1) { /* converters write 1 as a placeholder */
    at = data.at;
    bytes = data.count;
  }
  bool sound = tn__flat_expect(flat, at <= flat->bytes && bytes <= flat->bytes - at,
                               "its weights lie past its end, so it may have been cut short");
  return sound ? (tn_string){(const char *)flat->data + at, (size_t)bytes} : (tn_string){"", 0};
}

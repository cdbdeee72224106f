#include "engines/onnx/steady.h"

#include <stdlib.h>
#include <string.h>

#include "base/protobuf.h"

enum { MODEL_GRAPH = 7, GRAPH_NODE = 1, GRAPH_WEIGHT = 5, TENSOR_NAME = 8 };
enum { NODE_INPUT = 1, NODE_OUTPUT = 2, NODE_OP = 4, NODE_DOMAIN = 7 };

/* Operators whose outputs' shapes follow from their inputs' shapes. */
static const char by_shapes[] =
    " Abs Acos Acosh Add And ArgMax ArgMin Asin Asinh Atan Atanh Attention AveragePool "
    "BatchNormalization BitShift Cast CastLike Ceil Celu Clip Concat Constant Conv ConvInteger "
    "ConvTranspose Cos Cosh CumSum DepthToSpace DequantizeLinear Div DynamicQuantizeLinear "
    "Einsum Elu Equal Erf Exp Flatten Floor GRU Gather GatherElements GatherND Gelu Gemm "
    "GlobalAveragePool GlobalMaxPool Greater GreaterOrEqual GridSample GroupNormalization "
    "HardSigmoid HardSwish Hardmax Identity InstanceNormalization IsInf IsNaN LRN LSTM "
    "LayerNormalization LeakyRelu Less LessOrEqual Log LogSoftmax LpNormalization MatMul "
    "MatMulInteger Max MaxPool Mean Min Mish Mod Mul Neg Not Or PRelu Pow QLinearConv "
    "QLinearMatMul QuantizeLinear RMSNormalization RNN Reciprocal Relu RotaryEmbedding Round "
    "ScatterElements ScatterND Selu Sigmoid Sign Sin Sinh Softmax Softplus Softsign "
    "SpaceToDepth Sqrt Sub Sum Tan Tanh Transpose Trilu Where Xor ";
/* These also go by the values of every input but the first. */
static const char by_later_values[] =
    " Expand OneHot Pad ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean "
    "ReduceMin ReduceProd ReduceSum ReduceSumSquare Reshape Resize Slice Split Squeeze Tile "
    "TopK Unsqueeze Upsample ";
static const char by_all_values[] = " ConstantOfShape NonZero Range ";
static const char measuring[] = " Shape Size ";
/* As by_shapes, but their values differ from run to run. */
static const char drawing[] =
    " Bernoulli Dropout RandomNormal RandomNormalLike RandomUniform RandomUniformLike ";

typedef struct {
  tn_proto name;
  bool settled; /* its values follow from weights and the inputs' shapes alone */
} tensor;

typedef struct {
  tensor *items; /* sorted by name */
  size_t count;
} tensor_list;

static bool is_among(tn_proto op, const char *list) {
  for (const char *word = list + 1, *end; (end = strchr(word, ' ')); word = end + 1) {
    if ((size_t)(end - word) == op.left && memcmp(word, op.at, op.left) == 0) {
      return true;
    }
  }
  return false;
}

static int by_name(const void *first, const void *second) {
  const tn_proto *a = first, *b = second;
  return a->left != b->left ? (a->left > b->left) - (a->left < b->left)
         : a->left          ? memcmp(a->at, b->at, a->left)
                            : 0;
}

/* Weights and nodes' outputs. Only counts them while `list->items` is NULL. */
static void list_tensors(tn_proto graph, tensor_list *list) {
  list->count = 0;
  for (tn_field part; tn__proto_next(&graph, &part);) {
    bool weight = part.number == GRAPH_WEIGHT;
    for (tn_field field;
         (weight || part.number == GRAPH_NODE) && tn__proto_next(&part.bytes, &field);) {
      if (field.number == (weight ? TENSOR_NAME : NODE_OUTPUT)) {
        if (list->items) {
          list->items[list->count] = (tensor){field.bytes, weight};
        }
        list->count++;
      }
    }
  }
}

static tensor *find(const tensor_list *list, tn_proto name) {
  return bsearch(&name, list->items, list->count, sizeof(tensor), by_name);
}

/* Whether the node's inputs from `first` on are settled, or left out. */
static bool are_settled(const tensor_list *list, tn_proto node, size_t first) {
  size_t position = 0;
  for (tn_field field; tn__proto_next(&node, &field);) {
    if (field.number == NODE_INPUT && position++ >= first && field.bytes.left) {
      const tensor *input = find(list, field.bytes);
      if (!input || !input->settled) {
        return false;
      }
    }
  }
  return true;
}

/* Whether it is steady. Notes which of its outputs are settled. */
static bool visit(const tensor_list *list, tn_proto node) {
  tn_proto op = tn__proto_get(node, NODE_OP).bytes;
  tn_proto domain = tn__proto_get(node, NODE_DOMAIN).bytes;
  if (domain.left && !tn__proto_is(domain, "ai.onnx")) {
    return false;
  }
  if (is_among(op, drawing)) {
    return true;
  }
  bool measures = is_among(op, measuring);
  bool settled = measures || are_settled(list, node, 0);
  bool steady = measures || is_among(op, by_shapes) ||
                (is_among(op, by_later_values) && are_settled(list, node, 1)) ||
                (is_among(op, by_all_values) && settled);
  for (tn_field field; tn__proto_next(&node, &field);) {
    tensor *output = field.number == NODE_OUTPUT ? find(list, field.bytes) : NULL;
    if (output) {
      output->settled = settled;
    }
  }
  return steady;
}

tn_status tn__ort_is_steady(tn_bytes model, bool *steady, tn_error *error) {
  tn_proto file = tn__proto(model.data, model.bytes);
  tn_proto graph = tn__proto_get(file, MODEL_GRAPH).bytes;
  tensor_list list = {0};
  list_tensors(graph, &list);
  list.items = tn__alloc(list.count + 1, sizeof(tensor));
  if (!list.items) {
    return tn__no_memory(error);
  }
  list_tensors(graph, &list);
  qsort(list.items, list.count, sizeof(tensor), by_name);
  *steady = tn__proto_count(file, MODEL_GRAPH) == 1; /* the engine would merge several */
  for (tn_field part; *steady && tn__proto_next(&graph, &part);) {
    *steady = part.number != GRAPH_NODE || visit(&list, part.bytes);
  }
  tn__free(list.items);
  return TN_OK;
}

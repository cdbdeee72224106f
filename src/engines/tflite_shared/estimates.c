/* Neither engine can say what a run will need, or be stopped from taking it. The file has every
 * tensor's shape with its free dimensions at 1, so this scales them by how much the inputs grew,
 * follows that through the strides, and adds up the tensors that are alive together. */
#include "engines/tflite_shared/file.h"

typedef struct {
  double growth; /* 0 until the tensor has been written */
  double count;
  double bytes;
  size_t last_use;
  unsigned free_dims;
} tensor_note;

/* One note for each tensor, and a spare. */
typedef struct {
  tensor_note *all;
  size_t count;
} tensor_notes;

/* The spare stands for an operand that is left out, and for any index that a mapped file has
 * gained since it was checked, by being cut or overwritten. */
static tensor_note *note_of(tensor_notes notes, int64_t index) {
  return &notes.all[(uint64_t)index < notes.count ? (size_t)index : notes.count];
}

/* Gives the declared element count. */
static double read_shape(const tn_tflite_file *file, tn_table tensor, unsigned *free_dims) {
  tn_vector shape = tn__flat_vector(tensor, TENSOR_SHAPE, 4);
  tn_vector signature = tn__flat_vector(tensor, TENSOR_SHAPE_SIGNATURE, 4);
  double count = 1;
  for (size_t i = 0; i < shape.count; i++) {
    count *= tn__flat_int_at(shape, i);
    *free_dims += tn__flat_int_at(signature, i) < 0;
  }
  *free_dims += file->any_input_shape && *free_dims == 0 && shape.count > 0;
  return count;
}

static double stride_factor(tn_table op) {
  uint8_t type = tn__flat_u8(op, OPERATOR_OPTIONS_TYPE);
  if (type != OPTIONS_CONV && type != OPTIONS_DEPTHWISE_CONV && type != OPTIONS_POOL &&
      type != OPTIONS_TRANSPOSE_CONV) {
    return 1;
  }
  tn_table options = tn__flat_table(op, OPERATOR_OPTIONS);
  double area =
      (double)tn__flat_u32(options, OPTIONS_STRIDE_W) * tn__flat_u32(options, OPTIONS_STRIDE_H);
  return area < 1 ? 1 : type == OPTIONS_TRANSPOSE_CONV ? area : 1 / area;
}

static void note_uses(tensor_notes notes, tn_vector indices, size_t step) {
  for (size_t i = 0; i < indices.count; i++) {
    note_of(notes, tn__flat_int_at(indices, i))->last_use = step;
  }
}

/* The bytes of an operator's outputs. One that lost free dimensions keeps only the batch. */
static double produce(const tn_tflite_file *file, tensor_notes notes, tn_vector tensors,
                      tn_table op, double batch) {
  tn_vector inputs = tn__flat_vector(op, OPERATOR_INPUTS, 4);
  tensor_note widest = {.growth = 1};
  for (size_t i = 0; i < inputs.count; i++) {
    const tensor_note *note = note_of(notes, tn__flat_int_at(inputs, i));
    if (note->growth > widest.growth) {
      widest = *note;
    }
  }
  tn_vector outputs = tn__flat_vector(op, OPERATOR_OUTPUTS, 4);
  double bytes = 0;
  for (size_t i = 0; i < outputs.count; i++) {
    int32_t index = tn__flat_int_at(outputs, i);
    tn_table tensor = tn__flat_table_at(tensors, (size_t)index);
    tensor_note *note = note_of(notes, index);
    double count = read_shape(file, tensor, &note->free_dims);
    if (note->free_dims == 0) {
      note->growth = 1;
    } else if (note->free_dims < widest.free_dims) {
      note->growth = batch;
    } else {
      note->growth = widest.growth * (note->free_dims > 1 ? stride_factor(op) : 1);
    }
    note->count = count * note->growth;
    note->bytes = note->count * (double)tn_dtype_bits(tn__tflite_dtype(tensor)) / 8;
    bytes += note->bytes;
  }
  return bytes;
}

/* The bytes of the inputs that no later operator reads. */
static double retire(tensor_notes notes, tn_vector inputs, size_t step) {
  double bytes = 0;
  for (size_t i = 0; i < inputs.count; i++) {
    tensor_note *note = note_of(notes, tn__flat_int_at(inputs, i));
    if (note->last_use == step) {
      bytes += note->bytes;
      note->bytes = 0;
    }
  }
  return bytes;
}

static double elements(const tn_tflite_file *file, tensor_notes notes, tn_vector tensors,
                       int32_t index) {
  unsigned free_dims = 0;
  if (index < 0) {
    return 0;
  }
  double count = note_of(notes, index)->count;
  return count > 0 ? count
                   : read_shape(file, tn__flat_table_at(tensors, (size_t)index), &free_dims);
}

/* Once the operator's outputs have been noted. */
static double work_of(const tn_tflite_file *file, tensor_notes notes, tn_vector tensors,
                      tn_table op) {
  enum { PER_ELEMENT = 16 }; /* what writing one costs, in multiplications */
  tn_vector inputs = tn__flat_vector(op, OPERATOR_INPUTS, 4);
  tn_vector outputs = tn__flat_vector(op, OPERATOR_OUTPUTS, 4);
  if (outputs.count == 0) {
    return 0;
  }
  int32_t output = tn__flat_int_at(outputs, 0);
  double written = note_of(notes, output)->count;
  double weights =
      inputs.count > 1 ? elements(file, notes, tensors, tn__flat_int_at(inputs, 1)) : 0;
  tn_vector shape = tn__flat_vector(tn__flat_table_at(tensors, (size_t)output), TENSOR_SHAPE, 4);
  double channels = shape.count > 0 ? tn__flat_int_at(shape, shape.count - 1) : 0;
  channels = channels < 1 ? 1 : channels;
  switch (tn__flat_u8(op, OPERATOR_OPTIONS_TYPE)) {
    case OPTIONS_CONV:
    case OPTIONS_DEPTHWISE_CONV:
    case OPTIONS_FULLY_CONNECTED:
      return written * (PER_ELEMENT + weights / channels);
    case OPTIONS_TRANSPOSE_CONV:
      return written * (PER_ELEMENT + weights / channels / stride_factor(op));
    case OPTIONS_BATCH_MATMUL:
      return written * PER_ELEMENT +
             elements(file, notes, tensors, tn__flat_int_at(inputs, 0)) * channels;
    default:
      return written * PER_ELEMENT;
  }
}

static tn_table subgraph_of(tn_flat *flat, const tn_tflite_file *file, size_t signature) {
  tn_table model = tn__flat_open(flat, file->bytes.data, file->bytes.bytes);
  return tn__flat_table_at(tn__flat_vector(model, MODEL_SUBGRAPHS, 4),
                           file->entries[signature].subgraph);
}

/* `inputs` may be NULL. `work` gets that of the first `work_count` operators. */
static tn_status follow(const tn_tflite_file *file, size_t signature, const tn_feed *inputs,
                        uint64_t *bytes, double *work, size_t work_count, tn_error *error) {
  const tn_tflite_entry *entry = &file->entries[signature];
  tn_flat flat;
  tn_table subgraph = subgraph_of(&flat, file, signature);
  tn_vector tensors = tn__flat_vector(subgraph, SUBGRAPH_TENSORS, 4);
  tn_vector operators = tn__flat_vector(subgraph, SUBGRAPH_OPERATORS, 4);
  tensor_notes notes = {tn__alloc(tensors.count + 1, sizeof *notes.all), tensors.count};
  if (!notes.all) {
    return tn__no_memory(error);
  }
  for (size_t i = 0; i < operators.count; i++) {
    note_uses(notes, tn__flat_vector(tn__flat_table_at(operators, i), OPERATOR_INPUTS, 4), i);
  }
  note_uses(notes, tn__flat_vector(subgraph, SUBGRAPH_OUTPUTS, 4), operators.count);

  double alive = 0; /* the engine keeps the inputs throughout, so their notes have no bytes */
  double batch = 1;
  for (size_t i = 0; inputs && i < entry->input_count; i++) {
    const tn_datum *input = inputs[i].value;
    tensor_note *note = note_of(notes, entry->inputs[i].tensor);
    tn_table tensor = tn__flat_table_at(tensors, entry->inputs[i].tensor);
    double declared = read_shape(file, tensor, &note->free_dims);
    note->growth = (double)input->count / (declared < 1 ? 1 : declared);
    note->count = (double)input->count;
    alive += (double)input->bytes;
    if (input->rank > 0 &&
        tn__flat_int_at(tn__flat_vector(tensor, TENSOR_SHAPE_SIGNATURE, 4), 0) < 0) {
      batch = (double)input->shape[0];
    }
  }
  double peak = alive;
  for (size_t i = 0; i < operators.count; i++) {
    tn_table op = tn__flat_table_at(operators, i);
    alive += produce(file, notes, tensors, op, batch);
    if (i < work_count) {
      work[i] = work_of(file, notes, tensors, op);
    }
    peak = alive > peak ? alive : peak;
    alive -= retire(notes, tn__flat_vector(op, OPERATOR_INPUTS, 4), i);
  }
  tn__free(notes.all);
  *bytes = peak < 0x1p62 ? (uint64_t)peak : (uint64_t)1 << 62;
  return TN_OK;
}

tn_status tn__tflite_scratch(const tn_tflite_file *file, size_t signature, const tn_feed *inputs,
                             uint64_t *bytes, tn_error *error) {
  return follow(file, signature, inputs, bytes, NULL, 0, error);
}

/* As floats, if they are stored as halves: those are expanded. */
static double weight_bytes(const tn_tflite_file *file, tn_vector tensors, int32_t index) {
  tn_table tensor = tn__flat_table_at(tensors, (size_t)index);
  tn_dtype dtype = tn__tflite_dtype(tensor);
  return index < 0 ? 0
                   : read_shape(file, tensor, &(unsigned){0}) *
                         (double)tn_dtype_bits(dtype == TN_FLOAT16 ? TN_FLOAT32 : dtype) / 8;
}

static int32_t builtin_of(tn_table model, tn_table op) {
  tn_vector codes = tn__flat_vector(model, MODEL_OPERATOR_CODES, 4);
  return tn__tflite_builtin(tn__flat_table_at(codes, tn__flat_u32(op, OPERATOR_CODE)));
}

/* An operator that expands a constant keeps one copy, and each that multiplies by it another. */
static void add_copies(const tn_tflite_file *file, tn_table model, tn_vector tensors, tn_table op,
                       double *expanded, double *packed) {
  tn_vector inputs = tn__flat_vector(op, OPERATOR_INPUTS, 4);
  switch (builtin_of(model, op)) {
    case OP_DENSIFY:
    case OP_DEQUANTIZE:
      *expanded +=
          weight_bytes(file, tensors, tn__flat_int_at(tn__flat_vector(op, OPERATOR_OUTPUTS, 4), 0));
      break;
    case OP_BATCH_MATMUL:
    case OP_CONV_2D:
    case OP_DEPTHWISE_CONV_2D:
    case OP_FULLY_CONNECTED:
    case OP_TRANSPOSE_CONV:
      *packed += weight_bytes(file, tensors, tn__flat_int_at(inputs, 1));
      break;
    default:
      break;
  }
}

static double size_at(tn_vector tensors, tn_table op, unsigned side, size_t operand, size_t axis) {
  int32_t index = tn__flat_int_at(tn__flat_vector(op, side, 4), operand);
  tn_table tensor = tn__flat_table_at(tensors, (size_t)index);
  return tn__flat_int_at(tn__flat_vector(tensor, TENSOR_SHAPE, 4), axis);
}

/* Neighbours in a depthwise convolution share the columns that they both read. */
static double pointers_for(tn_table model, tn_vector tensors, tn_table op) {
  double pixels =
      size_at(tensors, op, OPERATOR_OUTPUTS, 0, 1) * size_at(tensors, op, OPERATOR_OUTPUTS, 0, 2);
  double rows = size_at(tensors, op, OPERATOR_INPUTS, 1, 1);
  double window = rows * size_at(tensors, op, OPERATOR_INPUTS, 1, 2);
  switch (builtin_of(model, op)) {
    case OP_CONV_2D:
      return window > 1 ? pixels * window : 0;
    case OP_DEPTHWISE_CONV_2D:
      return pixels * rows * tn__flat_u32(tn__flat_table(op, OPERATOR_OPTIONS), OPTIONS_STRIDE_W);
    case OP_RESIZE_BILINEAR:
      return pixels * 5;
    default:
      return 0;
  }
}

void tn__tflite_estimate_build(tn_tflite_file *file) {
  enum { PER_OPERATOR = 8192, PER_TENSOR = 1024 };
  tn_flat flat;
  tn_table model = tn__flat_open(&flat, file->bytes.data, file->bytes.bytes);
  tn_vector subgraphs = tn__flat_vector(model, MODEL_SUBGRAPHS, 4);
  double expanded = 0;
  double packed = 0;
  double pointers = 0;
  for (size_t i = 0; i < subgraphs.count; i++) {
    tn_table subgraph = tn__flat_table_at(subgraphs, i);
    tn_vector tensors = tn__flat_vector(subgraph, SUBGRAPH_TENSORS, 4);
    tn_vector operators = tn__flat_vector(subgraph, SUBGRAPH_OPERATORS, 4);
    file->record_bytes +=
        (uint64_t)operators.count * PER_OPERATOR + (uint64_t)tensors.count * PER_TENSOR;
    for (size_t k = 0; k < operators.count; k++) {
      add_copies(file, model, tensors, tn__flat_table_at(operators, k), &expanded, &packed);
      pointers += pointers_for(model, tensors, tn__flat_table_at(operators, k));
    }
  }
  /* A second operand need not be a constant, or its own. Only a very sparse weight
   * grows more than this. */
  double most = 16 * (double)file->bytes.bytes;
  file->build_bytes =
      file->record_bytes + (uint64_t)(expanded + packed < most ? expanded + packed : most);
  file->table_bytes = (uint64_t)(pointers < 0x1p50 ? pointers : 0x1p50) * sizeof(void *);
  file->packed_bytes = (uint64_t)(packed < most ? packed : most);
}

tn_status tn__tflite_work(const tn_tflite_file *file, size_t signature, const tn_feed *inputs,
                          double **work, size_t *count, tn_error *error) {
  tn_flat flat;
  uint64_t bytes = 0;
  *count = tn__flat_vector(subgraph_of(&flat, file, signature), SUBGRAPH_OPERATORS, 4).count;
  *work = tn__alloc(*count, sizeof **work);
  tn_status status =
      *work ? follow(file, signature, inputs, &bytes, *work, *count, error) : tn__no_memory(error);
  if (status != TN_OK) {
    tn__free(*work);
  }
  return status;
}

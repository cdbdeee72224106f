/* Neither engine can say what a run will need, or be stopped from taking it. The file has every
 * tensor's shape with its free dimensions at 1, so this scales them by how much the inputs grew,
 * follows that through the strides, and adds up the tensors that are alive together. */
#include "engines/tflite/file.h"

typedef struct {
  double growth; /* 0 until the tensor has been written */
  double bytes;
  size_t last_use;
  unsigned free_dims;
} tensor_note;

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

static void note_uses(tensor_note *notes, tn_vector indices, size_t step) {
  for (size_t i = 0; i < indices.count; i++) {
    int32_t index = tn__flat_int_at(indices, i);
    if (index >= 0) {
      notes[index].last_use = step;
    }
  }
}

/* The bytes of an operator's outputs. One that lost free dimensions keeps only the batch. */
static double produce(const tn_tflite_file *file, tensor_note *notes, tn_vector tensors,
                      tn_table op, double batch) {
  tn_vector inputs = tn__flat_vector(op, OPERATOR_INPUTS, 4);
  tensor_note widest = {.growth = 1};
  for (size_t i = 0; i < inputs.count; i++) {
    int32_t index = tn__flat_int_at(inputs, i);
    if (index >= 0 && notes[index].growth > widest.growth) {
      widest = notes[index];
    }
  }
  tn_vector outputs = tn__flat_vector(op, OPERATOR_OUTPUTS, 4);
  double bytes = 0;
  for (size_t i = 0; i < outputs.count; i++) {
    size_t index = (size_t)tn__flat_int_at(outputs, i);
    tn_table tensor = tn__flat_table_at(tensors, index);
    tensor_note *note = &notes[index];
    double count = read_shape(file, tensor, &note->free_dims);
    if (note->free_dims == 0) {
      note->growth = 1;
    } else if (note->free_dims < widest.free_dims) {
      note->growth = batch;
    } else {
      note->growth = widest.growth * (note->free_dims > 1 ? stride_factor(op) : 1);
    }
    note->bytes = count * note->growth * (double)tn_dtype_bits(tn__tflite_dtype(tensor)) / 8;
    bytes += note->bytes;
  }
  return bytes;
}

/* The bytes of the inputs that no later operator reads. */
static double retire(tensor_note *notes, tn_vector inputs, size_t step) {
  double bytes = 0;
  for (size_t i = 0; i < inputs.count; i++) {
    int32_t index = tn__flat_int_at(inputs, i);
    if (index >= 0 && notes[index].last_use == step) {
      bytes += notes[index].bytes;
      notes[index].bytes = 0;
    }
  }
  return bytes;
}

tn_status tn__tflite_scratch(const tn_tflite_file *file, const tn_call *call, uint64_t *bytes,
                             tn_error *error) {
  const tn_tflite_entry *entry = &file->entries[call->signature];
  tn_flat flat;
  tn_table model = tn__flat_open(&flat, file->bytes.data, file->bytes.bytes);
  tn_table subgraph =
      tn__flat_table_at(tn__flat_vector(model, MODEL_SUBGRAPHS, 4), entry->subgraph);
  tn_vector tensors = tn__flat_vector(subgraph, SUBGRAPH_TENSORS, 4);
  tn_vector operators = tn__flat_vector(subgraph, SUBGRAPH_OPERATORS, 4);
  tensor_note *notes = tn__alloc(tensors.count, sizeof *notes);
  if (!notes) {
    return tn__no_memory(error);
  }
  for (size_t i = 0; i < operators.count; i++) {
    note_uses(notes, tn__flat_vector(tn__flat_table_at(operators, i), OPERATOR_INPUTS, 4), i);
  }
  note_uses(notes, tn__flat_vector(subgraph, SUBGRAPH_OUTPUTS, 4), operators.count);

  double alive = 0; /* the engine keeps the inputs throughout, so their notes have no bytes */
  double batch = 1;
  for (size_t i = 0; i < entry->input_count; i++) {
    const tn_datum *input = call->inputs[i].value;
    tensor_note *note = &notes[entry->inputs[i].tensor];
    tn_table tensor = tn__flat_table_at(tensors, entry->inputs[i].tensor);
    double declared = read_shape(file, tensor, &note->free_dims);
    note->growth = (double)input->count / (declared < 1 ? 1 : declared);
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
    peak = alive > peak ? alive : peak;
    alive -= retire(notes, tn__flat_vector(op, OPERATOR_INPUTS, 4), i);
  }
  tn__free(notes);
  *bytes = peak < 0x1p62 ? (uint64_t)peak : (uint64_t)1 << 62;
  return TN_OK;
}

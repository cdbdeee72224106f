/* The copy keeps every table where it was. The floats go at its end, and fields are written over.
 */
#include "engines/tflite_shared/prepared/halves.h"

#include <string.h>

#include "value/minifloat.h"

#define LARGEST_MODEL (128 << 20) /* the copy is up to three times as large */
#define ALIGNMENT 16

typedef struct {
  bool stays;   /* something needs it as it is */
  bool widened; /* already, for another tensor */
} buffer_note;

typedef struct {
  tn_vector codes;
  tn_vector buffers;
  buffer_note *notes;
  tn_widened copy;
  /* Of one subgraph. */
  tn_vector tensors;
  tn_vector operators;
  int32_t *half_of; /* by tensor: the constant that a DEQUANTIZE makes it from, or else itself */
} widening;

static int32_t builtin_of(const widening *w, tn_table op) {
  return tn__tflite_builtin(tn__flat_table_at(w->codes, tn__flat_u32(op, OPERATOR_CODE)));
}

static uint32_t buffer_of(const widening *w, int32_t tensor) {
  return tn__flat_u32(tn__flat_table_at(w->tensors, (size_t)tensor), TENSOR_BUFFER);
}

/* The float16 constant that the operator expands, or -1. */
static int32_t expanded_by(const widening *w, tn_table op) {
  tn_vector inputs = tn__flat_vector(op, OPERATOR_INPUTS, 4);
  tn_vector outputs = tn__flat_vector(op, OPERATOR_OUTPUTS, 4);
  int32_t half = tn__flat_int_at(inputs, 0);
  if (builtin_of(w, op) != OP_DEQUANTIZE || inputs.count != 1 || outputs.count != 1 || half < 0) {
    return -1;
  }
  tn_table input = tn__flat_table_at(w->tensors, (size_t)half);
  tn_table output = tn__flat_table_at(w->tensors, (size_t)tn__flat_int_at(outputs, 0));
  tn_table buffer = tn__flat_table_at(w->buffers, buffer_of(w, half));
  bool plain = tn__tflite_dtype(input) == TN_FLOAT16 && tn__tflite_dtype(output) == TN_FLOAT32 &&
               !tn__flat_table(input, TENSOR_SPARSITY).at &&
               tn__flat_vector(buffer, BUFFER_DATA, 1).count > 0 &&
               tn__flat_scalar(buffer, BUFFER_OFFSET, 8, 0) == 0;
  return plain ? half : -1;
}

static bool enter(widening *w, tn_table subgraph) {
  w->tensors = tn__flat_vector(subgraph, SUBGRAPH_TENSORS, 4);
  w->operators = tn__flat_vector(subgraph, SUBGRAPH_OPERATORS, 4);
  tn__free(w->half_of);
  if (!(w->half_of = tn__alloc(w->tensors.count, sizeof *w->half_of))) {
    return false;
  }
  for (size_t i = 0; i < w->tensors.count; i++) {
    w->half_of[i] = (int32_t)i;
  }
  for (size_t i = 0; i < w->operators.count; i++) {
    tn_table op = tn__flat_table_at(w->operators, i);
    int32_t half = expanded_by(w, op);
    if (half >= 0) {
      w->half_of[tn__flat_int_at(tn__flat_vector(op, OPERATOR_OUTPUTS, 4), 0)] = half;
    }
  }
  return true;
}

/* Those from `packed_from` on may be widened. */
static void note_uses(widening *w, tn_vector indices, size_t packed_from) {
  for (size_t i = 0; i < indices.count; i++) {
    int32_t tensor = tn__flat_int_at(indices, i);
    if (tensor >= 0 && (i < packed_from || w->half_of[tensor] == tensor)) {
      w->notes[buffer_of(w, w->half_of[tensor])].stays = true;
    }
  }
}

static void note_subgraph(widening *w, tn_table subgraph) {
  note_uses(w, tn__flat_vector(subgraph, SUBGRAPH_INPUTS, 4), SIZE_MAX);
  note_uses(w, tn__flat_vector(subgraph, SUBGRAPH_OUTPUTS, 4), SIZE_MAX);
  for (size_t i = 0; i < w->operators.count; i++) {
    tn_table op = tn__flat_table_at(w->operators, i);
    bool packs = tn__tflite_is_product(builtin_of(w, op));
    if (expanded_by(w, op) < 0) {
      note_uses(w, tn__flat_vector(op, OPERATOR_INPUTS, 4), packs ? 1 : SIZE_MAX);
    }
  }
}

static void store(widening *w, size_t at, size_t word) {
  memcpy(w->copy.data + at, &(uint32_t){(uint32_t)word}, 4);
}

static float widen(uint16_t half) {
  uint32_t exponent = half >> 10 & 31;
  if (exponent == 0 || exponent == 31) {
    return (float)tn__minifloat_value(TN_FLOAT16, half);
  }
  uint32_t bits =
      (uint32_t)(half & 0x8000) << 16 | (((uint32_t)(half & 0x7fff) << 13) + (112 << 23));
  float value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

/* False if there is no room, as where a file's buffers overlap. */
static bool widen_buffer(widening *w, uint32_t index) {
  tn_table buffer = tn__flat_table_at(w->buffers, index);
  tn_vector halves = tn__flat_vector(buffer, BUFFER_DATA, 1);
  size_t start = (w->copy.bytes + 4 + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
  if (start + 2 * halves.count + TN_PADDING > w->copy.mapped) {
    return false;
  }
  for (size_t i = 0; i < halves.count / 2; i++) {
    uint16_t half;
    memcpy(&half, halves.flat->data + halves.at + 2 * i, sizeof half);
    memcpy(w->copy.data + start + 4 * i, &(float){widen(half)}, 4);
  }
  size_t field = tn__flat_field(buffer, BUFFER_DATA);
  store(w, start - 4, 2 * halves.count);
  store(w, field, start - 4 - field);
  w->copy.bytes = start + 2 * halves.count;
  return w->notes[index].widened = true;
}

static bool rewrite_subgraph(widening *w) {
  size_t kept = 0;
  for (size_t i = 0; i < w->operators.count; i++) {
    tn_table op = tn__flat_table_at(w->operators, i);
    int32_t half = expanded_by(w, op);
    if (half >= 0 && !w->notes[buffer_of(w, half)].stays) {
      if (!w->notes[buffer_of(w, half)].widened && !widen_buffer(w, buffer_of(w, half))) {
        return false;
      }
      tn_table tensor = tn__flat_table_at(w->tensors, (size_t)half);
      w->copy.data[tn__flat_field(tensor, TENSOR_TYPE)] = TENSOR_TYPE_FLOAT32;
      continue;
    }
    tn_vector inputs = tn__flat_vector(op, OPERATOR_INPUTS, 4);
    for (size_t k = 0; k < inputs.count; k++) {
      int32_t tensor = tn__flat_int_at(inputs, k);
      if (tensor >= 0 && !w->notes[buffer_of(w, w->half_of[tensor])].stays) {
        store(w, inputs.at + 4 * k, (size_t)w->half_of[tensor]);
      }
    }
    size_t slot = w->operators.at + 4 * kept++;
    store(w, slot, op.at - slot);
  }
  if (w->operators.at) {
    store(w, w->operators.at - 4, kept);
  }
  return true;
}

tn_widened tn__tflite_widen_halves(const tn_tflite_file *file) {
  size_t bytes = file->bytes.bytes;
  if (bytes > LARGEST_MODEL) {
    return (tn_widened){0};
  }
  tn_flat flat;
  tn_table model = tn__flat_open(&flat, file->bytes.data, bytes);
  tn_vector subgraphs = tn__flat_vector(model, MODEL_SUBGRAPHS, 4);
  tn_vector metadata = tn__flat_vector(model, MODEL_METADATA, 4);
  widening w = {.codes = tn__flat_vector(model, MODEL_OPERATOR_CODES, 4),
                .buffers = tn__flat_vector(model, MODEL_BUFFERS, 4)};
  w.copy = (tn_widened){.bytes = bytes,
                        .mapped = 3 * bytes + w.buffers.count * 2 * ALIGNMENT + TN_PADDING};
  bool sound = (w.notes = tn__alloc(w.buffers.count + 1, sizeof *w.notes)) &&
               (w.copy.data = tn__pages_map(w.copy.mapped));
  for (size_t i = 0; sound && i < metadata.count; i++) {
    w.notes[tn__flat_u32(tn__flat_table_at(metadata, i), METADATA_BUFFER)].stays = true;
  }
  for (size_t i = 0; sound && i < subgraphs.count; i++) {
    if ((sound = enter(&w, tn__flat_table_at(subgraphs, i)))) {
      note_subgraph(&w, tn__flat_table_at(subgraphs, i));
    }
  }
  if (sound) {
    memcpy(w.copy.data, file->bytes.data, bytes);
  }
  for (size_t i = 0; sound && i < subgraphs.count; i++) {
    sound = enter(&w, tn__flat_table_at(subgraphs, i)) && rewrite_subgraph(&w);
  }
  tn__free(w.half_of);
  tn__free(w.notes);
  if (sound && !flat.damage && w.copy.bytes > bytes) {
    return w.copy;
  }
  tn__pages_unmap(w.copy.data, w.copy.mapped);
  return (tn_widened){0};
}

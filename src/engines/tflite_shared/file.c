/* From a verified flatbuffer to a description. Names come from the file, and never from the
 * engine, so that they are the same on every version of either library. */
#include "engines/tflite_shared/file.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  tn_flat *flat;
  tn_tflite_file *file;
  tn_description *description;
  tn_vector subgraphs;
  tn_error *error;
} reader;

static void *allocate(tn_flat *flat, tn_arena *arena, size_t count, size_t each) {
  return tn__flat_spend(flat, (uint64_t)count * each / 8) ? tn__arena_alloc(arena, count, each)
                                                          : NULL;
}

static void describe_quantization(const reader *r, tn_table quantization, tn_spec *spec) {
  tn_vector scales = tn__flat_vector(quantization, QUANTIZATION_SCALES, 4);
  tn_vector zeros = tn__flat_vector(quantization, QUANTIZATION_ZERO_POINTS, 8);
  if (scales.count == 0) {
    return;
  }
  float *our_scales = allocate(r->flat, &r->description->arena, scales.count, sizeof(float));
  int64_t *our_zeros = allocate(r->flat, &r->description->arena, scales.count, sizeof(int64_t));
  if (!our_scales || !our_zeros) {
    return;
  }
  for (size_t i = 0; i < scales.count; i++) {
    int32_t bits = tn__flat_int_at(scales, i);
    memcpy(&our_scales[i], &bits, sizeof bits);
    our_zeros[i] = (int64_t)tn__flat_element(zeros, zeros.count == 1 ? 0 : i, 8);
  }
  spec->scale_count = scales.count;
  spec->scales = our_scales;
  spec->zero_points = our_zeros;
  spec->quantized_dimension = (int32_t)tn__flat_u32(quantization, QUANTIZATION_DIMENSION);
}

/* Returns whether a dimension is free. */
static bool describe_shape(const reader *r, tn_table tensor, bool says_rank, tn_spec *spec) {
  tn_vector dims = tn__flat_vector(tensor, TENSOR_SHAPE_SIGNATURE, 4);
  if (dims.count == 0) {
    dims = tn__flat_vector(tensor, TENSOR_SHAPE, 4);
  }
  if (dims.count == 0 && says_rank && !tn__flat_u8(tensor, TENSOR_HAS_RANK)) {
    spec->rank = -1;
    return true;
  }
  int64_t *shape = allocate(r->flat, &r->description->arena, dims.count, sizeof *shape);
  bool is_free = false;
  for (size_t i = 0; shape && i < dims.count; i++) {
    shape[i] = tn__flat_int_at(dims, i);
    is_free |= shape[i] < 0;
  }
  spec->rank = (int32_t)dims.count;
  spec->shape = shape;
  return is_free;
}

/* Older converters write a scalar and an unknown rank alike. */
static bool tells_ranks(tn_vector tensors) {
  for (size_t i = 0; i < tensors.count && !tensors.flat->damage; i++) {
    if (tn__flat_u8(tn__flat_table_at(tensors, i), TENSOR_HAS_RANK)) {
      return true;
    }
  }
  return false;
}

static tn_status describe_ports(const reader *r, tn_tflite_entry *entry, bool output,
                                tn_spec **specs) {
  tn_arena *arena = &r->description->arena;
  tn_vector tensors =
      tn__flat_vector(tn__flat_table_at(r->subgraphs, entry->subgraph), SUBGRAPH_TENSORS, 4);
  tn_tflite_port *ports = output ? entry->outputs : entry->inputs;
  size_t count = output ? entry->output_count : entry->input_count;
  bool says_rank = output || tells_ranks(tensors);
  *specs = allocate(r->flat, arena, count, sizeof **specs);
  for (size_t i = 0; *specs && i < count && !r->flat->damage; i++) {
    tn_table tensor = tn__flat_table_at(tensors, ports[i].tensor);
    const char *tensor_name = tn__flat_string(tensor, TENSOR_NAME);
    if (!tensor_name || !*tensor_name) {
      char made[32];
      snprintf(made, sizeof made, "%s_%zu", output ? "output" : "input", i);
      tensor_name = tn__arena_string(&r->file->arena, made);
    }
    ports[i].name = ports[i].name ? ports[i].name : tensor_name;
    ports[i].dtype = tn__tflite_dtype(tensor);
    if (ports[i].dtype == TN_DTYPE_UNKNOWN) {
      return tn__fail(r->error, TN_UNSUPPORTED,
                      "The model's %s '%s' has TFLite's type %u, which is not a plain tensor.",
                      output ? "output" : "input", ports[i].name, tn__flat_u8(tensor, TENSOR_TYPE));
    }
    tn_spec *spec = &(*specs)[i];
    spec->name = tn__arena_string(arena, ports[i].name);
    spec->tensor_name = tn__arena_string(arena, tensor_name);
    spec->dtype = ports[i].dtype;
    entry->resizable |= describe_shape(r, tensor, says_rank, spec) && !output;
    describe_quantization(r, tn__flat_table(tensor, TENSOR_QUANTIZATION), spec);
  }
  return TN_OK;
}

static int by_slot(const void *a, const void *b) {
  const tn_tflite_port *left = a;
  const tn_tflite_port *right = b;
  if (left->slot != right->slot) {
    return left->slot < right->slot ? -1 : 1;
  }
  return strcmp(left->name, right->name);
}

/* In the subgraph's order. NULL if one of `keys` is in no slot. With no keys, every slot. */
static tn_tflite_port *find_ports(const reader *r, tn_vector slots, const tn_vector *keys) {
  size_t count = keys ? keys->count : slots.count;
  tn_tflite_port *ports = allocate(r->flat, &r->file->arena, count, sizeof *ports);
  for (size_t i = 0; ports && i < count; i++) {
    if (!keys) {
      ports[i] =
          (tn_tflite_port){.tensor = (uint32_t)tn__flat_int_at(slots, i), .slot = (uint32_t)i};
      continue;
    }
    tn_table key = tn__flat_table_at(*keys, i);
    tn_tflite_port *port = &ports[i];
    port->name = tn__flat_string(key, TENSOR_MAP_NAME);
    port->tensor = tn__flat_u32(key, TENSOR_MAP_TENSOR);
    while (port->slot < slots.count &&
           (uint32_t)tn__flat_int_at(slots, port->slot) != port->tensor) {
      port->slot++;
    }
    if (!tn__flat_spend(r->flat, port->slot / 4) || port->slot == slots.count) {
      return NULL;
    }
  }
  if (ports && keys) {
    qsort(ports, count, sizeof *ports, by_slot);
  }
  return ports;
}

static bool covers_slots(const reader *r, const tn_tflite_entry *entry) {
  bool covered = tn__flat_spend(r->flat, (uint64_t)entry->slot_count * entry->output_count / 16);
  for (size_t slot = 0; covered && slot < entry->slot_count; slot++) {
    covered = false;
    for (size_t i = 0; !covered && i < entry->output_count; i++) {
      covered = entry->outputs[i].tensor == entry->slots[slot].tensor;
    }
  }
  return covered;
}

static bool names_differ(const reader *r, const tn_tflite_port *ports, size_t count) {
  bool differ = tn__flat_spend(r->flat, (uint64_t)count * count / 16);
  for (size_t i = 0; differ && i < count; i++) {
    for (size_t j = 0; differ && j < i; j++) {
      differ = ports[i].tensor == ports[j].tensor || strcmp(ports[i].name, ports[j].name) != 0;
    }
  }
  return differ;
}

/* An absent `signature` means the first subgraph as it stands. One that does not fit its subgraph,
 * as after some converters' quantization, is passed over. */
static tn_status add_entry(const reader *r, tn_table signature, uint32_t index) {
  bool keyed = signature.at != 0;
  tn_tflite_entry entry = {.key = keyed ? tn__flat_string(signature, SIGNATURE_KEY) : "",
                           .index = index,
                           .subgraph = tn__flat_u32(signature, SIGNATURE_SUBGRAPH)};
  tn_table subgraph = tn__flat_table_at(r->subgraphs, entry.subgraph);
  tn_vector input_slots = tn__flat_vector(subgraph, SUBGRAPH_INPUTS, 4);
  tn_vector output_slots = tn__flat_vector(subgraph, SUBGRAPH_OUTPUTS, 4);
  tn_vector input_keys = tn__flat_vector(signature, SIGNATURE_INPUTS, 4);
  tn_vector output_keys = tn__flat_vector(signature, SIGNATURE_OUTPUTS, 4);
  entry.inputs = find_ports(r, input_slots, keyed ? &input_keys : NULL);
  entry.input_count = keyed ? input_keys.count : input_slots.count;
  /* Some tools leave a signature's outputs out. The first subgraph's can be reached without. */
  bool outputs_keyed = keyed && (output_keys.count > 0 || entry.subgraph != 0);
  entry.outputs = find_ports(r, output_slots, outputs_keyed ? &output_keys : NULL);
  entry.output_count = outputs_keyed ? output_keys.count : output_slots.count;
  entry.slots = find_ports(r, output_slots, NULL);
  entry.slot_count = output_slots.count;
  bool fits = entry.key && entry.inputs && entry.outputs && entry.slots &&
              entry.input_count == input_slots.count;
  for (size_t i = 0; fits && i < entry.input_count; i++) {
    fits = entry.inputs[i].slot == i;
  }
  if (!fits) {
    return TN_OK;
  }
  entry.found_by_name =
      keyed ? covers_slots(r, &entry) && (outputs_keyed || entry.slot_count == 0) : index == 0;
  tn_raw_signature described = {.key = tn__arena_string(&r->description->arena, entry.key),
                                .input_count = entry.input_count,
                                .output_count = entry.output_count,
                                .keyed = keyed};
  TN_TRY(describe_ports(r, &entry, false, &described.inputs));
  TN_TRY(describe_ports(r, &entry, true, &described.outputs));
  entry.found_by_name &= keyed || (names_differ(r, entry.inputs, entry.input_count) &&
                                   names_differ(r, entry.outputs, entry.output_count));
  r->file->entries[r->file->entry_count++] = entry;
  r->description->signatures[r->description->signature_count++] = described;
  return TN_OK;
}

static tn_status describe_signatures(const reader *r, tn_vector signatures) {
  size_t most = signatures.count + 1;
  r->file->entries = allocate(r->flat, &r->file->arena, most, sizeof(tn_tflite_entry));
  r->description->signatures =
      allocate(r->flat, &r->description->arena, most, sizeof(tn_raw_signature));
  if (!r->file->entries || !r->description->signatures) {
    return TN_OK;
  }
  for (size_t i = 0; i < signatures.count && !r->flat->damage; i++) {
    TN_TRY(add_entry(r, tn__flat_table_at(signatures, i), (uint32_t)i));
  }
  return r->file->entry_count ? TN_OK
                              : add_entry(r, (tn_table){r->flat, 0}, (uint32_t)signatures.count);
}

static void add_metadata(const reader *r, const char *key, tn_string value, bool custom) {
  tn_description *description = r->description;
  if (key && tn__flat_spend(r->flat, value.length)) {
    value.data = tn__arena_text(&description->arena, value.data, value.length);
    description->metadata[description->metadata_count++] =
        (tn_metadata){tn__arena_string(&description->arena, key), value, custom};
  }
}

static void describe_metadata(const reader *r, tn_table model) {
  tn_vector entries = tn__flat_vector(model, MODEL_METADATA, 4);
  tn_vector buffers = tn__flat_vector(model, MODEL_BUFFERS, 4);
  r->description->metadata =
      allocate(r->flat, &r->description->arena, entries.count + 1, sizeof(tn_metadata));
  if (!r->description->metadata) {
    return;
  }
  const char *about = tn__flat_string(model, MODEL_DESCRIPTION);
  if (about) {
    add_metadata(r, "description", (tn_string){about, strlen(about)}, false);
  }
  for (size_t i = 0; i < entries.count; i++) {
    tn_table entry = tn__flat_table_at(entries, i);
    tn_table buffer = tn__flat_table_at(buffers, tn__flat_u32(entry, METADATA_BUFFER));
    add_metadata(r, tn__flat_string(entry, METADATA_NAME), tn__tflite_buffer(buffer), true);
  }
}

tn_status tn__tflite_read(tn_bytes bytes, tn_tflite_file *file, tn_description *description,
                          tn_error *error) {
  *file = (tn_tflite_file){.bytes = bytes};
  tn_flat flat;
  tn_table model = tn__flat_open(&flat, bytes.data, bytes.bytes);
  TN_TRY(tn__tflite_verify(model, file, error));
  reader r = {&flat, file, description, tn__flat_vector(model, MODEL_SUBGRAPHS, 4), error};
  TN_TRY(describe_signatures(&r, tn__flat_vector(model, MODEL_SIGNATURES, 4)));
  describe_metadata(&r, model);
  if (flat.damage) {
    return tn__fail(error, TN_BAD_MODEL,
                    "This .tflite model is damaged: %s. Download or convert it again.",
                    flat.damage);
  }
  if (file->arena.failed || description->arena.failed) {
    return tn__no_memory(error);
  }
  description->stateful = file->stateful;
  description->drifts = file->draws;
  return TN_OK;
}

tn_status tn__tflite_check_operators(tn_tflite_file *file, tn_operator_check check,
                                     tn_error *error) {
  tn_flat flat;
  tn_table model = tn__flat_open(&flat, file->bytes.data, file->bytes.bytes);
  tn_vector codes = tn__flat_vector(model, MODEL_OPERATOR_CODES, 4);
  tn_vector subgraphs = tn__flat_vector(model, MODEL_SUBGRAPHS, 4);
  for (size_t i = 0; i < subgraphs.count; i++) {
    tn_table subgraph = tn__flat_table_at(subgraphs, i);
    tn_vector tensors = tn__flat_vector(subgraph, SUBGRAPH_TENSORS, 4);
    tn_vector operators = tn__flat_vector(subgraph, SUBGRAPH_OPERATORS, 4);
    for (size_t k = 0; k < operators.count; k++) {
      tn_table op = tn__flat_table_at(operators, k);
      int32_t builtin =
          tn__tflite_builtin(tn__flat_table_at(codes, tn__flat_u32(op, OPERATOR_CODE)));
      TN_TRY(check(file, builtin, op, tensors, error));
    }
  }
  return TN_OK;
}

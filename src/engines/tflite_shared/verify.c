/* Older loaders follow a file's offsets and indices unchecked, and newer ones print what they find
 * wrong. This checks the structure; it cannot vouch for what a kernel does with sound weights. */
#include <string.h>

#include "engines/tflite_shared/file.h"

#define MAX_CALL_DEPTH 64

typedef struct {
  bool visiting;
  bool done;
  bool called;
  bool writes;    /* a run of it, or of what it calls, can write state */
  uint8_t height; /* of the calls below it */
} subgraph_note;

typedef struct {
  tn_flat *flat;
  tn_vector codes;
  tn_vector subgraphs;
  tn_vector buffers;
  subgraph_note *notes;
  unsigned depth;
  bool out_of_memory;
  bool has_variable;
  bool draws;
  bool may_transpose;
  bool tells_ranks; /* older converters write a scalar and an unknown rank alike */
  bool resizes_variable;
  bool has_external_weights;
  const char *rare_feature;
  uint64_t largest_tensor;
} verifier;

static void check_tables(tn_vector tables, const char *layout) {
  for (size_t i = 0; i < tables.count && !tables.flat->damage; i++) {
    tn__flat_check(tn__flat_table_at(tables, i), layout);
  }
}

/* A count, then one more offset than that, then the text. */
static void check_strings(tn_flat *flat, tn_string packed, uint64_t count) {
  tn_vector words = {flat, (size_t)((const uint8_t *)packed.data - flat->data), packed.length / 4};
  bool sound = count + 2 <= words.count && tn__flat_element(words, 0, 4) == count &&
               tn__flat_spend(flat, count);
  uint64_t least = 4 * (count + 2);
  for (size_t i = 1; sound && i < count + 2; i++) {
    uint64_t offset = tn__flat_element(words, i, 4);
    sound = offset >= least && offset <= packed.length;
    least = offset;
  }
  tn__flat_expect(flat, sound, "a constant's strings are out of place");
}

static void check_sparsity(tn_table sparsity) {
  static const char *const index_layouts[] = {"", "i", "h", "b"};
  tn__flat_check(sparsity, "ii");
  tn_vector dimensions = tn__flat_vector(sparsity, SPARSITY_DIMENSIONS, 4);
  for (size_t i = 0; i < dimensions.count && !sparsity.flat->damage; i++) {
    tn_table dimension = tn__flat_table_at(dimensions, i);
    tn__flat_check(dimension, "14");
    for (unsigned field = DIMENSION_SEGMENTS_TYPE; field <= DIMENSION_INDICES_TYPE; field += 2) {
      uint8_t type = tn__flat_u8(dimension, field);
      tn_table values = tn__flat_table(dimension, field + 1);
      bool sound =
          type == 0 || (type < TN_COUNT(index_layouts) && tn__flat_vector(values, 0, 1).at != 0);
      if (tn__flat_expect(sparsity.flat, sound, "a sparse tensor has no indices")) {
        tn__flat_check(values, index_layouts[type]);
      }
    }
  }
}

static void check_quantization(tn_table quantization) {
  static const char *const detail_layouts[] = {"", "b", "444", "444i"};
  tn__flat_check(quantization, "iiil1t4");
  uint8_t type = tn__flat_u8(quantization, QUANTIZATION_DETAILS_TYPE);
  tn__flat_check(tn__flat_table(quantization, QUANTIZATION_DETAILS),
                 type < TN_COUNT(detail_layouts) ? detail_layouts[type] : "");
}

static tn_string constant_of(const verifier *v, tn_table tensor) {
  uint32_t buffer = tn__flat_u32(tensor, TENSOR_BUFFER);
  tn__flat_expect(v->flat, buffer == 0 || buffer < v->buffers.count, "a tensor has no buffer");
  return tn__tflite_buffer(tn__flat_table_at(v->buffers, buffer));
}

static void check_tensor(verifier *v, tn_table tensor) {
  tn_flat *flat = v->flat;
  tn__flat_check(tensor, "i14st1ti1i4");
  check_quantization(tn__flat_table(tensor, TENSOR_QUANTIZATION));
  check_sparsity(tn__flat_table(tensor, TENSOR_SPARSITY));
  check_tables(tn__flat_vector(tensor, TENSOR_VARIANTS, 4), "i11");
  v->has_variable |= tn__flat_u8(tensor, TENSOR_IS_VARIABLE) != 0;
  v->tells_ranks |= tn__flat_u8(tensor, TENSOR_HAS_RANK) != 0;
  v->has_external_weights |= tn__flat_u32(tensor, TENSOR_EXTERNAL_BUFFER) != 0;

  tn_vector shape = tn__flat_vector(tensor, TENSOR_SHAPE, 4);
  tn_vector signature = tn__flat_vector(tensor, TENSOR_SHAPE_SIGNATURE, 4);
  bool sound =
      shape.count <= TN_MAX_RANK && (signature.count == 0 || signature.count == shape.count);
  uint64_t count = 1;
  for (size_t i = 0; sound && i < shape.count; i++) {
    int32_t size = tn__flat_int_at(shape, i);
    count *= (uint32_t)size;
    sound = size >= 0 && count <= UINT32_MAX && tn__flat_int_at(signature, i) >= -1;
  }
  tn__flat_expect(flat, sound, "a tensor's shape is impossible");

  if (shape.count > 8) {
    v->rare_feature = "tensors of more than 8 dimensions";
  } else if (tn__flat_vector(tensor, TENSOR_VARIANTS, 4).count > 0) {
    v->rare_feature = "variant tensors";
  } else if (tn__tflite_dtype(tensor) == TN_COMPLEX128) {
    v->rare_feature = "complex128 tensors";
  }

  tn_string constant = constant_of(v, tensor);
  tn_dtype dtype = tn__tflite_dtype(tensor);
  uint64_t bytes = (count * tn_dtype_bits(dtype) + 7) / 8;
  if (constant.length == 0 && bytes > v->largest_tensor) {
    v->largest_tensor = bytes;
  }
  if (constant.length == 0 || tn__flat_table(tensor, TENSOR_SPARSITY).at) {
    return;
  }
  if (dtype == TN_STRING) {
    check_strings(flat, constant, count);
  } else {
    tn__flat_expect(flat, constant.length >= bytes,
                    "a constant has fewer bytes than its shape needs");
  }
}

typedef enum { READS, MAY_READ, WRITES } tensor_use;

static void check_indices(const verifier *v, tn_vector indices, tn_vector tensors, tensor_use use) {
  for (size_t i = 0; i < indices.count && tn__flat_spend(v->flat, 1); i++) {
    int32_t index = tn__flat_int_at(indices, i);
    bool sound = index >= 0 ? (size_t)index < tensors.count : index == -1 && use == MAY_READ;
    if (tn__flat_expect(v->flat, sound, "it uses a tensor that it does not have") &&
        use == WRITES) {
      tn_table tensor = tn__flat_table_at(tensors, (size_t)index);
      tn__flat_expect(v->flat, constant_of(v, tensor).length == 0, "it writes to a constant");
    }
  }
}

static const subgraph_note *check_subgraph(verifier *v, uint32_t index);

/* What runs only once, to set the model up, does not make it stateful. */
static void check_call(verifier *v, subgraph_note *caller, uint32_t index, bool once) {
  const subgraph_note *called = check_subgraph(v, index);
  if (called) {
    v->notes[index].called = true;
    caller->writes |= called->writes && !once;
    caller->height = called->height < caller->height ? caller->height : called->height + 1;
    tn__flat_expect(v->flat, caller->height < MAX_CALL_DEPTH, "its subgraphs nest too deeply");
  }
}

static void check_options(verifier *v, subgraph_note *caller, tn_table options, const char *layout,
                          bool once) {
  tn__flat_check(options, layout);
  for (unsigned field = 0; layout[field]; field++) {
    if (layout[field] == 'g') {
      check_call(v, caller, tn__flat_u32(options, field), once);
    } else if (layout[field] == 'G') {
      tn_vector branches = tn__flat_vector(options, field, 4);
      for (size_t i = 0; i < branches.count && tn__flat_spend(v->flat, 1); i++) {
        check_call(v, caller, (uint32_t)tn__flat_int_at(branches, i), once);
      }
    }
  }
}

/* Kernels and delegates read an operator's first input and output without asking. */
static bool has_operands(tn_table op, int32_t builtin) {
  if (builtin == OP_CUSTOM || builtin == OP_IF || builtin == OP_WHILE || builtin == OP_CALL_ONCE ||
      builtin >= OP_FIRST_STABLEHLO) {
    return true;
  }
  tn_vector inputs = tn__flat_vector(op, OPERATOR_INPUTS, 4);
  bool reads = inputs.count > 0 && tn__flat_int_at(inputs, 0) >= 0;
  bool writes = tn__flat_vector(op, OPERATOR_OUTPUTS, 4).count > 0;
  if (builtin == OP_ASSIGN_VARIABLE || builtin == OP_HASHTABLE_IMPORT) {
    return reads && inputs.count > 1;
  }
  return writes && (reads || builtin == OP_VAR_HANDLE || builtin == OP_HASHTABLE);
}

static bool has_free_size(const verifier *v, tn_table tensor) {
  tn_vector signature = tn__flat_vector(tensor, TENSOR_SHAPE_SIGNATURE, 4);
  for (size_t i = 0; i < signature.count; i++) {
    if (tn__flat_int_at(signature, i) < 0) {
      return true;
    }
  }
  return v->tells_ranks && !tn__flat_u8(tensor, TENSOR_HAS_RANK) &&
         tn__flat_vector(tensor, TENSOR_SHAPE, 4).count == 0;
}

/* LiteRT crashes as it tries to report this. */
static void check_split(tn_table op) {
  uint32_t stated = tn__flat_u32(tn__flat_table(op, OPERATOR_OPTIONS), SPLIT_COUNT);
  tn__flat_expect(op.flat,
                  tn__flat_u8(op, OPERATOR_OPTIONS_TYPE) == OPTIONS_SPLIT &&
                      stated == tn__flat_vector(op, OPERATOR_OUTPUTS, 4).count,
                  "a split miscounts its outputs");
}

static void check_operator(verifier *v, subgraph_note *note, tn_table op, tn_vector tensors) {
  tn_flat *flat = v->flat;
  tn__flat_check(op, "4ii1tb1bi881t4");
  check_indices(v, tn__flat_vector(op, OPERATOR_INPUTS, 4), tensors, MAY_READ);
  check_indices(v, tn__flat_vector(op, OPERATOR_OUTPUTS, 4), tensors, WRITES);
  tn_vector intermediates = tn__flat_vector(op, OPERATOR_INTERMEDIATES, 4);
  check_indices(v, intermediates, tensors, READS);
  if (intermediates.count > 0) {
    v->rare_feature = "operators with intermediate tensors";
  }

  uint64_t at = tn__flat_scalar(op, OPERATOR_LARGE_OPTIONS_OFFSET, 8, 0);
  uint64_t bytes = tn__flat_scalar(op, OPERATOR_LARGE_OPTIONS_SIZE, 8, 0);
  tn__flat_expect(flat, at <= 1 || (at <= flat->bytes && bytes <= flat->bytes - at),
                  "an operator's options lie past its end");

  uint32_t code = tn__flat_u32(op, OPERATOR_CODE);
  tn__flat_expect(flat, code < v->codes.count, "an operator has no code");
  int32_t builtin = tn__tflite_builtin(tn__flat_table_at(v->codes, code));
  tn__flat_expect(flat, has_operands(op, builtin), "an operator has no input or no output");
  if (builtin == OP_SPLIT) {
    check_split(op);
  }
  note->writes |= builtin == OP_ASSIGN_VARIABLE || builtin == OP_HASHTABLE_IMPORT;
  v->draws |= builtin == OP_RANDOM_STANDARD_NORMAL || builtin == OP_RANDOM_UNIFORM ||
              builtin == OP_MULTINOMIAL;
  v->may_transpose |= builtin == OP_TRANSPOSE_CONV || builtin == OP_CUSTOM;
  if (builtin == OP_ASSIGN_VARIABLE && !flat->damage) {
    int32_t value = tn__flat_int_at(tn__flat_vector(op, OPERATOR_INPUTS, 4), 1);
    v->resizes_variable |=
        value >= 0 && has_free_size(v, tn__flat_table_at(tensors, (size_t)value));
  }

  uint8_t type = tn__flat_u8(op, OPERATOR_OPTIONS_TYPE);
  tn__flat_expect(flat,
                  (builtin != OP_IF || type == OPTIONS_IF) &&
                      (builtin != OP_WHILE || type == OPTIONS_WHILE) &&
                      (builtin != OP_CALL_ONCE || type == OPTIONS_CALL_ONCE),
                  "an operator does not say which subgraph it calls");
  check_options(v, note, tn__flat_table(op, OPERATOR_OPTIONS), tn__tflite_options_layout(type),
                builtin == OP_CALL_ONCE);
  check_options(v, note, tn__flat_table(op, OPERATOR_OPTIONS2),
                tn__tflite_options2_layout(tn__flat_u8(op, OPERATOR_OPTIONS2_TYPE)), false);
}

/* Backwards, so that what is marked is written by this operator or a later one. */
static void check_order(verifier *v, tn_vector operators, tn_vector tensors) {
  bool *written_later =
      tn__flat_spend(v->flat, tensors.count) ? tn__alloc(tensors.count, sizeof(bool)) : NULL;
  v->out_of_memory |= !written_later && !v->flat->damage;
  for (size_t i = operators.count; written_later && i-- > 0 && !v->flat->damage;) {
    tn_table op = tn__flat_table_at(operators, i);
    tn_vector outputs = tn__flat_vector(op, OPERATOR_OUTPUTS, 4);
    for (size_t k = 0; k < outputs.count; k++) {
      size_t index = (size_t)tn__flat_int_at(outputs, k);
      written_later[index] = !tn__flat_u8(tn__flat_table_at(tensors, index), TENSOR_IS_VARIABLE);
    }
    tn_vector inputs = tn__flat_vector(op, OPERATOR_INPUTS, 4);
    for (size_t k = 0; k < inputs.count; k++) {
      int32_t index = tn__flat_int_at(inputs, k);
      tn__flat_expect(v->flat, index < 0 || !written_later[index],
                      "a tensor is read before it is written");
    }
  }
  tn__free(written_later);
}

/* NULL if the file is damaged. */
static const subgraph_note *check_subgraph(verifier *v, uint32_t index) {
  tn_flat *flat = v->flat;
  if (!tn__flat_expect(flat, index < v->subgraphs.count, "it uses a subgraph that it lacks") ||
      !tn__flat_expect(flat, !v->notes[index].visiting, "a subgraph calls itself") ||
      !tn__flat_expect(flat, v->depth < MAX_CALL_DEPTH, "its subgraphs nest too deeply")) {
    return NULL;
  }
  subgraph_note *note = &v->notes[index];
  if (note->done) {
    return note;
  }
  tn_table subgraph = tn__flat_table_at(v->subgraphs, index);
  tn__flat_check(subgraph, "iiiis4");
  tn_vector tensors = tn__flat_vector(subgraph, SUBGRAPH_TENSORS, 4);
  tn__flat_expect(flat, tensors.at != 0, "a subgraph has no tensors");
  for (size_t i = 0; i < tensors.count && !flat->damage; i++) {
    check_tensor(v, tn__flat_table_at(tensors, i));
  }
  check_indices(v, tn__flat_vector(subgraph, SUBGRAPH_INPUTS, 4), tensors, WRITES);
  check_indices(v, tn__flat_vector(subgraph, SUBGRAPH_OUTPUTS, 4), tensors, READS);

  note->visiting = true;
  v->depth++;
  tn_vector operators = tn__flat_vector(subgraph, SUBGRAPH_OPERATORS, 4);
  for (size_t i = 0; i < operators.count && !flat->damage; i++) {
    check_operator(v, note, tn__flat_table_at(operators, i), tensors);
  }
  check_order(v, operators, tensors);
  v->depth--;
  note->visiting = false;
  note->done = true;
  return flat->damage ? NULL : note;
}

/* Returns its subgraph's note, or NULL. */
static const subgraph_note *check_signature(verifier *v, tn_table signature) {
  uint32_t index = tn__flat_u32(signature, SIGNATURE_SUBGRAPH);
  const subgraph_note *note = check_subgraph(v, index);
  size_t tensors =
      tn__flat_vector(tn__flat_table_at(v->subgraphs, index), SUBGRAPH_TENSORS, 4).count;
  tn__flat_expect(v->flat, tn__flat_string(signature, SIGNATURE_KEY), "a signature has no key");
  for (unsigned side = SIGNATURE_INPUTS; side <= SIGNATURE_OUTPUTS; side++) {
    tn_vector ports = tn__flat_vector(signature, side, 4);
    for (size_t i = 0; i < ports.count && !v->flat->damage; i++) {
      tn_table port = tn__flat_table_at(ports, i);
      tn__flat_expect(
          v->flat,
          tn__flat_string(port, TENSOR_MAP_NAME) && tn__flat_u32(port, TENSOR_MAP_TENSOR) < tensors,
          "a signature names a tensor that it does not have");
    }
  }
  return note;
}

static void check_lists(verifier *v, tn_table model) {
  tn_flat *flat = v->flat;
  for (size_t i = 0; i < v->codes.count && !flat->damage; i++) {
    tn_table code = tn__flat_table_at(v->codes, i);
    tn__flat_check(code, "1s44");
    tn__flat_expect(
        flat,
        tn__flat_u8(code, CODE_OLD_BUILTIN) <= INT8_MAX &&
            (tn__tflite_builtin(code) != OP_CUSTOM || tn__flat_string(code, CODE_CUSTOM)),
        "an operator has no name");
  }
  for (size_t i = 0; i < v->buffers.count && !flat->damage; i++) {
    tn__tflite_buffer(tn__flat_table_at(v->buffers, i));
  }
  tn_vector metadata = tn__flat_vector(model, MODEL_METADATA, 4);
  for (size_t i = 0; i < metadata.count && !flat->damage; i++) {
    tn_table entry = tn__flat_table_at(metadata, i);
    tn__flat_expect(flat,
                    tn__flat_string(entry, METADATA_NAME) &&
                        tn__flat_u32(entry, METADATA_BUFFER) < v->buffers.count,
                    "an entry in its metadata has no name or no value");
  }
}

tn_status tn__tflite_verify(tn_table model, tn_tflite_file *file, tn_error *error) {
  tn_flat *flat = model.flat;
  tn__flat_expect(flat, flat->bytes >= 8 && memcmp(flat->data + 4, "TFL3", 4) == 0,
                  "it does not start as one does");
  tn__flat_check(model, "4iisiiiiii");
  tn__flat_expect(flat, tn__flat_u32(model, MODEL_VERSION) == 3, "its version is not 3");
  verifier v = {.flat = flat,
                .codes = tn__flat_vector(model, MODEL_OPERATOR_CODES, 4),
                .subgraphs = tn__flat_vector(model, MODEL_SUBGRAPHS, 4),
                .buffers = tn__flat_vector(model, MODEL_BUFFERS, 4)};
  if (!tn__flat_expect(flat, v.subgraphs.count > 0 && v.buffers.at, "it has no graph")) {
    return TN_OK;
  }
  v.notes = tn__alloc(v.subgraphs.count, sizeof *v.notes);
  if (!v.notes) {
    return tn__no_memory(error);
  }
  check_lists(&v, model);
  for (size_t i = 0; i < v.subgraphs.count && !flat->damage; i++) {
    check_subgraph(&v, (uint32_t)i);
  }
  file->rare_feature = v.has_variable ? "variable tensors" : v.rare_feature;
  file->draws = v.draws;
  file->may_transpose = v.may_transpose;
  file->resizes_variable = v.resizes_variable;
  file->largest_tensor = v.largest_tensor;
  file->subgraph_count = v.subgraphs.count;
  file->stateful = v.has_variable || v.notes[0].writes;
  tn_vector signatures = tn__flat_vector(model, MODEL_SIGNATURES, 4);
  file->calls_a_signature = v.notes[0].called;
  for (size_t i = 0; i < signatures.count && !flat->damage; i++) {
    const subgraph_note *note = check_signature(&v, tn__flat_table_at(signatures, i));
    file->stateful |= note && note->writes;
    file->calls_a_signature |= note && note->called;
  }
  tn__free(v.notes);
  if (v.out_of_memory) {
    return tn__no_memory(error);
  }
  if (v.has_external_weights && !flat->damage) {
    return tn__fail(error, TN_UNSUPPORTED,
                    "This .tflite model keeps its weights in other files. Convert it with its "
                    "weights inside.");
  }
  return TN_OK;
}

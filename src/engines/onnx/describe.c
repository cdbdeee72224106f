#include "engines/onnx/describe.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "engines/onnx/values.h"

/* Moves a string from the engine's heap into the arena. */
static const char *keep(tn_arena *arena, char *text) {
  const char *kept = tn__arena_string(arena, text ? text : "");
  tn__ort_free(text);
  return kept;
}

static tn_status describe_tensor(const OrtTypeInfo *type, tn_arena *arena, tn_spec *spec,
                                 tn_error *error) {
  const OrtTensorTypeAndShapeInfo *tensor = NULL;
  unsigned element = 0;
  size_t rank = 0;
  ORT_TRY(error, CastTypeInfoToTensorInfo, type, &tensor);
  ORT_TRY(error, GetTensorElementType, tensor, &element);
  ORT_TRY(error, GetDimensionsCount, tensor, &rank);
  spec->dtype = tn__ort_dtype(element);
  if (rank > TN_MAX_RANK) {
    return tn__fail(error, TN_UNSUPPORTED, "\"%s\" has rank %zu, and the most is %d.", spec->name,
                    rank, TN_MAX_RANK);
  }
  if (rank == 0) { /* before 1.24, a scalar cannot be told from an unknown shape */
    bool known = tn__ort.TensorTypeAndShape_HasShape && tn__ort.TensorTypeAndShape_HasShape(tensor);
    spec->rank = known ? 0 : -1;
    return TN_OK;
  }
  int64_t *shape = tn__arena_alloc(arena, rank, sizeof *shape);
  const char **names = tn__arena_alloc(arena, rank, sizeof *names);
  if (arena->failed) {
    return tn__no_memory(error);
  }
  ORT_TRY(error, GetDimensions, tensor, shape, rank);
  ORT_TRY(error, GetSymbolicDimensions, tensor, names, rank);
  for (size_t i = 0; i < rank; i++) {
    shape[i] = shape[i] < 0 ? -1 : shape[i];
    names[i] = tn__arena_string(arena, names[i] ? names[i] : "");
  }
  spec->rank = (int32_t)rank;
  spec->shape = shape;
  spec->dim_names = names;
  return TN_OK;
}

/* The type inside a sequence, a map or an optional, which the caller releases. */
static tn_status open_container(const OrtTypeInfo *type, unsigned kind, tn_spec *spec,
                                OrtTypeInfo **inner, tn_error *error) {
  if (kind == TN_ORT_SEQUENCE) {
    const OrtSequenceTypeInfo *sequence = NULL;
    spec->kind = TN_KIND_SEQUENCE;
    ORT_TRY(error, CastTypeInfoToSequenceTypeInfo, type, &sequence);
    return ORT_CHECK(error, GetSequenceElementType, sequence, inner);
  }
  if (kind == TN_ORT_MAP) {
    const OrtMapTypeInfo *map = NULL;
    unsigned key = 0;
    ORT_TRY(error, CastTypeInfoToMapTypeInfo, type, &map);
    ORT_TRY(error, GetMapKeyType, map, &key);
    spec->kind = TN_KIND_MAP;
    spec->dtype = tn__ort_dtype(key);
    return ORT_CHECK(error, GetMapValueType, map, inner);
  }
  if (kind == TN_ORT_OPTIONAL) {
    const OrtOptionalTypeInfo *optional = NULL;
    spec->optional = true;
    ORT_TRY(error, CastTypeInfoToOptionalTypeInfo, type, &optional);
    return ORT_CHECK(error, GetOptionalContainedTypeInfo, optional, inner);
  }
  return tn__fail(error, TN_UNSUPPORTED,
                  "\"%s\" is a sparse tensor or an opaque value, which tenure cannot pass.",
                  spec->name);
}

static tn_status describe_type(const OrtTypeInfo *type, tn_arena *arena, tn_spec *spec,
                               tn_error *error) {
  unsigned kind = 0;
  spec->rank = -1;
  ORT_TRY(error, GetOnnxTypeFromTypeInfo, type, &kind);
  if (kind == TN_ORT_TENSOR) {
    return describe_tensor(type, arena, spec, error);
  }
  tn_spec *item = spec;
  if (kind != TN_ORT_OPTIONAL) {
    item = tn__arena_alloc(arena, 1, sizeof *item);
    if (!item) {
      return tn__no_memory(error);
    }
    item->name = spec->name;
    spec->item = item;
  }
  OrtTypeInfo *inner = NULL;
  TN_TRY(open_container(type, kind, spec, &inner, error));
  tn_status status = describe_type(inner, arena, item, error);
  tn__ort.ReleaseTypeInfo(inner);
  if (kind == TN_ORT_MAP) {
    item->rank = -1; /* the values cross together, as one tensor */
  }
  return status;
}

/* How to ask about inputs, outputs or weights. */
typedef struct {
  OrtStatus *(*name)(const OrtSession *, size_t, OrtAllocator *, char **);
  OrtStatus *(*type)(const OrtSession *, size_t, OrtTypeInfo **);
} side;

static tn_status describe_port(const OrtSession *session, side asked, size_t index, tn_arena *arena,
                               tn_spec *spec, tn_error *error) {
  char *name = NULL;
  OrtTypeInfo *type = NULL;
  TN_TRY(tn__ort_check(asked.name(session, index, tn__ort_process.heap, &name), TN_ENGINE_FAILED,
                       "ONNX Runtime failed", error));
  spec->name = keep(arena, name);
  TN_TRY(tn__ort_check(asked.type(session, index, &type), TN_ENGINE_FAILED, "ONNX Runtime failed",
                       error));
  tn_status status = describe_type(type, arena, spec, error);
  tn__ort.ReleaseTypeInfo(type);
  return status;
}

static tn_status describe_ports(const OrtSession *session, tn_arena *arena, tn_raw_signature *only,
                                tn_error *error) {
  const side inputs = {tn__ort.SessionGetInputName, tn__ort.SessionGetInputTypeInfo};
  const side outputs = {tn__ort.SessionGetOutputName, tn__ort.SessionGetOutputTypeInfo};
  const side weights = {tn__ort.SessionGetOverridableInitializerName,
                        tn__ort.SessionGetOverridableInitializerTypeInfo};
  size_t weight_count = 0;
  ORT_TRY(error, SessionGetInputCount, session, &only->input_count);
  ORT_TRY(error, SessionGetOutputCount, session, &only->output_count);
  ORT_TRY(error, SessionGetOverridableInitializerCount, session, &weight_count);
  only->inputs = tn__arena_alloc(arena, only->input_count + weight_count, sizeof(tn_spec));
  only->outputs = tn__arena_alloc(arena, only->output_count, sizeof(tn_spec));
  for (size_t i = 0; i < only->input_count && !arena->failed; i++) {
    TN_TRY(describe_port(session, inputs, i, arena, &only->inputs[i], error));
  }
  for (size_t i = 0; i < only->output_count && !arena->failed; i++) {
    TN_TRY(describe_port(session, outputs, i, arena, &only->outputs[i], error));
  }
  for (size_t i = 0; i < weight_count && !arena->failed; i++) {
    tn_spec weight = {.optional = true};
    tn_status status = describe_port(session, weights, i, arena, &weight, error);
    if (status != TN_UNSUPPORTED) { /* one that we cannot pass keeps its value */
      TN_TRY(status);
      only->inputs[only->input_count + only->weight_count++] = weight;
    }
  }
  return arena->failed ? tn__no_memory(error) : TN_OK;
}

static void add_entry(tn_description *description, const char *key, const char *value,
                      bool custom) {
  description->metadata[description->metadata_count++] =
      (tn_metadata){key, {value, strlen(value)}, custom};
}

static int by_text(const void *left, const void *right) {
  return strcmp(*(char *const *)left, *(char *const *)right);
}

static tn_status add_entries(const OrtModelMetadata *metadata, char **keys, size_t key_count,
                             tn_description *description, tn_error *error) {
  const struct {
    const char *key;
    OrtStatus *(*get)(const OrtModelMetadata *, OrtAllocator *, char **);
  } fields[] = {
      {"description", tn__ort.ModelMetadataGetDescription},
      {"producer", tn__ort.ModelMetadataGetProducerName},
      {"domain", tn__ort.ModelMetadataGetDomain},
      {"graph_name", tn__ort.ModelMetadataGetGraphName},
      {"graph_description", tn__ort.ModelMetadataGetGraphDescription},
  };
  tn_arena *arena = &description->arena;
  description->metadata =
      tn__arena_alloc(arena, TN_COUNT(fields) + 1 + key_count, sizeof(tn_metadata));
  if (!description->metadata) {
    return tn__no_memory(error);
  }
  char *value = NULL;
  for (size_t i = 0; i < TN_COUNT(fields); i++) {
    TN_TRY(tn__ort_check(fields[i].get(metadata, tn__ort_process.heap, &value), TN_ENGINE_FAILED,
                         "ONNX Runtime failed", error));
    add_entry(description, fields[i].key, keep(arena, value), false);
  }
  int64_t version = 0;
  char digits[24];
  ORT_TRY(error, ModelMetadataGetVersion, metadata, &version);
  snprintf(digits, sizeof digits, "%" PRId64, version);
  add_entry(description, "version", tn__arena_string(arena, digits), false);

  if (key_count) {
    qsort(keys, key_count, sizeof *keys, by_text); /* they come out of a hash table */
  }
  for (size_t i = 0; i < key_count; i++) {
    ORT_TRY(error, ModelMetadataLookupCustomMetadataMap, metadata, tn__ort_process.heap, keys[i],
            &value);
    add_entry(description, tn__arena_string(arena, keys[i]), keep(arena, value), true);
  }
  return TN_OK;
}

static tn_status describe_metadata(const OrtSession *session, tn_description *description,
                                   tn_error *error) {
  OrtModelMetadata *metadata = NULL;
  char **keys = NULL;
  int64_t count = 0;
  ORT_TRY(error, SessionGetModelMetadata, session, &metadata);
  tn_status status = ORT_CHECK(error, ModelMetadataGetCustomMetadataMapKeys, metadata,
                               tn__ort_process.heap, &keys, &count);
  if (status == TN_OK) {
    status = add_entries(metadata, keys, (size_t)count, description, error);
  }
  for (int64_t i = 0; i < count; i++) {
    tn__ort_free(keys[i]);
  }
  tn__ort_free(keys);
  tn__ort.ReleaseModelMetadata(metadata);
  return status;
}

tn_status tn__ort_describe(const OrtSession *session, tn_description *description,
                           tn_error *error) {
  tn_arena *arena = &description->arena;
  tn_raw_signature *only = tn__arena_alloc(arena, 1, sizeof *only);
  if (!only) {
    return tn__no_memory(error);
  }
  only->key = "";
  description->signatures = only;
  description->signature_count = 1;
  TN_TRY(describe_ports(session, arena, only, error));
  return describe_metadata(session, description, error);
}

static bool same_spec(const tn_spec *one, const tn_spec *other) {
  bool same = strcmp(one->name, other->name) == 0 && one->kind == other->kind &&
              one->dtype == other->dtype && one->optional == other->optional &&
              one->rank == other->rank;
  for (int32_t i = 0; same && i < one->rank; i++) {
    same = one->shape[i] == other->shape[i] && strcmp(one->dim_names[i], other->dim_names[i]) == 0;
  }
  return same && (!one->item || same_spec(one->item, other->item));
}

bool tn__ort_same_description(const tn_description *one, const tn_description *other) {
  const tn_raw_signature *a = one->signatures, *b = other->signatures;
  bool same = a->input_count == b->input_count && a->weight_count == b->weight_count &&
              a->output_count == b->output_count && one->metadata_count == other->metadata_count;
  for (size_t i = 0; same && i < a->input_count + a->weight_count; i++) {
    same = same_spec(&a->inputs[i], &b->inputs[i]);
  }
  for (size_t i = 0; same && i < a->output_count; i++) {
    same = same_spec(&a->outputs[i], &b->outputs[i]);
  }
  for (size_t i = 0; same && i < one->metadata_count; i++) {
    same = strcmp(one->metadata[i].key, other->metadata[i].key) == 0 &&
           strcmp(one->metadata[i].value.data, other->metadata[i].value.data) == 0;
  }
  return same;
}

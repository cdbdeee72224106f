#include "engines/tensorflow/saved_model.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MODEL_META_GRAPH = 2, ENTRY_KEY = 1, ENTRY_VALUE = 2 };
enum { META_INFO = 1, META_GRAPH_DEF = 2, META_SAVER = 3, META_COLLECTION = 4, META_SIGNATURE = 5 };
enum { GRAPH_NODE = 1, NODE_OP = 2, SAVER_RESTORE_OP = 3 };
enum { INFO_VERSION = 1, INFO_TAG = 4, INFO_TENSORFLOW_VERSION = 5 };
enum { COLLECTION_BYTES = 2, LIST_VALUE = 1, SIGNATURE_INPUT = 1, SIGNATURE_OUTPUT = 2 };
enum { TENSOR_NAME = 1, TENSOR_SHAPE = 3, TENSOR_SPARSE = 4, TENSOR_COMPOSITE = 5 };
enum { COMPOSITE_COMPONENT = 2, SHAPE_DIM = 2, SHAPE_UNKNOWN_RANK = 3, DIM_SIZE = 1, DIM_NAME = 2 };

static const char *text_of(tn_arena *arena, tn_proto string) {
  return tn__arena_text(arena, (const char *)string.at, string.left);
}

static const char *joined(tn_arena *arena, const char *first, const char *between,
                          const char *second) {
  size_t size = strlen(first) + strlen(between) + strlen(second) + 1;
  char *text = tn__arena_alloc(arena, size, 1);
  if (!text) {
    return "";
  }
  snprintf(text, size, "%s%s%s", first, between, second);
  return text;
}

/* Steps to the next field with this number. */
static bool next(tn_proto *message, uint32_t number, tn_proto *bytes) {
  for (tn_field field; tn__proto_next(message, &field);) {
    if (field.number == number) {
      *bytes = field.bytes;
      return true;
    }
  }
  return false;
}

/* ---- Tags -------------------------------------------------------------------------------------
 */

static tn_tf_names tags_of(tn_arena *arena, tn_proto meta_graph) {
  tn_proto info = tn__proto_get(meta_graph, META_INFO).bytes;
  tn_tf_names tags = {tn__arena_alloc(arena, tn__proto_count(info, INFO_TAG) + 1, sizeof(char *)),
                      0};
  for (tn_proto tag; tags.items && next(&info, INFO_TAG, &tag);) {
    tags.items[tags.count++] = text_of(arena, tag);
  }
  return tags;
}

static bool has_all(tn_tf_names names, tn_tf_names wanted) {
  for (size_t i = 0; i < wanted.count; i++) {
    size_t at = 0;
    while (at < names.count && strcmp(names.items[at], wanted.items[i]) != 0) {
      at++;
    }
    if (at == names.count) {
      return false;
    }
  }
  return true;
}

static void add_tags(tn_error *error, tn_tf_names tags) {
  tn__error_add(error, " \"");
  for (size_t i = 0; i < tags.count; i++) {
    tn__error_add(error, "%s%s", i ? "," : "", tags.items[i]);
  }
  tn__error_add(error, "\"");
}

tn_status tn__tf_choose_meta_graph(tn_proto saved_model, tn_arena *arena, tn_tf_names *tags,
                                   tn_proto *meta_graph, tn_error *error) {
  size_t count = tn__proto_count(saved_model, MODEL_META_GRAPH);
  if (count == 0) {
    return tn__fail(error, TN_BAD_MODEL, "saved_model.pb holds no graph. It may be cut short.");
  }
  bool any_will_do = count == 1 && tags->count == 0;
  tn_tf_names wanted = tags->count ? *tags : (tn_tf_names){(const char *[]){"serve"}, 1};
  for (tn_proto rest = saved_model; next(&rest, MODEL_META_GRAPH, meta_graph);) {
    *tags = tags_of(arena, *meta_graph);
    if (arena->failed) {
      return tn__no_memory(error);
    }
    if (any_will_do || (has_all(*tags, wanted) && has_all(wanted, *tags))) {
      return TN_OK;
    }
  }
  tn__error_set(error, TN_INVALID_ARGUMENT, "The SavedModel has no graph with the tags");
  add_tags(error, wanted);
  tn__error_add(error, ". Set tensorflow.tags to one of:");
  while (next(&saved_model, MODEL_META_GRAPH, meta_graph)) {
    add_tags(error, tags_of(arena, *meta_graph));
  }
  tn__error_add(error, ".");
  return TN_INVALID_ARGUMENT;
}

tn_proto tn__tf_graph_def(tn_proto meta_graph) {
  return tn__proto_get(meta_graph, META_GRAPH_DEF).bytes;
}

bool tn__tf_has_variables(tn_proto meta_graph) {
  tn_proto graph_def = tn__tf_graph_def(meta_graph);
  for (tn_proto node; next(&graph_def, GRAPH_NODE, &node);) {
    tn_proto op = tn__proto_get(node, NODE_OP).bytes;
    if (tn__proto_is(op, "VarHandleOp") || tn__proto_is(op, "VariableV2")) {
      return tn__proto_get(meta_graph, META_SAVER).number != 0;
    }
  }
  return false;
}

const char *tn__tf_restore_op(tn_proto meta_graph, tn_arena *arena) {
  tn_proto saver = tn__proto_get(meta_graph, META_SAVER).bytes;
  return text_of(arena, tn__proto_get(saver, SAVER_RESTORE_OP).bytes);
}

/* ---- Signatures -------------------------------------------------------------------------------
 */

typedef struct {
  tn_arena *arena;
  tn_spec *specs;
  size_t count;
} spec_list;

static void add_spec(spec_list *list, const char *name, tn_proto tensor_name, tn_field shape) {
  tn_spec *spec = &list->specs[list->count++];
  *spec = (tn_spec){.name = name, .tensor_name = text_of(list->arena, tensor_name), .rank = -1};
  if (!shape.number || tn__proto_get(shape.bytes, SHAPE_UNKNOWN_RANK).integer) {
    return;
  }
  size_t rank = tn__proto_count(shape.bytes, SHAPE_DIM);
  int64_t *sizes = tn__arena_alloc(list->arena, rank + 1, sizeof *sizes);
  const char **names = tn__arena_alloc(list->arena, rank + 1, sizeof *names);
  if (!sizes || !names || rank > TN_MAX_RANK) {
    return;
  }
  spec->shape = sizes;
  spec->dim_names = names;
  spec->rank = (int32_t)rank;
  for (tn_proto dim; next(&shape.bytes, SHAPE_DIM, &dim);) {
    int64_t size = (int64_t)tn__proto_get(dim, DIM_SIZE).integer;
    *sizes++ = size < 0 ? -1 : size;
    *names++ = text_of(list->arena, tn__proto_get(dim, DIM_NAME).bytes);
  }
}

static void add_dense(spec_list *list, const char *name, tn_proto info) {
  add_spec(list, name, tn__proto_get(info, TENSOR_NAME).bytes, tn__proto_get(info, TENSOR_SHAPE));
}

/* A sparse, ragged or other composite tensor crosses as its dense parts. */
static void add_value(spec_list *list, const char *key, tn_proto info) {
  static const char *const sparse_parts[] = {"values", "indices", "dense_shape"};
  tn_field sparse = tn__proto_get(info, TENSOR_SPARSE);
  tn_field composite = tn__proto_get(info, TENSOR_COMPOSITE);
  if (sparse.number) {
    for (uint32_t i = 0; i < TN_COUNT(sparse_parts); i++) {
      add_spec(list, joined(list->arena, key, ".", sparse_parts[i]),
               tn__proto_get(sparse.bytes, i + 1).bytes, (tn_field){0});
    }
  } else if (composite.number) {
    size_t position = 0;
    for (tn_proto component; next(&composite.bytes, COMPOSITE_COMPONENT, &component);) {
      char number[24];
      snprintf(number, sizeof number, "%zu", position++);
      add_dense(list, joined(list->arena, key, ".", number), component);
    }
  } else {
    add_dense(list, key, info);
  }
}

static int compare_specs(const void *a, const void *b) {
  return strcmp(((const tn_spec *)a)->name, ((const tn_spec *)b)->name);
}

/* A map has no order, so the raw one is TensorFlow's own: the keys', byte by byte. */
static size_t read_specs(tn_arena *arena, tn_proto signature, uint32_t side, tn_spec **specs) {
  size_t most = 1;
  tn_proto entry;
  for (tn_proto rest = signature; next(&rest, side, &entry);) {
    tn_proto info = tn__proto_get(entry, ENTRY_VALUE).bytes;
    most += 3 + tn__proto_count(tn__proto_get(info, TENSOR_COMPOSITE).bytes, COMPOSITE_COMPONENT);
  }
  spec_list list = {.arena = arena, .specs = tn__arena_alloc(arena, most, sizeof(tn_spec))};
  if (!list.specs) {
    return 0;
  }
  while (next(&signature, side, &entry)) {
    add_value(&list, text_of(arena, tn__proto_get(entry, ENTRY_KEY).bytes),
              tn__proto_get(entry, ENTRY_VALUE).bytes);
  }
  qsort(list.specs, list.count, sizeof(tn_spec), compare_specs);
  *specs = list.specs;
  return list.count;
}

static int compare_signatures(const void *a, const void *b) {
  return strcmp(((const tn_raw_signature *)a)->key, ((const tn_raw_signature *)b)->key);
}

void tn__tf_read_signatures(tn_proto meta_graph, tn_description *description) {
  tn_arena *arena = &description->arena;
  tn_raw_signature *signatures =
      tn__arena_alloc(arena, tn__proto_count(meta_graph, META_SIGNATURE) + 1, sizeof *signatures);
  if (!signatures) {
    return;
  }
  size_t count = 0;
  for (tn_proto entry; next(&meta_graph, META_SIGNATURE, &entry);) {
    tn_proto key = tn__proto_get(entry, ENTRY_KEY).bytes;
    tn_proto definition = tn__proto_get(entry, ENTRY_VALUE).bytes;
    if (tn__proto_is(key, "__saved_model_init_op") || tn__proto_is(key, "__saved_model_train_op")) {
      continue;
    }
    tn_raw_signature *signature = &signatures[count++];
    signature->key = text_of(arena, key);
    signature->keyed = true;
    signature->input_count = read_specs(arena, definition, SIGNATURE_INPUT, &signature->inputs);
    signature->output_count = read_specs(arena, definition, SIGNATURE_OUTPUT, &signature->outputs);
  }
  qsort(signatures, count, sizeof *signatures, compare_signatures);
  description->signatures = signatures;
  description->signature_count = count;
}

/* ---- Metadata ---------------------------------------------------------------------------------
 */

/* TensorFlow keeps its own records in collections too. */
static bool is_tensorflows(const char *collection) {
  static const char *const parts[] = {"variables", "_context", "saver", "queue_runners", "__"};
  for (size_t i = 0; i < TN_COUNT(parts); i++) {
    if (strstr(collection, parts[i])) {
      return true;
    }
  }
  return false;
}

static void add_entry(tn_description *description, const char *key, tn_proto value, bool custom) {
  description->metadata[description->metadata_count++] = (tn_metadata){
      .key = key, .value = {text_of(&description->arena, value), value.left}, .custom = custom};
}

static int compare_entries(const void *a, const void *b) {
  return strcmp(((const tn_metadata *)a)->key, ((const tn_metadata *)b)->key);
}

void tn__tf_read_metadata(tn_proto meta_graph, tn_description *description) {
  tn_arena *arena = &description->arena;
  description->metadata =
      tn__arena_alloc(arena, tn__proto_count(meta_graph, META_COLLECTION) + 2, sizeof(tn_metadata));
  if (!description->metadata) {
    return;
  }
  tn_proto info = tn__proto_get(meta_graph, META_INFO).bytes;
  tn_proto release = tn__proto_get(info, INFO_TENSORFLOW_VERSION).bytes;
  tn_proto version = tn__proto_get(info, INFO_VERSION).bytes;
  if (release.left) {
    const char *producer = joined(arena, "TensorFlow", " ", text_of(arena, release));
    add_entry(description, "producer", tn__proto(producer, strlen(producer)), false);
  }
  if (version.left) {
    add_entry(description, "version", version, false);
  }
  for (tn_proto entry; next(&meta_graph, META_COLLECTION, &entry);) {
    const char *key = text_of(arena, tn__proto_get(entry, ENTRY_KEY).bytes);
    tn_proto list = tn__proto_get(tn__proto_get(entry, ENTRY_VALUE).bytes, COLLECTION_BYTES).bytes;
    if (tn__proto_count(list, LIST_VALUE) == 1 && !is_tensorflows(key)) {
      add_entry(description, key, tn__proto_get(list, LIST_VALUE).bytes, true);
    }
  }
  qsort(description->metadata, description->metadata_count, sizeof(tn_metadata), compare_entries);
}

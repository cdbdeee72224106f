/* What a worker tells its host about the model that it loaded. */
#include <stdio.h>

#include "describe/names.h"
#include "engines/remote/wire.h"

static void put_spec(tn_writer *out, const tn_spec *spec) {
  tn__put_text(out, spec->name);
  tn__put_text(out, spec->tensor_name);
  tn__put_number(out, spec->kind);
  tn__put_number(out, spec->dtype);
  tn__put_number(out, spec->optional);
  tn__put_number(out, spec->rank < 0 ? 0 : (uint64_t)spec->rank + 1);
  for (int32_t i = 0; i < spec->rank; i++) {
    tn__put_number(out, spec->shape[i] < 0 ? 0 : (uint64_t)spec->shape[i] + 1);
    tn__put_text(out, spec->dim_names[i]);
  }
  tn__put_bytes(out, spec->scales, spec->scale_count * sizeof(float));
  tn__put_bytes(out, spec->zero_points, spec->scale_count * sizeof(int64_t));
  tn__put_number(out, (uint32_t)spec->quantized_dimension);
  tn__put_number(out, spec->item != NULL);
  if (spec->item) {
    put_spec(out, spec->item);
  }
}

static void put_specs(tn_writer *out, const tn_spec *const *specs, size_t count) {
  for (size_t i = 0; i < count; i++) {
    put_spec(out, specs[i]);
  }
}

/* The last first, as adding one puts it at the front. */
static void put_fingerprints(tn_writer *out, const tn_fingerprint *files) {
  size_t count = 0;
  for (const tn_fingerprint *file = files; file; file = file->next) {
    count++;
  }
  const tn_fingerprint **listed = tn__alloc(count, sizeof *listed);
  out->failed |= !listed;
  tn__put_number(out, count);
  for (size_t i = count; listed && files; files = files->next) {
    listed[--i] = files;
  }
  for (size_t i = 0; listed && i < count; i++) {
    tn__put_text(out, listed[i]->name);
    tn__put_number(out, listed[i]->bytes);
    tn__put_number(out, listed[i]->hash);
  }
  tn__free(listed);
}

void tn__put_description(tn_writer *out, const tn_info *info, const tn_description *description,
                         const tn_recipe *recipe) {
  tn__put_text(out, info->engine);
  tn__put_text(out, info->engine_version);
  tn__put_text(out, description->shape_advice ? description->shape_advice : "");
  tn__put_number(out, description->any_input_shape);
  tn__put_number(out, description->any_scalar_or_item_shape);
  tn__put_number(out, info->stateful);
  tn__put_number(out, description->drifts);
  tn__put_number(out, description->cache.prepared);
  tn__put_number(out, description->cache.could_be);
  tn__put_number(out, description->cache.wanted);
  tn__put_text(out, description->cache.why ? description->cache.why : "");
  tn__put_text(out, recipe->entry);
  tn__put_number(out, info->signature_count);
  for (size_t i = 0; i < info->signature_count; i++) {
    const tn_signature *signature = info->signatures[i];
    tn__put_text(out, signature->key);
    tn__put_number(out, ((const tn_ordered_signature *)signature)->raw->keyed);
    tn__put_number(out, signature->input_count + signature->weight_count);
    put_specs(out, signature->inputs, signature->input_count);
    put_specs(out, signature->weights, signature->weight_count);
    tn__put_number(out, signature->weight_count);
    tn__put_number(out, signature->output_count);
    put_specs(out, signature->outputs, signature->output_count);
  }
  tn__put_number(out, info->metadata_count);
  for (size_t i = 0; i < info->metadata_count; i++) {
    tn__put_text(out, info->metadata[i]->key);
    tn__put_bytes(out, info->metadata[i]->value.data, info->metadata[i]->value.length);
    tn__put_number(out, info->metadata[i]->custom);
  }
  tn__put_number(out, info->delegate_count);
  for (size_t i = 0; i < info->delegate_count; i++) {
    tn__put_text(out, info->delegates[i]);
  }
  put_fingerprints(out, recipe->fingerprints);
}

static const char *keep_text(tn_reader *in, tn_arena *arena) {
  return tn__arena_string(arena, tn__get_text(in));
}

/* Room for a list. `*count` is zero if there is none. */
static void *get_list(tn_reader *in, tn_arena *arena, size_t each, size_t *count) {
  size_t wanted = tn__get_count(in);
  void *list = tn__arena_alloc(arena, wanted, each);
  *count = list ? wanted : 0;
  return list;
}

static void get_spec(tn_reader *in, tn_arena *arena, tn_spec *spec, unsigned depth) {
  spec->name = keep_text(in, arena);
  spec->tensor_name = keep_text(in, arena);
  spec->kind = (tn_kind)tn__get_number(in, TN_KIND_NONE);
  spec->dtype = (tn_dtype)tn__get_number(in, TN_UINT2);
  spec->optional = tn__get_number(in, true);
  spec->rank = (int32_t)tn__get_number(in, TN_MAX_RANK + 1) - 1;
  if (spec->rank > 0) {
    int64_t *shape = tn__arena_alloc(arena, (size_t)spec->rank, sizeof *shape);
    const char **names = tn__arena_alloc(arena, (size_t)spec->rank, sizeof *names);
    for (int32_t i = 0; shape && names && i < spec->rank; i++) {
      shape[i] = (int64_t)(tn__get_number(in, (uint64_t)INT64_MAX + 1) - 1);
      names[i] = keep_text(in, arena);
    }
    spec->shape = shape;
    spec->dim_names = names;
  }
  tn_string scales = tn__get_bytes(in);
  tn_string zero_points = tn__get_bytes(in);
  size_t count = scales.length / sizeof(float);
  if (zero_points.length != count * sizeof(int64_t)) {
    tn__reader_refuse(in);
  } else if (count > 0) {
    spec->scale_count = count;
    spec->scales = tn__arena_copy(arena, scales.data, count, sizeof(float));
    spec->zero_points = tn__arena_copy(arena, zero_points.data, count, sizeof(int64_t));
  }
  spec->quantized_dimension = (int32_t)tn__get_number(in, UINT32_MAX);
  tn_spec *item =
      tn__get_number(in, depth < TN_MAX_NESTING) ? tn__arena_alloc(arena, 1, sizeof *item) : NULL;
  if (item) {
    get_spec(in, arena, item, depth + 1);
  }
  spec->item = item;
}

static tn_spec *get_specs(tn_reader *in, tn_arena *arena, size_t *count) {
  tn_spec *specs = get_list(in, arena, sizeof *specs, count);
  for (size_t i = 0; i < *count && !in->malformed; i++) {
    get_spec(in, arena, &specs[i], 0);
  }
  return specs;
}

tn_status tn__get_description(tn_reader *in, tn_description *description, tn_recipe *recipe,
                              tn_error *error) {
  tn_arena *arena = &description->arena;
  description->engine = keep_text(in, arena);
  description->engine_version = keep_text(in, arena);
  description->shape_advice = keep_text(in, arena);
  description->any_input_shape = tn__get_number(in, true);
  description->any_scalar_or_item_shape = tn__get_number(in, true);
  description->stateful = tn__get_number(in, true);
  description->drifts = tn__get_number(in, true);
  description->cache.prepared = tn__get_number(in, true);
  description->cache.could_be = tn__get_number(in, true);
  description->cache.wanted = tn__get_number(in, true);
  description->cache.why = keep_text(in, arena);
  snprintf(recipe->entry, sizeof recipe->entry, "%s", tn__get_text(in));
  description->signatures =
      get_list(in, arena, sizeof(tn_raw_signature), &description->signature_count);
  for (size_t i = 0; i < description->signature_count && !in->malformed; i++) {
    tn_raw_signature *signature = &description->signatures[i];
    signature->key = keep_text(in, arena);
    signature->keyed = tn__get_number(in, true);
    signature->inputs = get_specs(in, arena, &signature->input_count);
    signature->weight_count = tn__get_number(in, signature->input_count);
    signature->input_count -= signature->weight_count;
    signature->outputs = get_specs(in, arena, &signature->output_count);
  }
  description->metadata = get_list(in, arena, sizeof(tn_metadata), &description->metadata_count);
  for (size_t i = 0; i < description->metadata_count && !in->malformed; i++) {
    tn_metadata *entry = &description->metadata[i];
    entry->key = keep_text(in, arena);
    entry->value = tn__get_bytes(in);
    entry->value.data = tn__arena_text(arena, entry->value.data, entry->value.length);
    entry->custom = tn__get_number(in, true);
  }
  description->delegates = get_list(in, arena, sizeof(char *), &description->delegate_count);
  for (size_t i = 0; i < description->delegate_count; i++) {
    description->delegates[i] = keep_text(in, arena);
  }
  bool kept = !arena->failed;
  if (!recipe->sealed) {
    tn__recipe_forget_files(recipe); /* the host may have read the model too */
  }
  for (size_t left = tn__get_count(in); kept && left > 0 && !in->malformed; left--) {
    const char *name = tn__get_text(in);
    uint64_t bytes = tn__get_number(in, INT64_MAX);
    uint64_t hash = tn__get_number(in, UINT64_MAX);
    kept = recipe->sealed || tn__recipe_add_fingerprint(recipe, name, bytes, hash);
  }
  if (!kept) {
    return tn__no_memory(error);
  }
  return !in->malformed && description->signature_count > 0 ? TN_OK : tn__garbled(error);
}

void tn__put_mapped_files(tn_writer *out, const tn_mapped_files *files) {
  size_t count = 0;
  while (tn__mapped_files_at(files, count)) {
    count++;
  }
  tn__put_number(out, count);
  for (size_t i = 0; i < count; i++) {
    const tn_mapped_file *file = tn__mapped_files_at(files, i);
    tn__put_number(out, file->device);
    tn__put_number(out, file->inode);
    tn__put_number(out, file->start);
    tn__put_number(out, file->bytes);
  }
}

tn_status tn__get_mapped_files(tn_reader *in, tn_mapped_files *files, tn_error *error) {
  for (size_t left = tn__get_count(in); left > 0 && !in->malformed; left--) {
    tn_mapped_file file;
    file.device = tn__get_number(in, UINT64_MAX);
    file.inode = tn__get_number(in, UINT64_MAX);
    file.start = tn__get_number(in, INT64_MAX);
    file.bytes = tn__get_number(in, INT64_MAX);
    tn__mapped_files_add(files, file);
  }
  return in->malformed ? tn__garbled(error) : TN_OK;
}

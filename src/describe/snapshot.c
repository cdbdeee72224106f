#include "describe/snapshot.h"

#include <string.h>

/* Everything is packed twice: with no block, to measure it, and then into a block of that size. */
typedef struct {
  char *block;
  size_t used;
} packer;

static void *reserve(packer *out, size_t bytes) {
  size_t at = out->used + -out->used % sizeof(uint64_t);
  out->used = at + bytes;
  return out->block ? out->block + at : NULL;
}

static void *pack(packer *out, const void *data, size_t bytes) {
  void *place = reserve(out, bytes);
  return place && data ? memcpy(place, data, bytes) : place;
}

/* The block is zeroed, which ends the text. */
static const char *pack_bytes(packer *out, const char *text, size_t length) {
  const char *place = pack(out, text, length);
  out->used++;
  return place;
}

static const void *pack_text(packer *out, const void *text) {
  return text ? pack_bytes(out, text, strlen(text)) : NULL;
}

static void *pack_each(packer *out, const void *pointers, size_t count,
                       const void *(*pack_one)(packer *, const void *)) {
  const void **places = reserve(out, count * sizeof *places);
  for (size_t i = 0; i < count; i++) {
    const void *item = NULL;
    memcpy(&item, (const char *)pointers + i * sizeof item, sizeof item);
    item = pack_one(out, item);
    if (places) {
      memcpy(&places[i], &item, sizeof item);
    }
  }
  return places;
}

static const void *pack_spec(packer *out, const void *original) {
  tn_spec spec = *(const tn_spec *)original;
  size_t rank = spec.rank > 0 ? (size_t)spec.rank : 0;
  spec.name = pack_text(out, spec.name);
  spec.tensor_name = pack_text(out, spec.tensor_name);
  spec.type = pack_text(out, spec.type);
  spec.shape = pack(out, spec.shape, rank * sizeof *spec.shape);
  spec.dim_names = pack_each(out, spec.dim_names, rank, pack_text);
  spec.item = spec.item ? pack_spec(out, spec.item) : NULL;
  spec.scales = pack(out, spec.scales, spec.scale_count * sizeof *spec.scales);
  spec.zero_points = pack(out, spec.zero_points, spec.scale_count * sizeof *spec.zero_points);
  return pack(out, &spec, sizeof spec);
}

static const void *pack_signature(packer *out, const void *original) {
  tn_signature signature = *(const tn_signature *)original;
  signature.key = pack_text(out, signature.key);
  signature.inputs = pack_each(out, signature.inputs, signature.input_count, pack_spec);
  signature.outputs = pack_each(out, signature.outputs, signature.output_count, pack_spec);
  signature.weights = pack_each(out, signature.weights, signature.weight_count, pack_spec);
  return pack(out, &signature, sizeof signature);
}

static const void *pack_metadata(packer *out, const void *original) {
  tn_metadata entry = *(const tn_metadata *)original;
  entry.key = pack_text(out, entry.key);
  entry.value.data = pack_bytes(out, entry.value.data, entry.value.length);
  return pack(out, &entry, sizeof entry);
}

static const void *pack_packed_file(packer *out, const void *original) {
  tn_packed_file file = *(const tn_packed_file *)original;
  file.name = pack_text(out, file.name);
  return pack(out, &file, sizeof file);
}

static void pack_info(packer *out, const void *original) {
  const tn_info *from = original;
  tn_info *place = reserve(out, sizeof *place);
  tn_info info = *from;
  info.name = pack_text(out, info.name);
  info.path = pack_text(out, info.path);
  info.folder = pack_text(out, info.folder);
  info.files = pack_each(out, info.files, info.file_count, pack_text);
  info.engine = pack_text(out, info.engine);
  info.engine_version = pack_text(out, info.engine_version);
  info.unprepared = pack_text(out, info.unprepared);
  info.signatures = pack_each(out, info.signatures, info.signature_count, pack_signature);
  info.metadata = pack_each(out, info.metadata, info.metadata_count, pack_metadata);
  info.delegates = pack_each(out, info.delegates, info.delegate_count, pack_text);
  info.packed_files = pack_each(out, info.packed_files, info.packed_file_count, pack_packed_file);
  for (size_t i = 0; info.signatures && i < info.signature_count; i++) {
    if (from->signatures[i] == from->default_signature) {
      info.default_signature = info.signatures[i];
    }
  }
  if (place) {
    *place = info;
  }
}

static void pack_engine(packer *out, const void *original) {
  tn_engine_info *place = reserve(out, sizeof *place);
  tn_engine_info info = *(const tn_engine_info *)original;
  info.name = pack_text(out, info.name);
  info.version = pack_text(out, info.version);
  info.library = pack_text(out, info.library);
  info.delegates = pack_each(out, info.delegates, info.delegate_count, pack_text);
  if (place) {
    *place = info;
  }
}

static void *snapshot_of(const void *original, void (*pack_all)(packer *, const void *)) {
  packer out = {0};
  pack_all(&out, original);
  out = (packer){.block = tn__alloc(1, out.used)};
  if (out.block) {
    pack_all(&out, original);
  }
  return out.block;
}

tn_status tn__snapshot_info(const tn_info *info, tn_info **snapshot, tn_error *error) {
  *snapshot = snapshot_of(info, pack_info);
  return *snapshot ? TN_OK : tn__no_memory(error);
}

tn_status tn__snapshot_engine(const tn_engine_info *info, tn_engine_info **snapshot,
                              tn_error *error) {
  *snapshot = snapshot_of(info, pack_engine);
  return *snapshot ? TN_OK : tn__no_memory(error);
}

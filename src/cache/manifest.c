#include "cache/manifest.h"

#include <string.h>

/* This, the head, each file's record and name, and a digest of all that. */
static const char MAGIC[] = "tenure entry 2\n";
static const char NAME[] = "manifest";
enum { START = sizeof MAGIC + sizeof(tn_manifest_head), LARGEST = 64 << 20 };

typedef struct {
  uint64_t prepared, bytes, hash;
  tn_digest digest;
} record;

void tn__manifest_begin(tn_writer *out, const tn_manifest_head *head) {
  tn__write(out, MAGIC, sizeof MAGIC);
  tn__write(out, head, sizeof *head);
}

void tn__manifest_add(tn_writer *out, const tn_listed *file) {
  record fixed = {file->prepared, file->bytes, file->hash, file->digest};
  tn__write(out, &fixed, sizeof fixed);
  tn__write(out, file->name, strlen(file->name) + 1);
}

bool tn__manifest_write(tn_writer *out, const char *entry) {
  char path[TN_PATH_MAX];
  tn_file file;
  tn_digest digest = tn__digest_of(out->data, out->length);
  tn__write(out, &digest, sizeof digest);
  if (out->failed || !tn__path_join(path, entry, NAME) || !tn__file_create(path, &file)) {
    return false;
  }
  bool written = tn__file_write(&file, out->data, out->length);
  tn__file_close(&file);
  return written && tn__file_finish(path);
}

static bool is_whole(tn_manifest *manifest) {
  tn_digest digest = tn__digest_of(manifest->data, manifest->bytes);
  tn_manifest_head *head = memcpy(&manifest->head, manifest->data + sizeof MAGIC, sizeof *head);
  head->model[sizeof head->model - 1] = head->engine[sizeof head->engine - 1] = '\0';
  head->engine_version[sizeof head->engine_version - 1] = '\0';
  head->refusal[sizeof head->refusal - 1] = '\0';
  return memcmp(manifest->data, MAGIC, sizeof MAGIC) == 0 &&
         memcmp(manifest->data + manifest->bytes, &digest, sizeof digest) == 0;
}

bool tn__manifest_read(const char *entry, tn_manifest *manifest) {
  char path[TN_PATH_MAX];
  tn_file file;
  *manifest = (tn_manifest){0};
  if (!tn__path_join(path, entry, NAME) || !tn__file_open(path, &file)) {
    return false;
  }
  manifest->bytes = file.bytes - sizeof(tn_digest);
  bool read = file.bytes >= START + sizeof(tn_digest) && file.bytes <= LARGEST &&
              (manifest->data = tn__alloc_dirty(file.bytes)) &&
              tn__file_read(&file, manifest->data, file.bytes) && is_whole(manifest);
  tn__file_close(&file);
  if (!read) {
    tn__free(manifest->data);
    *manifest = (tn_manifest){0};
  }
  return read;
}

bool tn__manifest_next(const tn_manifest *manifest, size_t *cursor, tn_listed *file) {
  record fixed;
  size_t name = START + *cursor + sizeof fixed;
  if (name >= manifest->bytes || !memchr(manifest->data + name, 0, manifest->bytes - name)) {
    return false;
  }
  memcpy(&fixed, manifest->data + name - sizeof fixed, sizeof fixed);
  *file = (tn_listed){fixed.prepared, manifest->data + name, fixed.bytes, fixed.hash, fixed.digest};
  *cursor += sizeof fixed + strlen(file->name) + 1;
  return true;
}

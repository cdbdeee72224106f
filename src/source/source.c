#include "source/source.h"

#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "source/format.h"
#include "value/value.h"

enum { CHUNK_BYTES = 256 << 10 };

typedef struct tn_source_file {
  struct tn_source_file *next;
  tn_bytes contents;
  size_t mapped;
  size_t from_file;    /* bytes of those that are the file's own pages */
  tn_file_stamp stamp; /* from before it was read */
  char name[];
} source_file;

static _Atomic uint64_t mapped_file_bytes;

uint64_t tn__mapped_file_bytes(void) { return mapped_file_bytes; }

static uint64_t mix(uint64_t state, uint64_t word) {
  state = (state ^ word) * 0x9E3779B97F4A7C15ULL;
  return state ^ state >> 29;
}

/* Notices accidents, not forgeries. Stored recipes hold its results, so it never changes. */
static uint64_t hash_chunk(uint64_t hash, const uint8_t *data, size_t bytes) {
  uint64_t lanes[4] = {1, 2, 3, 4};
  uint64_t words[4];
  for (size_t at = 0; at < bytes; at += sizeof words) {
    if (bytes - at >= sizeof words) {
      memcpy(words, data + at, sizeof words);
    } else {
      memset(words, 0, sizeof words);
      memcpy(words, data + at, bytes - at);
    }
    for (size_t i = 0; i < 4; i++) {
      lanes[i] = mix(lanes[i], words[i]);
    }
  }
  for (size_t i = 0; i < 4; i++) {
    hash = mix(hash, lanes[i]);
  }
  return hash;
}

static size_t chunk_at(uint64_t at, uint64_t bytes) {
  return bytes - at < CHUNK_BYTES ? (size_t)(bytes - at) : CHUNK_BYTES;
}

static tn_status changed(const char *path, tn_error *error) {
  return tn__fail(error, TN_MODEL_CHANGED,
                  "\"%s\" has changed since the model was loaded. Put the old file back, or "
                  "dispose the model and load the new one.",
                  path);
}

static const tn_fingerprint *fingerprint_of(const tn_recipe *recipe, const char *name) {
  const tn_fingerprint *known = recipe->fingerprints;
  while (known && strcmp(known->name, name) != 0) {
    known = known->next;
  }
  return known;
}

static tn_status fingerprint(tn_recipe *recipe, const char *name, const char *path, uint64_t bytes,
                             uint64_t hash, tn_error *error) {
  const tn_fingerprint *known = fingerprint_of(recipe, name);
  if (!known && !recipe->sealed) {
    return tn__recipe_add_fingerprint(recipe, name, bytes, hash) ? TN_OK : tn__no_memory(error);
  }
  return known && known->bytes == bytes && known->hash == hash ? TN_OK : changed(path, error);
}

static tn_status unreadable(const char *path, tn_error *error) {
  return tn__fail(error, TN_NOT_FOUND, "Cannot read \"%s\": %s.", path, tn__os_failure());
}

static tn_status cut_short(const char *path, tn_error *error) {
  return tn__fail(error, TN_NOT_FOUND,
                  "Cannot read all of \"%s\". Is it being written? Try again once it is whole.",
                  path);
}

static tn_status bring_in(tn_source *source, source_file *kept, tn_file *file, const char *path,
                          tn_error *error) {
  size_t bytes = file->bytes;
  bool map = (source->recipe->options.flags & TN_LOAD_MAP) && bytes > 0;
  TN_TRY(tn__ledger_admit(NULL, bytes, error));
  void *pages = map ? tn__file_map(file) : tn__pages_map(bytes + TN_PADDING);
  if (!pages) {
    return tn__no_memory(error);
  }
  kept->contents = (tn_bytes){pages, bytes};
  kept->mapped = map ? bytes : bytes + TN_PADDING;
  kept->from_file = map ? bytes : 0;
  mapped_file_bytes += kept->from_file;
  tn__ledger_add(source->ledger, TN_WEIGHTS, (int64_t)bytes);
  if (!map) {
    tn__pages_populate(pages, bytes);
  }
  uint64_t hash = 0;
  for (size_t at = 0; at < bytes; at += CHUNK_BYTES) {
    if (!map && !tn__file_read(file, (char *)pages + at, chunk_at(at, bytes))) {
      return cut_short(path, error);
    }
    hash = hash_chunk(hash, kept->contents.data + at, chunk_at(at, bytes));
  }
  return fingerprint(source->recipe, kept->name, path, bytes, hash, error);
}

static void drop(tn_source *source, source_file *file) {
  tn__ledger_add(source->ledger, TN_WEIGHTS, -(int64_t)file->contents.bytes);
  mapped_file_bytes -= file->from_file;
  tn__pages_unmap((void *)file->contents.data, file->mapped);
  tn__free(file);
}

static tn_status check_huge_model(const char *path, const char *name, tn_error *error) {
  uint8_t start[1024];
  tn_file file;
  if (!tn__file_open(path, &file)) {
    return unreadable(path, error);
  }
  tn_status status = tn__file_read(&file, start, sizeof start)
                         ? tn__format_check_huge((tn_bytes){start, sizeof start}, name, error)
                         : cut_short(path, error);
  tn__file_close(&file);
  return status;
}

/* A wrong file of many gigabytes would fill the memory before it could be told what it is. */
static tn_status check_size(const tn_recipe *recipe, const char *name, const char *path,
                            uint64_t bytes, tn_error *error) {
  if (recipe->sealed) {
    const tn_fingerprint *known = fingerprint_of(recipe, name);
    return known && known->bytes == bytes ? TN_OK : changed(path, error);
  }
  bool huge = !*name && bytes > TN_LARGEST_PROTOBUF;
  return huge ? check_huge_model(path, recipe->options.name, error) : TN_OK;
}

static tn_status read_whole(tn_source *source, const char *name, const char *path, tn_bytes *bytes,
                            tn_error *error) {
  for (const source_file *kept = source->files; kept; kept = kept->next) {
    if (strcmp(kept->name, name) == 0) {
      *bytes = kept->contents;
      return TN_OK;
    }
  }
  tn_file file;
  if (!tn__file_open(path, &file)) {
    return unreadable(path, error);
  }
  tn_status status = check_size(source->recipe, name, path, file.bytes, error);
  source_file *kept = status == TN_OK ? tn__alloc(1, sizeof *kept + strlen(name) + 1) : NULL;
  if (!kept) {
    tn__file_close(&file);
    return status == TN_OK ? tn__no_memory(error) : status;
  }
  memcpy(kept->name, name, strlen(name) + 1);
  kept->stamp = tn__file_stamp(&file);
  status = bring_in(source, kept, &file, path, error);
  tn__file_close(&file);
  if (status != TN_OK) {
    drop(source, kept);
    return status;
  }
  kept->next = source->files;
  source->files = kept;
  *bytes = kept->contents;
  return TN_OK;
}

tn_status tn__source_model(tn_source *source, tn_bytes *bytes, tn_error *error) {
  const tn_recipe *recipe = source->recipe;
  char path[TN_PATH_MAX];
  if (!recipe->file) {
    *bytes = (tn_bytes){recipe->options.bytes.data, recipe->options.bytes.bytes};
    return TN_OK;
  }
  if (!tn__path_join(path, recipe->folder, recipe->file)) {
    return unreadable(recipe->folder, error);
  }
  if (!recipe->sealed && recipe->options.path == recipe->folder &&
      tn__file_kind(path) == TN_FILE_MISSING) {
    return tn__fail(error, TN_BAD_MODEL,
                    "\"%s\" is a folder with no saved_model.pb. Name a model's file, or a "
                    "SavedModel's own folder.",
                    recipe->options.name);
  }
  return read_whole(source, "", path, bytes, error);
}

static bool is_in(const char *folder, const char *subfolder, const char *path) {
  char joined[TN_PATH_MAX];
  return tn__path_join(joined, folder, subfolder) && tn__path_within(joined, path);
}

static bool is_repository(const char *folder) {
  static const char *const kinds[] = {"models--", "datasets--", "spaces--"};
  bool found = false;
  for (size_t i = 0; i < TN_COUNT(kinds); i++) {
    found |= strncmp(tn__path_name(folder), kinds[i], strlen(kinds[i])) == 0;
  }
  return found;
}

/* Whether `folder` is in HUB/models--NAME/snapshots/REVISION, as in a Hugging Face cache, and both
 * files are in that repository's blobs or the hub's. */
static bool share_a_cache(const char *folder, const char *model, const char *data) {
  char repository[TN_PATH_MAX];
  char hub[TN_PATH_MAX];
  for (snprintf(hub, sizeof hub, "%s", folder); *tn__path_name(hub);) {
    memcpy(repository, hub, sizeof hub);
    tn__path_to_folder(hub);
    if (is_repository(repository) && is_in(repository, "snapshots", folder) &&
        (is_in(hub, "blobs", model) || is_in(repository, "blobs", model)) &&
        (is_in(hub, "blobs", data) || is_in(repository, "blobs", data))) {
      return true;
    }
  }
  return false;
}

/* A link may lead to the folder that the model's own link leads to, or into the same cache. */
static bool is_beside_model(const tn_recipe *recipe, const char *resolved) {
  char model[TN_PATH_MAX];
  if (tn__path_within(recipe->folder, resolved)) {
    return true;
  }
  if (!recipe->options.path || recipe->options.path == recipe->folder ||
      !tn__path_resolve(recipe->options.path, model)) {
    return false;
  }
  if (share_a_cache(recipe->folder, model, resolved)) {
    return true;
  }
  tn__path_to_folder(model);
  return tn__path_within(model, resolved) != NULL;
}

tn_status tn__source_read(tn_source *source, const char *relative, tn_bytes *bytes,
                          tn_error *error) {
  const tn_recipe *recipe = source->recipe;
  char path[TN_PATH_MAX];
  char resolved[TN_PATH_MAX];
  if (!recipe->folder) {
    return tn__fail(error, TN_NOT_FOUND,
                    "The model keeps data in \"%s\". Load it from its path, or give the `folder` "
                    "that has that file.",
                    relative);
  }
  bool outside = !relative[0] || tn__path_escapes(relative);
  if (!outside &&
      !(tn__path_join(path, recipe->folder, relative) && tn__path_resolve(path, resolved))) {
    return tn__fail(error, TN_NOT_FOUND,
                    "The model keeps data in \"%s\", which cannot be found in \"%s\": %s.",
                    relative, recipe->folder, tn__os_failure());
  }
  if (outside || !is_beside_model(recipe, resolved)) {
    return tn__fail(error, TN_BAD_MODEL,
                    "The model names the file \"%s\", which is outside its folder \"%s\". Keep its "
                    "data beside it.",
                    relative, recipe->folder);
  }
  return read_whole(source, relative, resolved, bytes, error);
}

static bool hash_file(tn_file *file, uint8_t *chunk, uint64_t *hash) {
  bool whole = true;
  *hash = 0;
  for (uint64_t at = 0; whole && at < file->bytes; at += CHUNK_BYTES) {
    whole = tn__file_read(file, chunk, chunk_at(at, file->bytes));
    *hash = hash_chunk(*hash, chunk, chunk_at(at, file->bytes));
  }
  return whole;
}

bool tn__source_lend(tn_source *source, tn_loan *loan) {
  const tn_recipe *recipe = source->recipe;
  const source_file *model = source->files;
  char path[TN_PATH_MAX];
  if (!model || model->next || model->name[0] || (recipe->options.flags & TN_LOAD_MAP) ||
      !tn__path_join(path, recipe->folder, recipe->file) || !tn__file_open(path, &loan->file)) {
    return false;
  }
  loan->stamp = model->stamp;
  if (!tn__file_has_stamp(&loan->file, loan->stamp) || !tn__file_alias(&loan->file, loan->path)) {
    tn__file_close(&loan->file);
    return false;
  }
  tn__source_close(source);
  return true;
}

/* The stamp misses a write where the clock is coarse, and the hash misses one that was undone. */
bool tn__source_take_back(tn_source *source, tn_loan *loan) {
  uint8_t *chunk = tn__pages_map(CHUNK_BYTES);
  uint64_t hash;
  bool same = chunk && hash_file(&loan->file, chunk, &hash) &&
              hash == fingerprint_of(source->recipe, "")->hash &&
              tn__file_has_stamp(&loan->file, loan->stamp);
  tn__pages_unmap(chunk, CHUNK_BYTES);
  tn__file_close(&loan->file);
  return same;
}

typedef struct {
  tn_recipe *recipe;
  uint8_t *chunk;
  tn_status status;
  tn_error *error;
} noting;

static bool note_file(void *context, const char *path) {
  noting *notes = context;
  tn_file file;
  if (tn__file_kind(path) == TN_FILE_FOLDER) {
    return true;
  }
  if (!tn__file_open(path, &file)) {
    notes->status = unreadable(path, notes->error);
    return false;
  }
  uint64_t hash;
  bool whole = hash_file(&file, notes->chunk, &hash);
  tn__file_close(&file);
  const char *name = tn__path_within(notes->recipe->folder, path);
  notes->status = whole ? fingerprint(notes->recipe, name, path, file.bytes, hash, notes->error)
                        : cut_short(path, notes->error);
  return notes->status == TN_OK;
}

tn_status tn__source_note(tn_source *source, const char *pattern, tn_error *error) {
  tn_recipe *recipe = source->recipe;
  if (!recipe->folder) {
    return TN_OK;
  }
  /* A file that has gone would match no pattern. */
  for (const tn_fingerprint *known = recipe->fingerprints; known; known = known->next) {
    char path[TN_PATH_MAX];
    tn_file file;
    if (known->name[0] && tn__path_join(path, recipe->folder, known->name)) {
      if (!tn__file_open(path, &file)) {
        return unreadable(path, error);
      }
      tn__file_close(&file);
    }
  }
  noting notes = {.recipe = recipe, .chunk = tn__pages_map(CHUNK_BYTES), .error = error};
  if (!notes.chunk) {
    return tn__no_memory(error);
  }
  tn__glob(recipe->folder, pattern, note_file, &notes);
  tn__pages_unmap(notes.chunk, CHUNK_BYTES);
  return notes.status;
}

const char *tn__source_folder(const tn_source *source) { return source->recipe->folder; }

uint64_t tn__source_bytes(const tn_source *source) {
  uint64_t bytes = 0;
  for (const source_file *file = source->files; file; file = file->next) {
    bytes += file->contents.bytes;
  }
  return bytes;
}

void tn__source_keep(tn_source *source, tn_ledger *ledger) {
  source->ledger = ledger;
  tn__ledger_claim(ledger, TN_WEIGHTS, tn__source_bytes(source));
}

void tn__source_close(tn_source *source) {
  while (source->files) {
    source_file *file = source->files;
    source->files = file->next;
    drop(source, file);
  }
  source->ledger = NULL;
}

#include "cache/entry.h"

#include <stdio.h>
#include <string.h>

#include "cache/marks.h"
#include "os/folder.h"
#include "source/hash.h"
#include "source/original.h"

tn_status tn__entry_probe(tn_source *source, const tn_digest *variant,
                          char probe[TN_PROBE_DIGITS + 1], tn_error *error) {
  enum { SAMPLES = 16, SAMPLE_BYTES = 256 };
  const tn_buffer *given = &source->recipe->options.bytes;
  const tn_opened *opened = NULL;
  TN_TRY(tn__recipe_has_file(source->recipe) ? tn__source_peek(source, NULL, &opened, error)
                                             : TN_OK);
  uint64_t bytes = opened ? opened->file.bytes : given->bytes;
  size_t each = bytes < SAMPLE_BYTES ? (size_t)bytes : SAMPLE_BYTES;
  tn_digester digester = {0};
  tn__digest_add(&digester, variant, sizeof *variant);
  tn__digest_add(&digester, &bytes, sizeof bytes);
  for (uint64_t i = 0; i < SAMPLES; i++) {
    uint8_t sample[SAMPLE_BYTES];
    uint64_t at = (bytes - each) / (SAMPLES - 1) * i;
    if (opened && !tn__file_read_at(&opened->file, at, sample, each)) {
      return tn__original_unreadable(source->recipe->options.name, error);
    }
    tn__digest_add(&digester, opened ? sample : (const uint8_t *)given->data + at, each);
  }
  tn_digest digest = tn__digest_end(&digester);
  tn__digest_digits(&digest, TN_PROBE_DIGITS, probe);
  return TN_OK;
}

typedef struct {
  tn_source *source;
  const tn_digest *variant;
  char *files;
  bool may_read; /* the model itself, where it has no mark */
  bool has_digest;
  tn_digest digest; /* of the model itself */
  bool marked;      /* something, in the entry at hand */
  bool any_candidate;
  bool found;
} search;

static bool has_contents(search *looking, const tn_listed *file, const tn_opened *opened) {
  const tn_buffer *given = &looking->source->recipe->options.bytes;
  tn_digest digest;
  if (*file->name) {
    return tn__digest_file(&opened->file, &digest) == TN_OK &&
           tn__same_digest(&digest, &file->digest);
  }
  if (looking->may_read && !looking->has_digest && opened) {
    looking->has_digest = tn__digest_file(&opened->file, &looking->digest) == TN_OK;
  } else if (looking->may_read && !looking->has_digest) {
    looking->digest = tn__digest_of(given->data, given->bytes);
    looking->has_digest = true;
  }
  return looking->has_digest && tn__same_digest(&looking->digest, &file->digest);
}

static bool is_models_own(search *looking, const char *entry, const tn_listed *file) {
  tn_source *source = looking->source;
  const char *relative = *file->name ? file->name : NULL;
  const tn_opened *opened = NULL;
  if (!relative && !tn__recipe_has_file(source->recipe)) {
    return has_contents(looking, file, NULL);
  }
  if (tn__source_peek(source, relative, &opened, NULL) != TN_OK ||
      opened->file.bytes != file->bytes) {
    return false;
  }
  if (!tn__is_marked(entry, file, opened->place, opened->stamp)) {
    if (!has_contents(looking, file, opened)) {
      return false;
    }
    tn__mark(entry, file, opened->place, opened->stamp);
    looking->marked = true;
  }
  return tn__source_vouch(source, relative, file->hash, NULL) == TN_OK;
}

/* For an entry that was found before, so that the model's files play no part. */
static bool was_models_own(search *looking, const char *entry, const tn_listed *file) {
  const tn_recipe *recipe = looking->source->recipe;
  const tn_fingerprint *print = tn__fingerprint_of(recipe, file->name);
  (void)entry;
  return print ? print->bytes == file->bytes && print->hash == file->hash
               : !*file->name && !tn__recipe_has_file(recipe);
}

static bool add_prepared(search *looking, const char *entry, const tn_listed *file) {
  char path[TN_PATH_MAX];
  tn_file open;
  if (!tn__path_join(path, looking->files, file->name) || !tn__file_open(path, &open)) {
    return false;
  }
  tn_file_stamp stamp = tn__file_stamp(&open);
  bool whole = open.bytes == file->bytes;
  if (whole && !tn__is_marked(entry, file, path, stamp)) {
    bool settled = !tn__stamp_unsettled(stamp);
    uint64_t hash;
    whole = tn__hash_file(&open, &hash) == TN_OK && hash == file->hash;
    tn__mark(entry, file, path, whole && settled ? stamp : (tn_file_stamp){0});
    looking->marked = true;
  }
  tn__file_close(&open);
  return whole && tn__source_add_prepared(looking->source, path, stamp, file->hash, NULL) == TN_OK;
}

static bool take(search *looking, const char *entry,
                 bool (*fits)(search *, const char *entry, const tn_listed *)) {
  enum { MOST_COPIES = 64 };
  tn_manifest manifest;
  if (!tn__folder_is_trusted(entry) || !tn__manifest_read(entry, &manifest)) {
    return false;
  }
  bool good = tn__same_digest(&manifest.head.variant, looking->variant) &&
              tn__path_join(looking->files, entry, TN_PREPARED_FILES);
  size_t counts[2] = {0};
  size_t cursor = 0;
  looking->marked = false;
  for (tn_listed file; good && tn__manifest_next(&manifest, &cursor, &file);) {
    if (counts[file.prepared]++ == 0 && file.prepared) {
      tn__source_close(looking->source);
    }
    good = (file.prepared ? add_prepared : fits)(looking, entry, &file);
  }
  tn__free(manifest.data);
  if (looking->marked) {
    tn__marks_limit(entry, MOST_COPIES * counts[false] + 4 * counts[true]);
  }
  if (!good && counts[true]) {
    tn__source_close(looking->source);
  }
  return good && counts[false] && counts[true];
}

static bool try_candidate(void *context, const char *entry) {
  search *looking = context;
  tn_recipe *recipe = looking->source->recipe;
  looking->any_candidate = true;
  looking->found =
      strlen(tn__path_name(entry)) < sizeof recipe->entry && take(looking, entry, is_models_own);
  if (looking->found) {
    snprintf(recipe->entry, sizeof recipe->entry, "%s", tn__path_name(entry));
    tn__folder_touch(entry);
  }
  return !looking->found;
}

/* A failure may have been the machine's, so it is believed for a day only, and until the cache
 * may be larger. */
static tn_status recall_refusal(const char *cache, const char *probe, tn_error *why) {
  static const uint64_t day = TN_MS * 1000 * 60 * 60 * 24;
  char name[TN_ENTRY_NAME_MAX];
  char entry[TN_PATH_MAX];
  tn_manifest manifest;
  snprintf(name, sizeof name, "%s-" TN_REFUSED, probe);
  if (!tn__path_join(entry, cache, name) ||
      tn__stamp_clock() - tn__path_stamp(entry).written > day || !tn__folder_is_trusted(entry) ||
      !tn__manifest_read(entry, &manifest)) {
    return TN_NOT_FOUND;
  }
  tn__free(manifest.data);
  return tn__store_limit() > manifest.head.limit
             ? TN_NOT_FOUND
             : tn__fail(why, TN_UNSUPPORTED, "%s", manifest.head.refusal);
}

tn_status tn__entry_open(tn_source *source, const tn_digest *variant, char files[TN_PATH_MAX],
                         tn_error *why) {
  const tn_recipe *recipe = source->recipe;
  tn__store_drop_stale_draft(recipe->cache);
  search looking = {.source = source, .variant = variant, .files = files};
  char entry[TN_PATH_MAX];
  if (recipe->sealed && recipe->entry[0] && tn__path_join(entry, recipe->cache, recipe->entry) &&
      take(&looking, entry, was_models_own)) {
    tn__folder_touch(entry);
    return TN_OK;
  }
  char probe[TN_PROBE_DIGITS + 1];
  char pattern[TN_ENTRY_NAME_MAX];
  if (tn__entry_probe(source, variant, probe, NULL) != TN_OK) {
    return TN_NOT_FOUND; /* the load will say why */
  }
  snprintf(pattern, sizeof pattern, "%s-*", probe);
  tn__glob(recipe->cache, pattern, try_candidate, &looking);
  if (looking.any_candidate && !looking.found) {
    looking.may_read = true;
    tn__glob(recipe->cache, pattern, try_candidate, &looking);
  }
  return looking.found ? TN_OK : recall_refusal(recipe->cache, probe, why);
}

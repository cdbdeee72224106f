#include "cache/draft.h"

#include <stdio.h>
#include <string.h>

#include "cache/marks.h"
#include "os/folder.h"
#include "source/hash.h"
#include "source/original.h"

static tn_status unwritable(const char *path, tn_error *error) {
  return tn__fail(error, TN_NOT_FOUND, "Cannot write \"%s\": %s.", path, tn__os_failure());
}

/* A draft has its own refusal ready inside it, under the name that it would take in the cache. */
static bool name_refusal(const tn_draft *draft, const char *folder, char path[TN_PATH_MAX]) {
  char name[TN_ENTRY_NAME_MAX];
  snprintf(name, sizeof name, "%s-" TN_REFUSED, draft->probe);
  return tn__path_join(path, folder, name);
}

static bool write_refusal(const tn_draft *draft, const char *refusal) {
  char path[TN_PATH_MAX];
  tn_manifest_head head = draft->head;
  tn_writer out = {0};
  head.limit = tn__store_limit();
  snprintf(head.refusal, sizeof head.refusal, "%.*s", (int)sizeof head.refusal - 1, refusal);
  tn__utf8_repair(head.refusal);
  tn__manifest_begin(&out, &head);
  bool written = name_refusal(draft, draft->folder, path) && tn__folder_remove(path) &&
                 tn__folder_make_one(path) && tn__manifest_write(&out, path);
  tn__free(out.data);
  return written;
}

static bool replace(const char *cache, const char *name, const char *from) {
  char path[TN_PATH_MAX];
  return tn__path_join(path, cache, name) && tn__folder_remove(path) &&
         tn__folder_rename(from, path);
}

static bool publish_refusal(void *cache, const char *path) {
  return replace(cache, tn__path_name(path), path);
}

void tn__draft_end_crashed(const char *cache) {
  tn__glob(cache, TN_DRAFT "/*/*-" TN_REFUSED, publish_refusal, (void *)cache);
  tn__store_drop_draft(cache);
}

static void let_settle(tn_file_stamp stamp) {
  static const uint64_t longest = 2000 * TN_MS; /* another machine's clock may be far ahead */
  uint64_t left = tn__stamp_unsettled(stamp);
  _Atomic uint32_t never = 0;
  for (uint64_t until = tn__now() + (left <= longest ? left : 0); tn__now() < until;) {
    tn__wait(&never, 0, until);
  }
}

static tn_status list_original(tn_draft *draft, const char *name, tn_error *error) {
  const tn_recipe *recipe = draft->source->recipe;
  const tn_fingerprint *print = tn__fingerprint_of(recipe, name);
  const char *relative = *name ? name : NULL;
  tn_listed file = {.name = name};
  if (print) {
    const tn_opened *opened = NULL;
    TN_TRY(tn__source_peek(draft->source, relative, &opened, error));
    file.bytes = opened->file.bytes;
    draft->is_public &=
        opened->path && tn__folder_is_public(opened->path) && tn__folder_is_reachable(opened->path);
    if (tn__digest_file(&opened->file, &file.digest) != TN_OK ||
        tn__hash_file(&opened->file, &file.hash) != TN_OK) {
      return tn__original_unreadable(recipe->options.name, error);
    }
    if (file.hash == print->hash) {
      tn__mark(draft->folder, &file, opened->place, opened->stamp);
    }
    TN_TRY(tn__source_vouch(draft->source, relative, file.hash, error));
  } else {
    file.bytes = recipe->options.bytes.bytes;
    file.hash = tn__hash_bytes(recipe->options.bytes.data, file.bytes);
    file.digest = tn__digest_of(recipe->options.bytes.data, file.bytes);
  }
  tn__manifest_add(&draft->manifest, &file);
  tn_digester digester = {0};
  tn__digest_add(&digester, &draft->content, sizeof draft->content);
  tn__digest_text(&digester, name);
  tn__digest_add(&digester, &file.digest, sizeof file.digest);
  draft->content = tn__digest_end(&digester);
  return TN_OK;
}

tn_status tn__draft_begin(tn_draft *draft, tn_error *error) {
  const tn_recipe *recipe = draft->source->recipe;
  TN_TRY(tn__entry_probe(draft->source, &draft->head.variant, draft->probe, error));
  tn__store_drop_draft(recipe->cache);
  char drafts[TN_PATH_MAX];
  if (!tn__path_join(drafts, recipe->cache, TN_DRAFT) || !tn__folder_make(drafts) ||
      !tn__folder_is_trusted(drafts) || !tn__folder_make_temporary(drafts, draft->folder) ||
      !tn__path_join(draft->files, draft->folder, TN_PREPARED_FILES) ||
      !tn__folder_make_one(draft->files) ||
      !write_refusal(draft, "The engine crashed while it prepared the model.")) {
    return unwritable(recipe->cache, error);
  }
  draft->content = draft->head.variant;
  draft->is_public = recipe->file && tn__store_is_public(recipe->cache);
  tn__manifest_begin(&draft->manifest, &draft->head);
  TN_TRY(list_original(draft, "", error));
  for (const tn_fingerprint *print = recipe->fingerprints; print; print = print->next) {
    TN_TRY(*print->name ? list_original(draft, print->name, error) : TN_OK);
  }
  return TN_OK;
}

typedef struct {
  tn_draft *draft;
  char entry[TN_PATH_MAX]; /* what the folder will be called */
  tn_status status;
  tn_error *error;
} sealing;

static tn_status seal_file(const sealing *seal, const char *path) {
  tn_draft *draft = seal->draft;
  tn_file open;
  char future[TN_PATH_MAX];
  bool finished = tn__path_join(future, seal->entry, tn__path_within(draft->folder, path)) &&
                  tn__file_finish(path);
  if (finished && draft->is_public) {
    tn__folder_make_public(path); /* now, as it changes the stamp */
  }
  if (!finished || !tn__file_open(path, &open)) {
    return unwritable(path, seal->error);
  }
  tn_file_stamp stamp = tn__file_stamp(&open);
  let_settle(stamp);
  bool settled = !tn__stamp_unsettled(stamp);
  tn_listed file = {.prepared = true, .name = tn__path_name(path), .bytes = open.bytes};
  tn_status status = tn__hash_file(&open, &file.hash);
  tn__file_close(&open);
  if (status != TN_OK) {
    return tn__original_unreadable(path, seal->error);
  }
  tn__manifest_add(&draft->manifest, &file);
  tn__mark(draft->folder, &file, future, settled ? stamp : (tn_file_stamp){0});
  return tn__source_add_prepared(draft->source, path, stamp, file.hash, seal->error);
}

static bool seal_next(void *context, const char *path) {
  sealing *seal = context;
  seal->status = seal_file(seal, path);
  return seal->status == TN_OK;
}

static void name_entry(const tn_draft *draft, char name[TN_ENTRY_NAME_MAX]) {
  snprintf(name, TN_ENTRY_NAME_MAX, "%s-", draft->probe);
  tn__digest_digits(&draft->content, TN_CONTENT_DIGITS, name + strlen(name));
}

tn_status tn__draft_seal(tn_draft *draft, tn_error *error) {
  enum { NEARLY_NOTHING = 1 << 20 };
  char name[TN_ENTRY_NAME_MAX];
  tn_disk disk;
  sealing seal = {.draft = draft, .error = error};
  name_entry(draft, name);
  TN_TRY(tn__source_settle(draft->source, error));
  tn__source_close(draft->source);
  /* An engine may not notice that a write failed. */
  if (!tn__folder_disk(draft->folder, &disk) || disk.free_bytes < NEARLY_NOTHING) {
    return tn__fail(error, TN_NOT_FOUND, "The disk of the cache filled up.");
  }
  if (!tn__path_join(seal.entry, draft->source->recipe->cache, name)) {
    return unwritable(draft->folder, error);
  }
  seal.status = tn__fail(error, TN_UNSUPPORTED, "The engine prepared no files.");
  tn__glob(draft->files, "*", seal_next, &seal);
  return seal.status;
}

tn_status tn__draft_publish(tn_draft *draft, tn_error *error) {
  tn_recipe *recipe = draft->source->recipe;
  char name[TN_ENTRY_NAME_MAX];
  char path[TN_PATH_MAX];
  name_entry(draft, name);
  TN_TRY(tn__store_make_room(recipe->cache, draft->folder, error));
  bool whole = name_refusal(draft, draft->folder, path) && tn__folder_remove(path) &&
               tn__manifest_write(&draft->manifest, draft->folder);
  if (whole && draft->is_public) {
    tn__folder_make_public(draft->folder);
  }
  if (!whole || !replace(recipe->cache, name, draft->folder)) {
    return unwritable(recipe->cache, error);
  }
  if (name_refusal(draft, recipe->cache, path)) {
    tn__folder_remove(path);
  }
  memcpy(recipe->entry, name, sizeof name);
  return TN_OK;
}

void tn__draft_end(tn_draft *draft, const char *refusal) {
  const char *cache = draft->source->recipe->cache;
  if (refusal && draft->files[0] && tn__folder_remove(draft->files) &&
      write_refusal(draft, refusal)) {
    tn__draft_end_crashed(cache);
  }
  tn__store_drop_draft(cache);
  tn__free(draft->manifest.data);
}

#include "cache/store.h"

#include <stdlib.h>
#include <string.h>

#include "base/variables.h"
#include "cache/manifest.h"
#include "os/folder.h"

static const uint64_t USUAL_LIMIT = 10ULL << 30;
static const uint64_t LEFT_FREE = 256 << 20; /* on the disk, for everyone else */

/* ---- Where ----------------------------------------------------------------------------------- */

static bool is_switched_off(void) {
  bool on = true;
  return tn__env_switch("TENURE_CACHE", &on, NULL) == TN_OK && !on;
}

static bool find_nearest(const char *folder, char nearest[TN_PATH_MAX]) {
  bool named = tn__path_join(nearest, "", folder);
  while (named && tn__file_kind(nearest) == TN_FILE_MISSING && *tn__path_name(nearest)) {
    tn__path_to_folder(nearest);
  }
  return named;
}

/* Folders that root made in another's home would lock that user out of their own cache. */
static bool find_users_folder(char folder[TN_PATH_MAX]) {
  char path[TN_PATH_MAX];
  return tn__user_cache(path) && tn__path_join(folder, path, "tenure/prepared") &&
         find_nearest(folder, path) && !tn__folder_is_borrowed(path);
}

static bool find_folder(const char *given, char folder[TN_PATH_MAX]) {
  bool on;
  if (!given && tn__env_switch("TENURE_CACHE", &on, NULL) != TN_OK) {
    given = tn__env("TENURE_CACHE");
  }
  return given ? tn__path_absolute(given, folder) : find_users_folder(folder);
}

static const char *why_off(const tn_recipe *recipe) {
  const tn_load_options *options = &recipe->options;
  if (options->cache == TN_CACHE_OFF) {
    return "The option `cache` is off.";
  }
  if (options->cache == TN_CACHE_ON || options->cache_folder) {
    return NULL;
  }
  if (!recipe->file) {
    return "A model given as bytes or a range is written to disk only if the option `cache` is on.";
  }
  return is_switched_off() ? "TENURE_CACHE turns the cache off." : NULL;
}

tn_status tn__store_choose(tn_recipe *recipe, tn_error *error) {
  char folder[TN_PATH_MAX];
  if (!why_off(recipe) && find_folder(recipe->options.cache_folder, folder)) {
    recipe->cache = tn__arena_string(&recipe->arena, folder);
  }
  return recipe->arena.failed ? tn__no_memory(error) : TN_OK;
}

static const char NO_HOME[] = "This user has no home for a cache. Set TENURE_CACHE to a folder.";

const char *tn__store_why_none(const tn_recipe *recipe) {
  return why_off(recipe) ? why_off(recipe) : NO_HOME;
}

static tn_status read_limit(uint64_t *limit, tn_error *error) {
  double share = 0;
  *limit = USUAL_LIMIT;
  TN_TRY(tn__env_size("TENURE_CACHE_LIMIT", limit, &share, error));
  return share > 0 ? tn__fail(error, TN_INVALID_ARGUMENT,
                              "TENURE_CACHE_LIMIT takes a size, such as 2G, and not a share.")
                   : TN_OK;
}

uint64_t tn__store_limit(void) {
  uint64_t limit;
  return read_limit(&limit, NULL) == TN_OK ? limit : 0;
}

static tn_status too_large(tn_error *why) {
  return tn__fail(why, TN_UNSUPPORTED,
                  "The model is larger than the cache may be. Raise TENURE_CACHE_LIMIT.");
}

static tn_status check_readable(const char *cache, tn_error *why) {
  return tn__folder_is_forbidden(cache)
             ? tn__fail(why, TN_UNSUPPORTED,
                        "This user may not read the cache \"%s\". Have its owner open it and the "
                        "folders above it to this user, or set TENURE_CACHE.",
                        cache)
             : TN_OK;
}

tn_status tn__store_check(const char *cache, uint64_t bytes, bool asked, tn_error *why) {
  char nearest[TN_PATH_MAX];
  tn_disk disk;
  uint64_t limit;
  TN_TRY(read_limit(&limit, why));
  TN_TRY(check_readable(cache, why));
  if (!find_nearest(cache, nearest) || !tn__folder_is_writable(nearest) ||
      !tn__folder_disk(nearest, &disk)) {
    return tn__fail(
        why, TN_UNSUPPORTED,
        "The cache \"%s\" cannot be written: %s. Fill it beforehand with `tenure "
        "prepare`, as this user or as root with entries that all may read, or set TENURE_CACHE.",
        cache, tn__os_failure());
  }
  if (disk.in_memory && !asked) {
    return tn__fail(why, TN_UNSUPPORTED,
                    "The cache \"%s\" is in memory, where an entry would cost more than it saves. "
                    "Set TENURE_CACHE to a folder on a disk.",
                    cache);
  }
  if (disk.remote && !asked) {
    return tn__fail(why, TN_UNSUPPORTED,
                    "The cache \"%s\" is on a network, where another machine could remove an "
                    "entry that is in use. Set TENURE_CACHE to a folder on a local disk.",
                    cache);
  }
  /* An engine may write the weights twice over, and then arrange them in a second file. */
  if (disk.free_bytes < 4 * bytes + (asked ? 0 : LEFT_FREE)) {
    return tn__fail(why, TN_UNSUPPORTED, "The disk of the cache \"%s\" is too full.", cache);
  }
  return bytes > limit ? too_large(why) : TN_OK;
}

/* ---- What is there --------------------------------------------------------------------------- */

typedef struct {
  char name[TN_ENTRY_NAME_MAX];
  uint64_t bytes;
  uint64_t used;
  bool is_whole;
  tn_manifest_head head;
} stored;

static bool is_digits(const char *text, size_t count) {
  return strspn(text, "0123456789abcdef") == count;
}

static bool is_ours(const char *name) {
  const char *rest = name + TN_PROBE_DIGITS + 1;
  return is_digits(name, TN_PROBE_DIGITS) && name[TN_PROBE_DIGITS] == '-' &&
         (strcmp(rest, TN_REFUSED) == 0 ||
          (is_digits(rest, TN_CONTENT_DIGITS) && !rest[TN_CONTENT_DIGITS]));
}

static bool add_size(void *bytes, const char *path) {
  *(uint64_t *)bytes += tn__path_stamp(path).bytes;
  return true;
}

static uint64_t size_of(const char *entry) {
  uint64_t bytes = 0;
  tn__glob(entry, TN_PREPARED_FILES "/*", add_size, &bytes);
  return bytes;
}

static bool add_stored(void *list, const char *path) {
  if (is_ours(tn__path_name(path))) {
    tn_manifest manifest;
    stored found = {.bytes = size_of(path), .used = tn__path_stamp(path).written};
    memcpy(found.name, tn__path_name(path), strlen(tn__path_name(path)));
    found.is_whole = tn__manifest_read(path, &manifest);
    found.head = manifest.head;
    tn__free(manifest.data);
    tn__write(list, &found, sizeof found);
  }
  return true;
}

static int latest_first(const void *one, const void *other) {
  uint64_t first = ((const stored *)one)->used;
  uint64_t second = ((const stored *)other)->used;
  return (first < second) - (first > second);
}

/* Free `*all` with tn__free. */
static tn_status list(const char *cache, stored **all, size_t *count, tn_error *error) {
  tn_writer found = {0};
  tn__glob(cache, "*-*", add_stored, &found);
  *count = found.failed ? 0 : found.length / sizeof **all;
  if (*count) {
    qsort(found.data, *count, sizeof **all, latest_first);
  }
  return tn__writer_finish(&found, (void **)all, error);
}

static bool note_public(void *found, const char *path) {
  *(bool *)found =
      is_ours(tn__path_name(path)) && tn__folder_is_trusted(path) && tn__folder_is_public(path);
  return !*(bool *)found;
}

bool tn__store_is_public(const char *cache) {
  bool found = false;
  tn__glob(cache, "*-*", note_public, &found);
  return found;
}

static bool drop(const char *cache, const char *name) {
  char path[TN_PATH_MAX];
  return tn__path_join(path, cache, name) && tn__folder_remove(path);
}

void tn__store_drop_draft(const char *cache) { drop(cache, TN_DRAFT); }

void tn__store_drop_stale_draft(const char *cache) {
  char path[TN_PATH_MAX];
  intptr_t lock;
  if (tn__path_join(path, cache, TN_DRAFT) && tn__file_kind(path) != TN_FILE_MISSING &&
      tn__folder_lock(cache, false, &lock)) {
    tn__store_drop_draft(cache);
    tn__folder_unlock(lock);
  }
}

tn_status tn__store_lock(const char *cache, bool asked, intptr_t *lock, tn_error *error) {
  return (!asked || tn__folder_make(cache)) && tn__folder_lock(cache, true, lock)
             ? TN_OK
             : tn__fail(error, TN_UNSUPPORTED, "The cache \"%s\" cannot be written: %s.", cache,
                        tn__os_failure());
}

tn_status tn__store_make_room(const char *cache, const char *draft, tn_error *why) {
  enum { OVERHEAD = 16 << 10, MOST_ENTRIES = 4096 };
  uint64_t limit;
  TN_TRY(read_limit(&limit, why));
  uint64_t total = size_of(draft);
  if (total > limit) {
    return too_large(why);
  }
  stored *all = NULL;
  size_t count;
  TN_TRY(list(cache, &all, &count, why));
  for (size_t i = 0; i < count; i++) {
    total += all[i].is_whole ? all[i].bytes + OVERHEAD : 0;
    if (!all[i].is_whole || total > limit || i >= MOST_ENTRIES) {
      drop(cache, all[i].name);
    }
  }
  tn__free(all);
  return TN_OK;
}

/* ---- The public calls ------------------------------------------------------------------------ */

static tn_status list_for_user(const char *given, char folder[TN_PATH_MAX], stored **all,
                               size_t *count, tn_error *error) {
  if ((given && !*given) || !find_folder(given, folder)) {
    return tn__fail(error, TN_NOT_FOUND, "%s", given ? "The cache's folder has no name." : NO_HOME);
  }
  TN_TRY(check_readable(folder, error));
  tn__store_drop_stale_draft(folder);
  return list(folder, all, count, error);
}

tn_status tn_cache_list(const char *folder, tn_cache_info **info, tn_error *error) {
  typedef struct {
    tn_cache_entry entry;
    tn_manifest_head head;
  } item;
  struct {
    tn_cache_info info;
    char folder[TN_PATH_MAX];
    item items[]; /* and then the pointers to them */
  } * block;
  if (!info) {
    return tn__missing(error, "info");
  }
  *info = NULL;
  char path[TN_PATH_MAX];
  uint64_t limit;
  stored *all = NULL;
  size_t count;
  TN_TRY(read_limit(&limit, error));
  TN_TRY(list_for_user(folder, path, &all, &count, error));
  if (!(block = tn__alloc(1, sizeof *block + count * (sizeof(item) + sizeof(void *))))) {
    tn__free(all);
    return tn__no_memory(error);
  }
  const tn_cache_entry **entries = (const tn_cache_entry **)(block->items + count);
  block->info = (tn_cache_info){memcpy(block->folder, path, strlen(path)), limit, entries, count};
  for (size_t i = 0; i < count; i++) {
    tn_manifest_head *head = memcpy(&block->items[i].head, &all[i].head, sizeof *head);
    const char *refusal = !all[i].is_whole
                              ? "It is damaged, another user's, or from another version of tenure."
                          : head->refusal[0] ? head->refusal
                                             : NULL;
    block->items[i].entry =
        (tn_cache_entry){head->model,  head->engine,        head->engine_version,
                         all[i].bytes, all[i].used / TN_MS, refusal};
    entries[i] = &block->items[i].entry;
  }
  tn__free(all);
  *info = &block->info;
  return TN_OK;
}

tn_status tn_cache_clear(const char *folder, tn_error *error) {
  char path[TN_PATH_MAX];
  stored *all = NULL;
  size_t count;
  TN_TRY(list_for_user(folder, path, &all, &count, error));
  tn_status status = TN_OK;
  for (size_t i = 0; i < count; i++) {
    if (!drop(path, all[i].name)) {
      status = tn__fail(error, TN_UNSUPPORTED, "Cannot remove \"%s\" from \"%s\": %s.", all[i].name,
                        path, tn__os_failure());
    }
  }
  tn__free(all);
  return status;
}

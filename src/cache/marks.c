#include "cache/marks.h"

#include <string.h>

#include "os/folder.h"

static const char MARKS[] = "seen";
static _Atomic uint64_t recent[512];

typedef struct {
  _Atomic uint64_t *slot;
  uint64_t word;
  char folder[TN_PATH_MAX];
  char path[TN_PATH_MAX];
} mark;

static bool find(const char *entry, const tn_listed *file, const char *path, tn_file_stamp stamp,
                 mark *found) {
  static const uint64_t second = 1000 * TN_MS;
  static const uint64_t year_2001 = 978307200;
  /* Images that are built to be reproducible give all files one early time. */
  if (!path || stamp.changed / second < year_2001) {
    return false;
  }
  /* A device's number differs between containers and boots, and nanoseconds tell enough. */
  stamp.device = stamp.changed % second ? 0 : stamp.device;
  tn_digester digester = {0};
  tn__digest_add(&digester, &stamp, sizeof stamp);
  tn__digest_add(&digester, &file->hash, sizeof file->hash);
  tn__digest_add(&digester, &file->digest, sizeof file->digest);
  tn__digest_text(&digester, path);
  tn_digest digest = tn__digest_end(&digester);
  char name[33];
  tn__digest_digits(&digest, sizeof name - 1, name);
  memcpy(&found->word, digest.bytes, sizeof found->word);
  found->slot = &recent[(digest.bytes[8] << 8 | digest.bytes[9]) % TN_COUNT(recent)];
  return tn__path_join(found->folder, entry, MARKS) &&
         tn__path_join(found->path, found->folder, name);
}

bool tn__is_marked(const char *entry, const tn_listed *file, const char *path,
                   tn_file_stamp stamp) {
  mark found;
  return find(entry, file, path, stamp, &found) &&
         (*found.slot == found.word || tn__file_kind(found.path) == TN_FILE_REGULAR);
}

void tn__mark(const char *entry, const tn_listed *file, const char *path, tn_file_stamp stamp) {
  mark found;
  tn_file empty;
  if (find(entry, file, path, stamp, &found)) {
    *found.slot = found.word;
    if (tn__folder_make_one(found.folder) && tn__file_create(found.path, &empty)) {
      tn__file_close(&empty);
    }
  }
}

static bool count_one(void *count, const char *path) {
  (void)path;
  ++*(size_t *)count;
  return true;
}

void tn__marks_limit(const char *entry, size_t most) {
  char folder[TN_PATH_MAX];
  size_t count = 0;
  if (tn__path_join(folder, entry, MARKS)) {
    tn__glob(folder, "*", count_one, &count);
    if (count > most) {
      tn__folder_remove(folder);
    }
  }
}

/* The system's own list, which every language sets. The C library's copy misses most of those. */
#include "os/env.h"

#include <stdlib.h>
#include <string.h>

#include "os/windows/system.h"

/* Each value that has been read is kept for good, as UTF-8. */
typedef struct kept {
  struct kept *next;
  char text[];
} kept;

static const char *keep(const char *text) {
  static kept *_Atomic all;
  for (const kept *each = all; each; each = each->next) {
    if (strcmp(each->text, text) == 0) {
      return each->text;
    }
  }
  kept *added = malloc(sizeof *added + strlen(text) + 1);
  if (!added) {
    return NULL;
  }
  memcpy(added->text, text, strlen(text) + 1);
  added->next = all;
  while (!atomic_compare_exchange_weak(&all, &added->next, added)) {
  }
  return added->text;
}

const char *tn__env(const char *name) {
  wchar_t wide[2][TN_PATH_MAX];
  char value[TN_PATH_MAX];
  DWORD length =
      tn__widen(name, wide[0]) ? GetEnvironmentVariableW(wide[0], wide[1], TN_PATH_MAX) : 0;
  return length > 0 && length < TN_PATH_MAX && tn__narrow(wide[1], value) ? keep(value) : NULL;
}

/* The C library sets both its copy and the system's, under a lock. */
void tn__env_set(const char *name, const char *value) { _putenv_s(name, value); }

bool tn__user_cache(char folder[TN_PATH_MAX]) {
  const char *cache = tn__env("XDG_CACHE_HOME");
  cache = cache && tn__path_is_absolute(cache) ? cache : tn__env("LOCALAPPDATA");
  return cache && tn__path_is_absolute(cache) && tn__path_join(folder, "", cache);
}

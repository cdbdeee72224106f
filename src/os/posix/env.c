#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "os/env.h"
#include "os/posix/dialect.h"

const char *tn__env(const char *name) {
  const char *value = TN_GETENV(name);
  return value && *value ? value : NULL;
}

/* A copy of the environment's list, followed by the text of the one entry that is new. */
typedef struct list {
  struct list *earlier; /* so that a leak checker can reach them all */
  char *entries[];
} list;

static list *list_with(char *const *old, const char *name, const char *value) {
  size_t count = 0;
  while (old && old[count]) {
    count++;
  }
  size_t length = strlen(name);
  size_t text_bytes = length + strlen(value) + 2;
  list *made = calloc(1, sizeof *made + (count + 2) * sizeof(char *) + text_bytes);
  if (!made) {
    return NULL;
  }
  char **end = made->entries;
  for (size_t i = 0; i < count && old[i]; i++) {
    if (strncmp(old[i], name, length) != 0 || old[i][length] != '=') {
      *end++ = old[i];
    }
  }
  *end = (char *)(made->entries + count + 2);
  snprintf(*end, text_bytes, "%s=%s", name, value);
  return made;
}

/* setenv may free the list that another thread's getenv is walking. So a new list is published with
 * one store, and no old one is ever changed or freed. */
void tn__env_set(const char *name, const char *value) {
  static list *_Atomic published;
  for (const char *now; !(now = getenv(name)) || strcmp(now, value) != 0;) {
    char **old = __atomic_load_n(&TN_ENVIRON, __ATOMIC_ACQUIRE);
    list *made = list_with(old, name, value);
    if (!made) {
      return;
    }
    if (__atomic_compare_exchange_n(&TN_ENVIRON, &old, made->entries, false, __ATOMIC_SEQ_CST,
                                    __ATOMIC_SEQ_CST)) {
      made->earlier = atomic_exchange(&published, made);
      return;
    }
    free(made);
  }
}

bool tn__user_cache(char folder[TN_PATH_MAX]) {
  const char *cache = tn__env("XDG_CACHE_HOME");
  if (cache && tn__path_is_absolute(cache)) {
    return tn__path_join(folder, "", cache);
  }
  const char *home = tn__env("HOME");
  char storage[2048];
  struct passwd user;
  struct passwd *found = NULL;
  if (!home && getpwuid_r(getuid(), &user, storage, sizeof storage, &found) == 0 && found) {
    home = user.pw_dir;
  }
  return home && tn__path_is_absolute(home) && tn__path_join(folder, home, TN_HOME_CACHE);
}

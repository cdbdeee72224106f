#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "os/env.h"

const char *tn__env(const char *name) {
  const char *value = secure_getenv(name);
  return value && *value ? value : NULL;
}

void tn__env_set(const char *name, const char *value) {
  /* Another thread may be reading the environment, so it is left alone where it is right. */
  const char *current = getenv(name);
  if (!current || strcmp(current, value) != 0) {
    setenv(name, value, 1);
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
  return home && tn__path_is_absolute(home) && tn__path_join(folder, home, ".cache");
}

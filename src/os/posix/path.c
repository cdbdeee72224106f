#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "os/path.h"

_Static_assert(TN_PATH_MAX >= PATH_MAX, "realpath writes that many");

bool tn__path_resolve(const char *path, char resolved[TN_PATH_MAX]) {
  return realpath(path, resolved) != NULL;
}

bool tn__path_join(char joined[TN_PATH_MAX], const char *folder, const char *name) {
  size_t length = strlen(folder);
  const char *slash = length == 0 || folder[length - 1] == '/' ? "" : "/";
  if (snprintf(joined, TN_PATH_MAX, "%s%s%s", folder, slash, name) >= TN_PATH_MAX) {
    errno = ENAMETOOLONG;
    return false;
  }
  return true;
}

bool tn__path_for_library(const char *path, tn_path_unit native[TN_PATH_MAX]) {
  return tn__path_join(native, "", path);
}

bool tn__path_absolute(const char *path, char absolute[TN_PATH_MAX]) {
  char folder[TN_PATH_MAX] = "";
  return (tn__path_is_absolute(path) || getcwd(folder, sizeof folder)) &&
         tn__path_join(absolute, folder, path);
}

bool tn__path_is_absolute(const char *path) { return path[0] == '/'; }

bool tn__path_is_bare(const char *path) { return tn__path_name(path) == path; }

const char *tn__path_name(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? slash + 1 : path;
}

void tn__path_to_folder(char *path) {
  size_t name = (size_t)(tn__path_name(path) - path);
  path[name > 1 ? name - 1 : name] = '\0'; /* the root keeps its slash */
}

const char *tn__path_within(const char *folder, const char *path) {
  size_t length = strlen(folder);
  if (length == 0 || strncmp(path, folder, length) != 0) {
    return NULL;
  }
  if (folder[length - 1] == '/') {
    return path + length;
  }
  return path[length] == '/' ? path + length + 1 : NULL;
}

bool tn__path_escapes(const char *relative) {
  for (const char *dots = relative; (dots = strstr(dots, "..")); dots++) {
    if ((dots == relative || dots[-1] == '/') && (dots[2] == '/' || dots[2] == '\0')) {
      return true;
    }
  }
  return tn__path_is_absolute(relative);
}

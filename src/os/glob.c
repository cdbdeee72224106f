/* Not the C library's glob, which Android lacks before API 28. */
#include "os/glob.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "os/file.h"

typedef struct {
  char **paths;
  size_t count;
  const char *folder; /* that is being looked into */
} matches;

static void add(matches *found, const char *path) {
  bool is_full = (found->count & (found->count - 1)) == 0;
  char **paths =
      is_full ? realloc(found->paths, (2 * found->count + 1) * sizeof *paths) : found->paths;
  if (paths) {
    found->paths = paths;
    found->count += (paths[found->count] = strdup(path)) != NULL;
  }
}

static void add_name(void *context, const char *name) {
  matches *found = context;
  char path[TN_PATH_MAX];
  if (tn__path_join(path, found->folder, name)) {
    add(found, path);
  }
}

static void add_within(matches *found, const char *folder, const char *pattern) {
  char path[TN_PATH_MAX];
  found->folder = folder;
  if (strpbrk(pattern, "*?")) {
    tn__folder_match(folder, pattern, add_name, found);
  } else if (tn__path_join(path, folder, pattern) && tn__file_kind(path) != TN_FILE_MISSING) {
    add(found, path);
  }
}

static void free_matches(matches *found) {
  while (found->count > 0) {
    free(found->paths[--found->count]);
  }
  free(found->paths);
}

static int by_text(const void *one, const void *other) {
  return strcmp(*(char *const *)one, *(char *const *)other);
}

void tn__glob(const char *folder, const char *pattern, bool (*visit)(void *, const char *path),
              void *context) {
  char parts[TN_PATH_MAX];
  char *rest = NULL;
  matches found = {0};
  snprintf(parts, sizeof parts, "%s", pattern);
  add(&found, folder);
  for (char *part = strtok_r(parts, "/", &rest); part; part = strtok_r(NULL, "/", &rest)) {
    matches above = found;
    found = (matches){0};
    for (size_t i = 0; i < above.count; i++) {
      add_within(&found, above.paths[i], part);
    }
    free_matches(&above);
  }
  if (found.count > 1) {
    qsort(found.paths, found.count, sizeof *found.paths, by_text);
  }
  for (size_t i = 0; i < found.count && visit(context, found.paths[i]); i++) {
  }
  free_matches(&found);
}

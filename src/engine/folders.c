#include "engine/folders.h"

#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "os/library.h"

typedef struct added_folder {
  struct added_folder *_Atomic next;
  char path[];
} added_folder;

static added_folder *_Atomic folders;

tn_status tn_engine_add_folder(const char *path, tn_error *error) {
  char absolute[TN_PATH_MAX];
  if (!path || !path[0] || !tn__path_absolute(path, absolute)) {
    return tn__fail(error, TN_INVALID_ARGUMENT, "The folder's path is empty or too long.");
  }
  added_folder *added = tn__alloc(1, sizeof *added + strlen(absolute) + 1);
  if (!added) {
    return tn__no_memory(error);
  }
  memcpy(added->path, absolute, strlen(absolute) + 1);
  added_folder *known = NULL;
  for (added_folder *_Atomic *end = &folders; !atomic_compare_exchange_strong(end, &known, added);
       known = NULL) {
    if (strcmp(known->path, absolute) == 0) {
      tn__free(added);
      break;
    }
    end = &known->next;
  }
  return TN_OK;
}

const char *tn__engine_folder(size_t index) {
  const added_folder *found = folders;
  for (; found && index > 0; index--) {
    found = found->next;
  }
  return found ? found->path : NULL;
}

tn_status tn_engine_cache(char **folder, tn_error *error) {
  char cache[TN_PATH_MAX];
  char engines[TN_PATH_MAX];
  if (!folder) {
    return tn__missing(error, "folder");
  }
  *folder = NULL;
  if (!tn__user_cache(cache) || !tn__path_join(engines, cache, "tenure/engines")) {
    return tn__fail(error, TN_NOT_FOUND, "This user has no cache. Set HOME or XDG_CACHE_HOME.");
  }
  *folder = tn__strdup(engines);
  return *folder ? TN_OK : tn__no_memory(error);
}

static bool is_file_in(const char *folder, const char *name, char path[TN_PATH_MAX]) {
  char joined[TN_PATH_MAX];
  return tn__path_join(joined, folder, name) && tn__file_kind(joined) == TN_FILE_REGULAR &&
         tn__path_resolve(joined, path);
}

static bool find_command(char path[TN_PATH_MAX]) {
  char folder[TN_PATH_MAX];
  if (!tn__library_path(&folders, folder)) {
    return false;
  }
  tn__path_to_folder(folder);
  return is_file_in(folder, TN_PROGRAM("tenure"), path) ||
         is_file_in(folder, TN_PROGRAM("../bin/tenure"), path);
}

void tn__command_to_type(char typed[TN_PATH_MAX]) {
  char path[TN_PATH_MAX] = "";
  bool found = find_command(path);
#ifdef _WIN32
  /* PowerShell takes a line that starts with a quote for text, so that opens after the root. */
  const char *quote = strpbrk(path, " &^;,=()'{}") ? "\"" : "";
  int bare = path[0] == '\\' ? 2 : 3;
  found = found && !strpbrk(path, "$`%"); /* which one shell or the other expands within quotes */
#else
  const char *quote = strpbrk(path, " \t\n\"`\\$&|;<>()[]{}*?!") ? "'" : "";
  int bare = 0;
  found = found && !strchr(path, '\'');
#endif
  if (!found || snprintf(typed, TN_PATH_MAX, "%.*s%s%s%s", bare, path, quote, path + bare, quote) >=
                    TN_PATH_MAX) {
    snprintf(typed, TN_PATH_MAX, "tenure");
  }
}

#include <link.h>
#include <stdio.h>
#include <string.h>

#include "os/posix/system.h"

typedef struct {
  const char *name;
  char *path;
} search;

static int take_if_named(struct dl_phdr_info *library, size_t size, void *context) {
  (void)size;
  const search *wanted = context;
  return library->dlpi_name && strcmp(tn__path_name(library->dlpi_name), wanted->name) == 0 &&
         snprintf(wanted->path, TN_PATH_MAX, "%s", library->dlpi_name) > 0;
}

bool tn__library_named(const char *name, char path[TN_PATH_MAX]) {
  return dl_iterate_phdr(take_if_named, &(search){name, path}) != 0;
}

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>

#include "os/os.h"

void *tn__library_open(const char *path, char *why, size_t why_size) {
  void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (!library) {
    const char *words = dlerror();
    snprintf(why, why_size, "%s", words ? words : "it could not be opened");
  }
  return library;
}

void *tn__library_symbol(void *library, const char *name) { return dlsym(library, name); }

bool tn__library_file(void *library, char path[TN_PATH_MAX]) {
  struct link_map *map = NULL;
  return dlinfo(library, RTLD_DI_LINKMAP, &map) == 0 && tn__path_resolve(map->l_name, path);
}

bool tn__library_path(const void *address, char path[TN_PATH_MAX]) {
  Dl_info found;
  struct link_map *map = NULL;
  if (!dladdr1(address, &found, (void **)&map, RTLD_DL_LINKMAP)) {
    return false;
  }
  /* The main program's entry has no name. */
  return tn__path_resolve(map->l_name[0] ? map->l_name : "/proc/self/exe", path);
}

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>

#include "os/glibc/allocations.h"
#include "os/glibc/early.h"
#include "os/glibc/imports.h"
#include "os/glibc/statics.h"
#include "os/library.h"

/* A bare name would be looked for on behalf of another library, without our own search path. */
static bool can_open_early(const char *path) {
  char loaded[TN_PATH_MAX];
  return !(tn__path_is_bare(path) && tn__has_own_search_path()) &&
         !tn__library_is_loaded(path, loaded);
}

void *tn__library_open(const char *path, char *why, size_t why_size) {
  enum { MODE = RTLD_NOW | RTLD_LOCAL };
  void *library = can_open_early(path) ? tn__open_early(path, MODE, tn__statics_guard) : NULL;
  library = library ? library : dlopen(path, MODE);
  struct link_map *map = NULL;
  if (!library) {
    const char *words = dlerror();
    snprintf(why, why_size, "%s", words ? words : "it could not be opened");
  } else if (dlinfo(library, RTLD_DI_LINKMAP, &map) == 0 && map->l_name[0]) {
    tn__statics_guard(map->l_name);
    tn__allocations_watch(map->l_name);
  }
  return library;
}

bool tn__library_is_loaded(const char *name, char path[TN_PATH_MAX]) {
  void *library = dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
  if (!library) {
    return false;
  }
  struct link_map *map = NULL;
  if (dlinfo(library, RTLD_DI_LINKMAP, &map) != 0 || !tn__path_resolve(map->l_name, path)) {
    snprintf(path, TN_PATH_MAX, "%s", name);
  }
  dlclose(library);
  return true;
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

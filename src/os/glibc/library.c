#include <dlfcn.h>
#include <link.h>

#include "os/library.h"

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

/* Libraries as the system's loader gives them, with none of their imports changed. */
#include "os/library.h"

#include <dlfcn.h>
#include <stdio.h>

#include "os/posix/system.h"
#include "os/tally.h"

const bool tn__tally_sees_libraries = false;

void *tn__library_open(const char *path, char *why, size_t why_size) {
  void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (!library) {
    const char *words = dlerror();
    snprintf(why, why_size, "%s", words ? words : "it could not be opened");
  }
  return library;
}

/* A library inside an APK has a path that only the loader can follow. */
static void resolve_if_possible(const char *name, char path[TN_PATH_MAX]) {
  if (tn__path_is_bare(name) || !tn__path_resolve(name, path)) {
    snprintf(path, TN_PATH_MAX, "%s", name);
  }
}

bool tn__library_is_loaded(const char *name, char path[TN_PATH_MAX]) {
  char loaders[TN_PATH_MAX];
  if (tn__path_is_bare(name) && tn__library_named(name, loaders)) {
    resolve_if_possible(loaders, path);
    return true;
  }
  void *library = dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
  if (library) {
    resolve_if_possible(name, path);
    dlclose(library);
  }
  return library != NULL;
}

bool tn__library_path(const void *address, char path[TN_PATH_MAX]) {
  Dl_info found;
  if (!dladdr(address, &found) || !found.dli_fname) {
    return false;
  }
  resolve_if_possible(found.dli_fname, path);
  return true;
}

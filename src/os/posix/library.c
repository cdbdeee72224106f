#include <dlfcn.h>
#include <stdio.h>

#include "os/library.h"

void *tn__library_symbol(void *library, const char *name) { return dlsym(library, name); }

bool tn__library_is_loaded(const char *name, char path[TN_PATH_MAX]) {
  void *library = dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
  if (!library) {
    return false;
  }
  if (!tn__library_file(library, path)) {
    snprintf(path, TN_PATH_MAX, "%s", name);
  }
  dlclose(library);
  return true;
}

bool tn__library_exporting(const char *symbol, char path[TN_PATH_MAX]) {
  /* Not RTLD_DEFAULT, which also sees what was loaded privately together with us. */
  void *everyone = dlopen(NULL, RTLD_LAZY);
  if (!everyone) {
    return false;
  }
  void *address = dlsym(everyone, symbol);
  dlclose(everyone);
  return address && tn__library_path(address, path);
}

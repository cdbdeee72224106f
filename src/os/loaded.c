#include "os/loaded.h"

#include <dlfcn.h>

bool tn__library_is_loaded(const char *name) {
  void *library = dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
  if (!library) {
    return false;
  }
  dlclose(library);
  return true;
}

#include <dlfcn.h>

#include "os/library.h"

#ifdef __APPLE__
const char *const tn__system_library_folders[] = {"/opt/homebrew/lib", "/usr/local/lib", NULL};
#else
const char *const tn__system_library_folders[] = {"", NULL};
#endif

void *tn__library_symbol(void *library, const char *name) { return dlsym(library, name); }

const void *tn__library_start(const void *address) {
  Dl_info found;
  return address && dladdr(address, &found) ? found.dli_fbase : NULL;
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

#include <dlfcn.h>

#include "os/allocator.h"

static bool same_library(void *address, const char *symbol) {
  Dl_info first;
  Dl_info second;
  return dladdr(address, &first) && dladdr(dlsym(RTLD_DEFAULT, symbol), &second) &&
         first.dli_fbase == second.dli_fbase;
}

/* A program that is
 * not position-independent (Node, Debian's Python) has a stub of its own for each function whose
 * address it takes, and dlsym finds that. So a second function of the allocator's is asked too. */
void *tn__allocator_symbol(const char *symbol) {
  void *address = dlsym(RTLD_DEFAULT, symbol);
  bool same =
      address && (same_library(address, "malloc") || same_library(address, "malloc_usable_size"));
  return same ? address : NULL;
}

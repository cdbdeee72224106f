#include "os/allocator.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdlib.h>

typedef const char *(*version_call)(void);
typedef int (*mallctl_call)(const char *, void *, size_t *, void *, size_t);

static bool same_library(void *address, const char *symbol) {
  Dl_info first;
  Dl_info second;
  return dladdr(address, &first) && dladdr(dlsym(RTLD_DEFAULT, symbol), &second) &&
         first.dli_fbase == second.dli_fbase;
}

/* Whether `symbol` comes from the library that this process's malloc comes from. A program that is
 * not position-independent (Node, Debian's Python) has a stub of its own for each function whose
 * address it takes, and dlsym finds that. So a second function of the allocator's is asked too. */
static void *allocator_symbol(const char *symbol) {
  void *address = dlsym(RTLD_DEFAULT, symbol);
  bool same =
      address && (same_library(address, "malloc") || same_library(address, "malloc_usable_size"));
  return same ? address : NULL;
}

static _Atomic bool known;
static _Atomic size_t cache_depth; /* zero unless the allocator is glibc's */
static _Atomic mallctl_call mallctl;

static size_t cache_depth_of(const char *glibc_version) {
  char *minor = NULL;
  return strtol(glibc_version, &minor, 10) > 2 || strtol(minor + 1, NULL, 10) >= 43 ? 16 : 7;
}

/* Threads that race here find the same. */
static void look(void) {
  if (!known) {
    version_call version = (version_call)allocator_symbol("gnu_get_libc_version");
    cache_depth = version ? cache_depth_of(version()) : 0;
    mallctl = (mallctl_call)allocator_symbol("mallctl");
    known = true;
  }
}

size_t tn__glibc_cache_depth(void) {
  look();
  return cache_depth;
}

bool tn__malloc_is_glibcs(void) { return tn__glibc_cache_depth() > 0; }

bool tn__jemalloc_do(const char *command) {
  look();
  mallctl_call call = mallctl;
  if (call) {
    call(command, NULL, NULL, NULL, 0);
  }
  return call != NULL;
}

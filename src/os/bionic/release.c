/* Android's C library, whether the device has Scudo or jemalloc behind it. mallopt came with API
 * 26, PURGE with 28 and PURGE_ALL with 34. Before those, free pages go back in the allocator's own
 * time. */
#include <dlfcn.h>

#include "os/allocator.h"

enum { PURGE = -101, PURGE_ALL = -104 };

static void release(void) {
  int (*set_option)(int option, int value) = (int (*)(int, int))dlsym(RTLD_DEFAULT, "mallopt");
  if (set_option && !set_option(PURGE_ALL, 0)) {
    set_option(PURGE, 0);
  }
}

const tn_allocator tn__allocator_bionic = {.release = release};

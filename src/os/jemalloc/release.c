
#include "os/allocator.h"

typedef int (*mallctl_call)(const char *, void *, size_t *, void *, size_t);

static void release(void) {
  mallctl_call mallctl = (mallctl_call)tn__allocator_symbol("mallctl");
  mallctl("thread.tcache.flush", NULL, NULL, NULL, 0);
  mallctl("arena.4096.purge", NULL, NULL, NULL, 0); /* 4096 stands for all of its heaps */
}

const tn_allocator tn__allocator_jemalloc = {.symbol = "mallctl", .release = release};

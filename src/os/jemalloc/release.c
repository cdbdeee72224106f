
#include "os/allocator.h"
#include "os/mutex.h"

typedef int (*mallctl_call)(const char *, void *, size_t *, void *, size_t);

/* A purge passes over a heap that another thread is purging, and so would return too early. */
static tn_mutex lock = TN_MUTEX_INIT;

static void release(void) {
  mallctl_call mallctl = (mallctl_call)tn__allocator_symbol("mallctl");
  mallctl("thread.tcache.flush", NULL, NULL, NULL, 0);
  tn__lock(&lock);
  mallctl("arena.4096.purge", NULL, NULL, NULL, 0); /* 4096 stands for all of its heaps */
  tn__unlock(&lock);
}

static void after_fork(void) { tn__mutex_init(&lock); }

const tn_allocator tn__allocator_jemalloc = {
    .symbol = "mallctl", .release = release, .after_fork = after_fork};

#include <malloc.h>

#include "os/alloc.h"
#include "os/allocator.h"
#include "os/thread.h"

/* It reaches this thread's heap, and those of threads that have ended. */
static void *collect(void *unused) {
  ((void (*)(bool force))tn__allocator_symbol("mi_collect"))(true);
  return unused;
}

static void *collect_for_ended_threads(void *unused) {
  tn__free(tn__alloc_dirty(1)); /* a thread with no heap collects nothing */
  return collect(unused);
}

/* The main thread would adopt the ended threads' free pages, and keep them. */
static void release(void) {
  tn_thread thread;
  if (tn__thread_start(&thread, collect_for_ended_threads, NULL)) {
    tn__thread_join(thread);
  }
  collect(NULL);
}

const tn_allocator tn__allocator_mimalloc = {
    .symbol = "mi_collect", .release = release, .size_of = malloc_usable_size};

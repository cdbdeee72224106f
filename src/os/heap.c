#include "os/heap.h"
#include "os/allocator.h"
#include "os/pages.h"

#ifndef TN_ALLOCATORS /* in a pod, which is built without CMake */
#define TN_ALLOCATORS TN_ALLOCATOR(apple)
#endif

#define TN_ALLOCATOR(name) extern const tn_allocator tn__allocator_##name;
TN_ALLOCATORS
#undef TN_ALLOCATOR

static const tn_allocator unknown;
static const tn_allocator *_Atomic found;
static _Atomic int emptying;
static _Thread_local bool filling;

/* Threads that race here find the same. */
static const tn_allocator *in_use(void) {
#define TN_ALLOCATOR(name) &tn__allocator_##name,
  static const tn_allocator *const known[] = {TN_ALLOCATORS NULL};
  if (!found) {
    const tn_allocator *const *next = known;
    while (*next && (*next)->symbol && !tn__allocator_symbol((*next)->symbol)) {
      next++;
    }
    found = *next ? *next : &unknown;
  }
  return found;
}

static void call_if_set(void (*call)(void)) {
  if (call) {
    call();
  }
}

void tn__heap_note_thread(void) { call_if_set(in_use()->note_thread); }

void tn__heap_note_next_threads(uint32_t count) {
  if (in_use()->note_next_threads) {
    found->note_next_threads(count);
  }
}

void tn__heap_release(void) { call_if_set(in_use()->release); }

void tn__heap_release_large(void) {
  call_if_set(in_use()->release_large ? found->release_large : found->release);
}

void tn__heap_begin_emptying(void) { emptying += in_use()->size_of != NULL; }

void tn__heap_end_emptying(void) { emptying -= in_use()->size_of != NULL; }

void tn__heap_note_freeing(void *block) {
  if (emptying > 0) {
    size_t page = tn__page_size();
    size_t skip = -(uintptr_t)block % page;
    size_t bytes = found->size_of(block);
    if (bytes >= skip + page) {
      tn__pages_forget((char *)block + skip, (bytes - skip) / page * page);
    }
  }
}

void tn__heap_begin_filling(void) { filling = true; }

void tn__heap_end_filling(void) { filling = false; }

void tn__heap_note_taken(void *block, size_t bytes) {
  enum { LEAST_TO_POPULATE = 32 << 10 };
  if (block && bytes >= LEAST_TO_POPULATE && filling) {
    size_t before = (uintptr_t)block % tn__page_size();
    /* Not in huge pages, though they are quicker: that advice would stay on the host's heap. */
    tn__pages_populate((char *)block - before, before + bytes);
  }
}

void tn__heap_after_fork(void) {
  emptying = 0;
  call_if_set(found ? found->after_fork : NULL);
}

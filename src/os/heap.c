/* Getting the C library's free pages back to the system, through its public calls alone.
 *
 * glibc gives each thread an arena. malloc_trim frees the holes in all of them, but the free space
 * at the top of the main arena only, and an engine's memory mostly ends up at the top. So that
 * space is claimed in large blocks, whose pages are dropped before they are freed again.
 *
 * To claim space in another thread's arena, we keep an anchor: a small block which that thread
 * allocated. realloc works in the arena that a block came from, whichever thread calls it. */
#include <stdlib.h>

#include "os/allocator.h"
#include "os/os.h"

static bool release_jemalloc(void) {
  /* 4096 stands for every arena. */
  return tn__jemalloc_do("thread.tcache.flush") && tn__jemalloc_do("arena.4096.purge");
}

#ifdef __GLIBC__
#include <malloc.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
  HEAP_SHIFT = 26,     /* an arena's heaps are aligned to 64 MiB */
  ANCHOR_BYTES = 1100, /* too large for a thread's cache, which mixes blocks of all arenas */
  SEED_BYTES = 136,    /* small enough for it, and with its header a whole chunk of 144 */
  SEED_CHUNK = 144,
  CACHE_DEPTH = 8,
  MAX_ANCHORS = 256,
  MAX_CLAIMS = 128,
  FRUITLESS_CLAIMS = 6, /* of one size, before the next is tried */
  LARGEST_CLAIM = 16 << 20,
  SMALLEST_CLAIM = 64 << 10
};

static tn_mutex anchors_lock = TN_MUTEX_INIT;
static void *anchors[MAX_ANCHORS];
static size_t anchor_count;
static _Thread_local bool thread_noted;

static bool same_heap(const void *first, const void *second) {
  return (uintptr_t)first >> HEAP_SHIFT == (uintptr_t)second >> HEAP_SHIFT;
}

void tn__heap_note_thread(void) {
  if (thread_noted) {
    return;
  }
  thread_noted = true;
  void *anchor = syscall(SYS_gettid) == getpid() ? NULL : malloc(ANCHOR_BYTES);
  tn__lock(&anchors_lock);
  bool wanted = anchor && anchor_count < MAX_ANCHORS;
  for (size_t i = 0; wanted && i < anchor_count; i++) {
    wanted = !same_heap(anchors[i], anchor);
  }
  if (wanted) {
    anchors[anchor_count++] = anchor;
  }
  tn__unlock(&anchors_lock);
  if (!wanted) {
    free(anchor);
  }
}

static void resize(void **block, size_t bytes) {
  void *resized = realloc(*block, bytes);
  *block = resized ? resized : *block;
}

/* A new block in the anchor's arena. The tail that realloc cuts off goes to this thread's cache,
 * and malloc takes it from there. Where it does not, the block is merely from the wrong arena. */
static void *seed_from(void **anchor) {
  /* Growing may give a few bytes too many, and shrinking never does. */
  resize(anchor, 3 * ANCHOR_BYTES);
  resize(anchor, ANCHOR_BYTES + SEED_CHUNK);
  resize(anchor, ANCHOR_BYTES);
  return malloc(SEED_BYTES);
}

/* False if the arena had no such space, and glibc mapped the block by itself instead. */
static bool claim(void **seed, size_t bytes) {
  if (!*seed) {
    return false;
  }
  resize(seed, bytes);
  size_t usable = malloc_usable_size(*seed);
  if (usable < bytes || usable > bytes + 256) {
    /* Freeing a large mapped block would raise glibc's thresholds for the host. */
    resize(seed, 1);
    return false;
  }
  return true;
}

/* Whether any of the block's whole pages was resident. */
static bool discard(char *block, size_t bytes) {
  unsigned char resident[LARGEST_CLAIM / 4096];
  size_t page = tn__page_size();
  size_t skip = page + -(uintptr_t)block % page; /* past the page that realloc has just written */
  size_t pages = bytes > skip ? (bytes - skip) / page : 0;
  bool any = mincore(block + skip, pages * page, resident) != 0;
  for (size_t i = 0; !any && i < pages; i++) {
    any = resident[i] & 1;
  }
  if (any) {
    tn__pages_discard(block + skip, pages * page);
  }
  return any;
}

/* Claims come from holes first and from the top last. glibc trims a top by itself once it is twice
 * the size from which it maps blocks, so a few claims below that size cover it. The end of a heap
 * that one size skips, the next takes. */
static void release_top(void **anchor) {
  void *cached[CACHE_DEPTH];
  void *seeds[MAX_CLAIMS];
  for (size_t i = 0; i < CACHE_DEPTH; i++) {
    cached[i] = malloc(SEED_BYTES);
  }
  for (size_t i = 0; i < MAX_CLAIMS; i++) {
    seeds[i] = seed_from(anchor);
  }
  size_t used = 0;
  for (size_t bytes = LARGEST_CLAIM; bytes >= SMALLEST_CLAIM; bytes /= 2) {
    for (int fruitless = 0;
         fruitless < FRUITLESS_CLAIMS && used < MAX_CLAIMS && claim(&seeds[used++], bytes);) {
      fruitless += !discard(seeds[used - 1], bytes);
    }
  }
  /* This thread's cache is filled first, so that no seed stays there and pins a page. */
  for (size_t i = 0; i < CACHE_DEPTH; i++) {
    free(cached[i]);
  }
  for (size_t i = 0; i < MAX_CLAIMS; i++) {
    free(seeds[i]);
  }
}

void tn__heap_release(void) {
  if (release_jemalloc() || !tn__malloc_is_glibcs()) {
    return;
  }
  tn__heap_note_thread();
  tn__lock(&anchors_lock);
  for (size_t i = 0; i < anchor_count; i++) {
    release_top(&anchors[i]);
  }
  tn__unlock(&anchors_lock);
  malloc_trim(0);
}

void tn__heap_after_fork(void) {
  /* An anchor may have been in the middle of a move. */
  if (pthread_mutex_trylock(&anchors_lock) != 0) {
    anchor_count = 0;
  }
  tn__mutex_init(&anchors_lock);
}

#else

void tn__heap_note_thread(void) {}
void tn__heap_release(void) { release_jemalloc(); }
void tn__heap_after_fork(void) {}

#endif

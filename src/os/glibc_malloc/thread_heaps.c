#include "os/glibc_malloc/thread_heaps.h"

#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "os/mutex.h"

enum {
  HEAP_SHIFT = 26,     /* the parts of a thread heap are aligned to 64 MiB */
  ANCHOR_BYTES = 1100, /* too large for a thread's cache, which mixes blocks of all heaps */
  SEED_BYTES = 136,    /* small enough for it, and with its header a whole chunk of 144 */
  SEED_CHUNK = 144,
  CACHE_DEPTH = 8,
  FULL_STOCK = 1024, /* 32 KiB; a release uses about fifty */
  MOST_HEAPS = 256
};

typedef struct {
  void *anchor; /* a block that the heap's own thread allocated */
  void *stock;  /* seeds, each of which points to the next */
  _Atomic size_t stocked;
  bool is_main;
} heap;

static tn_mutex lock = TN_MUTEX_INIT;
static heap heaps[MOST_HEAPS];
static size_t heap_count;
static bool needs_stock;
static _Thread_local bool thread_noted;
static _Thread_local heap *own_stock;

void tn__block_resize(void **block, size_t bytes) {
  void *resized = realloc(*block, bytes);
  *block = resized ? resized : *block;
}

/* A seed comes to us through this thread's cache, so its own blocks of that size are set aside. */
static void empty_cache(void *volatile cached[CACHE_DEPTH]) {
  for (size_t i = 0; i < CACHE_DEPTH; i++) {
    cached[i] = malloc(SEED_BYTES);
  }
}

static void refill_cache(void *volatile cached[CACHE_DEPTH]) {
  for (size_t i = 0; i < CACHE_DEPTH; i++) {
    free(cached[i]);
  }
}

/* ---- Seeds cut from the anchor, up to glibc 2.41 --------------------------------------------- */

static void cut_tail(void **anchor) {
  /* Growing may give a few bytes too many, and shrinking never does. */
  tn__block_resize(anchor, 3 * ANCHOR_BYTES);
  tn__block_resize(anchor, ANCHOR_BYTES + SEED_CHUNK);
  tn__block_resize(anchor, ANCHOR_BYTES);
}

/* Whether the tail that realloc cuts off goes to this thread's cache, where malloc finds it. The
 * block then cannot grow back where it is. */
static bool tails_are_cached(void **block) {
  void *volatile cached[CACHE_DEPTH];
  empty_cache(cached);
  cut_tail(block);
  uintptr_t before = (uintptr_t)*block;
  tn__block_resize(block, ANCHOR_BYTES + SEED_CHUNK);
  refill_cache(cached);
  return (uintptr_t)*block != before;
}

static void use_anchor(heap *place, size_t (*use)(void **, size_t)) {
  tn__assert_locked(&lock);
  void *volatile cached[CACHE_DEPTH];
  void *seeds[TN_MOST_SEEDS];
  empty_cache(cached);
  for (size_t i = 0; i < TN_MOST_SEEDS; i++) {
    cut_tail(&place->anchor);
    seeds[i] = malloc(SEED_BYTES);
  }
  use(seeds, TN_MOST_SEEDS);
  refill_cache(cached); /* first, so that no seed stays there and pins a page */
  for (size_t i = 0; i < TN_MOST_SEEDS; i++) {
    free(seeds[i]);
  }
}

/* ---- Otherwise, seeds that the heap's own thread lays in whenever it comes by ----------------
 */

static void put_in_stock(heap *place, void *seed) {
  *(void **)seed = place->stock;
  place->stock = seed;
  place->stocked++;
}

static void fill_stock(heap *place) {
  tn__assert_locked(&lock);
  for (void *seed; place->stocked < FULL_STOCK && (seed = malloc(ANCHOR_BYTES));) {
    tn__block_resize(&seed, sizeof(void *));
    put_in_stock(place, seed);
  }
}

static void use_stock(heap *place, size_t (*use)(void **, size_t)) {
  tn__assert_locked(&lock);
  void *seeds[TN_MOST_SEEDS];
  size_t count = 0;
  for (; count < TN_MOST_SEEDS && place->stock; count++, place->stocked--) {
    seeds[count] = place->stock;
    place->stock = *(void **)place->stock;
  }
  size_t used = use(seeds, count);
  while (count > used) {
    put_in_stock(place, seeds[--count]);
  }
  while (count > 0) {
    free(seeds[--count]);
  }
}

/* ---- The heaps ------------------------------------------------------------------------------ */

/* Takes the anchor. NULL if there is no room for another heap. */
static heap *heap_of(void *anchor) {
  tn__assert_locked(&lock);
  heap *found = heaps;
  while (found < heaps + heap_count &&
         (uintptr_t)found->anchor >> HEAP_SHIFT != (uintptr_t)anchor >> HEAP_SHIFT) {
    found++;
  }
  if (found < heaps + heap_count || heap_count == MOST_HEAPS) {
    free(anchor);
    return found < heaps + heap_count ? found : NULL;
  }
  if (heap_count++ == 0) {
    needs_stock = !tails_are_cached(&anchor);
  }
  *found = (heap){.anchor = anchor, .is_main = syscall(SYS_gettid) == getpid()};
  return found;
}

void tn__thread_heaps_note(void) {
  if (thread_noted && (!own_stock || own_stock->stocked == FULL_STOCK)) {
    return;
  }
  void *anchor = thread_noted ? NULL : malloc(ANCHOR_BYTES);
  thread_noted = true;
  /* A run never waits for a release, which is what would be using the stock. */
  if (anchor) {
    tn__lock(&lock);
    heap *own = heap_of(anchor);
    own_stock = needs_stock ? own : NULL;
  } else if (!own_stock || !tn__try_lock(&lock)) {
    return;
  }
  if (own_stock) {
    fill_stock(own_stock);
  }
  tn__unlock(&lock);
}

void tn__thread_heaps_visit(size_t (*use)(void **seeds, size_t count), bool main_too) {
  tn__lock(&lock);
  for (size_t i = 0; i < heap_count; i++) {
    if (main_too || !heaps[i].is_main) {
      (needs_stock ? use_stock : use_anchor)(&heaps[i], use);
    }
  }
  tn__unlock(&lock);
}

void tn__thread_heaps_after_fork(void) {
  /* A block may have been in the middle of a move. */
  if (!tn__try_lock(&lock)) {
    heap_count = 0;
    own_stock = NULL;
    thread_noted = false;
  }
  tn__mutex_init(&lock);
}

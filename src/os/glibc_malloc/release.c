/* Getting glibc's free pages back to the system, through its public calls alone.
 *
 * glibc gives each thread a heap of its own. malloc_trim frees the holes in all of them, but the
 * free space at the top of the main heap only, and an engine's memory mostly ends up at the top. So
 * that space is claimed in large blocks, whose pages are dropped before they are freed again.
 * Measured: that leaves 1 MiB after a dispose, where malloc_trim alone leaves 30. */
#include <malloc.h>
#include <sys/mman.h>

#include "os/allocator.h"
#include "os/glibc_malloc/thread_heaps.h"
#include "os/pages.h"

enum {
  FRUITLESS_CLAIMS = 6, /* of one size, before the next is tried */
  LARGEST_CLAIM = 16 << 20,
  SMALLEST_CLAIM = 64 << 10
};

/* False if the heap had no such space, and glibc mapped the block by itself instead. */
static bool claim(void **seed, size_t bytes) {
  if (!*seed) {
    return false;
  }
  tn__block_resize(seed, bytes);
  size_t usable = malloc_usable_size(*seed);
  if (usable < bytes || usable > bytes + 256) {
    /* Freeing a large mapped block would raise glibc's thresholds for the host. */
    tn__block_resize(seed, 1);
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
 * the size from which it maps blocks, so a few claims below that size cover it. The end of a heap's
 * part that one size skips, the next takes. */
static size_t release_top(void **seeds, size_t count) {
  size_t used = 0;
  for (size_t bytes = LARGEST_CLAIM; bytes >= SMALLEST_CLAIM; bytes /= 2) {
    for (int fruitless = 0;
         fruitless < FRUITLESS_CLAIMS && used < count && claim(&seeds[used++], bytes);) {
      fruitless += !discard(seeds[used - 1], bytes);
    }
  }
  return used;
}

static void release(void) {
  tn__thread_heaps_note();
  tn__thread_heaps_visit(release_top, false); /* malloc_trim reaches all of the main heap */
  malloc_trim(0);
}

/* malloc_trim makes a system call for every hole, and holds the heap's lock throughout. */
static void release_large(void) {
  tn__thread_heaps_note();
  tn__thread_heaps_visit(release_top, true);
}

const tn_allocator tn__allocator_glibc_malloc = {.symbol = "gnu_get_libc_version",
                                                 .release = release,
                                                 .release_large = release_large,
                                                 .note_thread = tn__thread_heaps_note,
                                                 .note_next_threads = tn__thread_heaps_note_next,
                                                 .after_fork = tn__thread_heaps_after_fork};

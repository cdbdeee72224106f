#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "os/os.h"

#ifdef TN_TESTING
static _Atomic long live_blocks;
static _Atomic long until_fault; /* zero when disarmed */
static _Atomic bool fault_lasts;
static _Atomic bool fault_fired;

bool tn__fault(void) {
  long left = until_fault;
  while (left > 0 && !atomic_compare_exchange_weak(&until_fault, &left, left - 1)) {
  }
  if (left == 1) {
    fault_fired = true;
  }
  return left == 1 || (fault_lasts && fault_fired);
}

void tn__fault_arm(long nth, bool lasting) {
  fault_fired = false;
  fault_lasts = lasting;
  until_fault = nth;
}

bool tn__fault_disarm(void) {
  until_fault = 0;
  fault_lasts = false;
  return atomic_exchange(&fault_fired, false);
}

long tn__live_blocks(void) { return live_blocks; }

void tn__count_block(long change) {
  atomic_fetch_add_explicit(&live_blocks, change, memory_order_relaxed);
}
#endif

static void *counted(void *block) {
  tn__count_block(block != NULL);
  return block;
}

static bool product(size_t count, size_t each, size_t *bytes) {
  if (__builtin_mul_overflow(count, each, bytes) || *bytes > PTRDIFF_MAX) {
    return false;
  }
  *bytes += *bytes == 0;
  return !tn__fault();
}

void *tn__alloc(size_t count, size_t each) {
  size_t bytes = 0;
  return product(count, each, &bytes) ? counted(calloc(1, bytes)) : NULL;
}

void *tn__alloc_dirty(size_t bytes) {
  return product(1, bytes, &bytes) ? counted(malloc(bytes)) : NULL;
}

void *tn__realloc(void *block, size_t count, size_t each) {
  size_t bytes = 0;
  if (!product(count, each, &bytes)) {
    return NULL;
  }
  return block ? realloc(block, bytes) : counted(malloc(bytes));
}

char *tn__strdup(const char *text) {
  size_t bytes = strlen(text) + 1;
  char *copy = tn__alloc_dirty(bytes);
  return copy ? memcpy(copy, text, bytes) : NULL;
}

void tn__free(void *block) {
  tn__count_block(-(block != NULL));
  free(block);
}

size_t tn__page_size(void) { return (size_t)sysconf(_SC_PAGESIZE); }

void *tn__pages_map(size_t bytes) {
  if (tn__fault()) {
    return NULL;
  }
  void *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return counted(pages == MAP_FAILED ? NULL : pages);
}

void tn__pages_unmap(void *pages, size_t bytes) {
  if (!pages) {
    return;
  }
  tn__count_block(-1);
  /* Unmapping fails where it would split a mapping past the system's limit on their number. */
  if (munmap(pages, bytes) != 0) {
    tn__pages_discard(pages, bytes);
  }
}

void tn__pages_discard(void *pages, size_t bytes) { madvise(pages, bytes, MADV_DONTNEED); }

void tn__pages_prefer_huge(void *pages, size_t bytes) {
#ifdef MADV_HUGEPAGE
  if (bytes >= 2 << 20) {
    madvise(pages, bytes, MADV_HUGEPAGE);
  }
#else
  (void)pages, (void)bytes;
#endif
}

void tn__pages_populate(void *pages, size_t bytes) {
#ifdef MADV_POPULATE_WRITE
  madvise(pages, bytes, MADV_POPULATE_WRITE);
#else
  (void)pages, (void)bytes;
#endif
}

#include "os/reserve.h"

#include <sys/mman.h>

#define HUGE_BYTES ((size_t)2 << 20)

void *tn__pages_reserve(size_t bytes) {
  if (tn__fault()) {
    return NULL;
  }
  void *pages = mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) {
    return NULL;
  }
#ifdef MADV_NOHUGEPAGE
  madvise(pages, bytes, MADV_NOHUGEPAGE); /* a huge page would hold more than was counted */
#endif
  tn__count_block(1);
  return pages;
}

bool tn__pages_commit(void *pages, size_t bytes) {
  return !tn__fault() && mprotect(pages, bytes, PROT_READ | PROT_WRITE) == 0;
}

void tn__pages_populate_huge(void *pages, size_t bytes) {
#ifdef MADV_HUGEPAGE
  size_t skip = -(uintptr_t)pages % HUGE_BYTES;
  size_t whole = bytes > skip ? (bytes - skip) / HUGE_BYTES * HUGE_BYTES : 0;
  if (whole) {
    /* Parts of a mapping that were first touched apart never join again, and cannot move as one. */
    tn__pages_populate((char *)pages + bytes - tn__page_size(), tn__page_size());
    /* Allowed only for now, or the system would fill in pages that a trim gave back. */
    madvise((char *)pages + skip, whole, MADV_HUGEPAGE);
    tn__pages_populate(pages, bytes);
    madvise((char *)pages + skip, whole, MADV_NOHUGEPAGE);
    return;
  }
#endif
  tn__pages_populate(pages, bytes);
}

void tn__pages_split_huge(void *pages, size_t bytes) {
#ifdef MADV_COLD
  /* Linux splits a huge page of which only a part is marked. */
  size_t page = tn__page_size();
  char *end = (char *)pages + bytes;
  if ((uintptr_t)pages % HUGE_BYTES) {
    madvise(pages, page, MADV_COLD);
  }
  if ((uintptr_t)end % HUGE_BYTES) {
    madvise(end - page, page, MADV_COLD);
  }
#else
  (void)pages, (void)bytes;
#endif
}

bool tn__pages_move(void *into, void *from, size_t bytes) {
  /* ThreadSanitizer does not follow pages that move. */
#if defined(MREMAP_DONTUNMAP) && !defined(__SANITIZE_THREAD__)
  return !tn__fault() &&
         mremap(from, bytes, bytes, MREMAP_MAYMOVE | MREMAP_FIXED | MREMAP_DONTUNMAP, into) == into;
#else
  (void)into, (void)from, (void)bytes;
  return false;
#endif
}

#include "os/reserve.h"

#include <sys/mman.h>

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

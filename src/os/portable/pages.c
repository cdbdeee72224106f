/* Pages, where advice to the system neither empties nor fills them. */
#include "os/pages.h"

#include <sys/mman.h>

#include "os/posix/system.h"

void tn__pages_discard(void *pages, size_t bytes) {
  (void)mmap(pages, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
}

/* The allocator's mapping stays its own. Apple's does this to its free pages too. */
void tn__pages_forget(void *pages, size_t bytes) {
#ifdef __APPLE__
  madvise(pages, bytes, MADV_FREE_REUSABLE);
#else
  madvise(pages, bytes, MADV_DONTNEED);
#endif
}

void tn__pages_unload(const void *pages, size_t bytes) {
  madvise((void *)pages, bytes, MADV_DONTNEED);
}

/* No quicker than the faults, but what has been counted as resident then is. The first and last
 * page may be shared with another thread's block. */
void tn__pages_populate(void *pages, size_t bytes) {
  for (size_t at = 0, page = tn__page_size(); at < bytes; at += page) {
    atomic_fetch_add((volatile _Atomic char *)pages + at, 0);
  }
}

void tn__pages_populate_huge(void *pages, size_t bytes) { tn__pages_populate(pages, bytes); }

void tn__pages_split_huge(void *pages, size_t bytes) { (void)pages, (void)bytes; }

void tn__pages_keep_small(void *pages, size_t bytes) { (void)pages, (void)bytes; }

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

void tn__pages_keep_small(void *pages, size_t bytes) { (void)pages, (void)bytes; }

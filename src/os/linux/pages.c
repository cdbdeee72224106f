#include <sys/mman.h>

#include "os/pages.h"
#include "os/posix/system.h"

/* The numbers are the same on every architecture, and older C libraries lack the names. */
enum { ADVISE_COLD = 20, ADVISE_POPULATE = 23 };

void tn__pages_discard(void *pages, size_t bytes) { madvise(pages, bytes, MADV_DONTNEED); }

void tn__pages_forget(void *pages, size_t bytes) { tn__pages_discard(pages, bytes); }

void tn__pages_unload(const void *pages, size_t bytes) {
  madvise((void *)pages, bytes, MADV_DONTNEED);
}

void tn__pages_populate(void *pages, size_t bytes) { madvise(pages, bytes, ADVISE_POPULATE); }

void tn__pages_keep_small(void *pages, size_t bytes) { madvise(pages, bytes, MADV_NOHUGEPAGE); }

void tn__pages_populate_huge(void *pages, size_t bytes) {
  size_t skip = -(uintptr_t)pages % TN_HUGE_PAGE;
  size_t whole = bytes > skip ? (bytes - skip) / TN_HUGE_PAGE * TN_HUGE_PAGE : 0;
  if (whole) {
    /* Parts of a mapping that were first touched apart never join again, and mappings are limited.
     */
    tn__pages_populate((char *)pages + skip + whole, bytes - skip - whole);
    /* Allowed only for now, or the system would fill in pages that a trim gave back. */
    madvise((char *)pages + skip, whole, MADV_HUGEPAGE);
    tn__pages_populate(pages, bytes);
    madvise((char *)pages + skip, whole, MADV_NOHUGEPAGE);
    return;
  }
  tn__pages_populate(pages, bytes);
}

void tn__pages_split_huge(void *pages, size_t bytes) {
  /* Linux splits a huge page of which only a part is marked. */
  size_t page = tn__page_size();
  char *end = (char *)pages + bytes;
  if ((uintptr_t)pages % TN_HUGE_PAGE) {
    madvise(pages, page, ADVISE_COLD);
  }
  if ((uintptr_t)end % TN_HUGE_PAGE) {
    madvise(end - page, page, ADVISE_COLD);
  }
}

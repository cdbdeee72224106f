#include <errno.h>
#include <sys/mman.h>

#include "os/fault.h"
#include "os/pages.h"

/* The numbers are the same on every architecture, and older C libraries lack the names. */
enum { ADVISE_COLD = 20, ADVISE_POPULATE = 23 };

void tn__pages_discard(void *pages, size_t bytes) { madvise(pages, bytes, MADV_DONTNEED); }

void tn__pages_unload(const void *pages, size_t bytes) {
  madvise((void *)pages, bytes, MADV_DONTNEED);
}

void tn__pages_populate(void *pages, size_t bytes) { madvise(pages, bytes, ADVISE_POPULATE); }

/* At `where` and nowhere else, unless that is NULL. */
static char *reserve_at(char *where, size_t bytes) {
  char *pages = mmap(where, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) {
    return NULL;
  }
  if (where && pages != where) {
    munmap(pages, bytes);
    return NULL;
  }
  madvise(pages, bytes, MADV_NOHUGEPAGE); /* a huge page would hold more than was counted */
  return pages;
}

void *tn__pages_map_for_good(size_t bytes) {
  int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
  void *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, flags, -1, 0);
  if (pages == MAP_FAILED) {
    return NULL;
  }
  madvise(pages, bytes, MADV_NOHUGEPAGE);
  return pages;
}

/* The system hands out addresses downwards from near `usual`. Reservations take turns among places
 * far below that, each at the random offset that the system chose. NULL if addresses are few. */
static char *next_distant_place(uintptr_t usual) {
  const uint64_t apart = (uint64_t)4 << 30;
  static _Atomic uint32_t turn;
  uint64_t all = usual / apart;
  if (all < 8) {
    return NULL;
  }
  uint64_t place = all - all / 8 - turn++ % (all / 8);
  return (char *)(uintptr_t)(place * apart + usual % (apart / 4) / TN_HUGE_PAGE * TN_HUGE_PAGE);
}

void *tn__pages_reserve(size_t bytes) {
  if (tn__fault()) {
    return NULL;
  }
  char *where = next_distant_place((uintptr_t)&errno); /* which lies in an ordinary mapping */
  char *pages = where ? reserve_at(where, bytes) : NULL;
  pages = pages ? pages : reserve_at(NULL, bytes);
  tn__count_block(pages != NULL);
  return pages;
}

bool tn__pages_resize(void *pages, size_t bytes, size_t wanted) {
  return wanted < bytes ? munmap((char *)pages + wanted, bytes - wanted) == 0
                        : !tn__fault() && reserve_at((char *)pages + bytes, wanted - bytes);
}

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

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "os/fault.h"
#include "os/pages.h"
#include "os/posix/system.h"

size_t tn__page_size(void) { return (size_t)sysconf(_SC_PAGESIZE); }

void *tn__pages_map(size_t bytes) {
  if (tn__fault()) {
    return NULL;
  }
  void *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  tn__count_block(pages != MAP_FAILED);
  return pages == MAP_FAILED ? NULL : pages;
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
  tn__pages_keep_small(pages, bytes);
  return pages;
}

void *tn__pages_map_for_good(size_t bytes) {
  int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
  void *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, flags, -1, 0);
  if (pages == MAP_FAILED) {
    return NULL;
  }
  tn__pages_keep_small(pages, bytes);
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

void tn__pages_split(void *pages) {
  (void)pages;
  tn__count_block(1);
}

bool tn__pages_commit(void *pages, size_t bytes) {
  return !tn__fault() && mprotect(pages, bytes, PROT_READ | PROT_WRITE) == 0;
}

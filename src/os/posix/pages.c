#include <sys/mman.h>
#include <unistd.h>

#include "os/fault.h"
#include "os/pages.h"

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

bool tn__pages_commit(void *pages, size_t bytes) {
  return !tn__fault() && mprotect(pages, bytes, PROT_READ | PROT_WRITE) == 0;
}

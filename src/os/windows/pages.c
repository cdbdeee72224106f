/* The system frees a reservation only whole, and cannot make it longer. So each is made with room
 * to grow, behind a page that counts the pieces into which it has been split. A piece that is
 * shortened or freed gives back its memory, and the last one the addresses. */
#include "os/pages.h"

#include "os/fault.h"
#include "os/windows/system.h"

enum { PAGE = 4096, ROOM_TO_GROW = 16, LEAST_RESERVED = 64 << 20 };

static MEMORY_BASIC_INFORMATION about(const void *address) {
  MEMORY_BASIC_INFORMATION found = {0};
  VirtualQuery(address, &found, sizeof found);
  return found;
}

static _Atomic size_t *count_of_pieces(void *pages) { return about(pages).AllocationBase; }

size_t tn__page_size(void) { return PAGE; }

void *tn__pages_map_for_good(size_t bytes) {
  return VirtualAlloc(NULL, bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
}

void *tn__pages_map(size_t bytes) {
  void *pages = tn__fault() ? NULL : tn__pages_map_for_good(bytes);
  tn__count_block(pages != NULL);
  return pages;
}

void tn__pages_unmap(void *pages, size_t bytes) {
  if (!pages) {
    return;
  }
  tn__count_block(-1);
  MEMORY_BASIC_INFORMATION found = about(pages);
  if (found.Type == MEM_MAPPED) {
    UnmapViewOfFile(found.AllocationBase);
    return;
  }
  if (pages != found.AllocationBase) {
    VirtualFree(pages, bytes, MEM_DECOMMIT);
  }
  if (pages == found.AllocationBase || --*(_Atomic size_t *)found.AllocationBase == 0) {
    VirtualFree(found.AllocationBase, 0, MEM_RELEASE);
  }
}

/* Unlocking what is not locked takes it out of the working set. */
void tn__pages_unload(const void *pages, size_t bytes) { VirtualUnlock((void *)pages, bytes); }

/* They stay committed, since a kernel may be reading a little past the block before them. */
void tn__pages_discard(void *pages, size_t bytes) {
  VirtualAlloc(pages, bytes, MEM_RESET, PAGE_READWRITE);
  tn__pages_unload(pages, bytes);
}

void tn__pages_forget(void *pages, size_t bytes) { tn__pages_discard(pages, bytes); }

void *tn__pages_reserve(size_t bytes) {
  if (tn__fault() || bytes > SIZE_MAX / 2 / ROOM_TO_GROW) {
    return NULL;
  }
  size_t room = bytes * ROOM_TO_GROW > LEAST_RESERVED ? bytes * ROOM_TO_GROW : LEAST_RESERVED;
  char *start = VirtualAlloc(NULL, PAGE + room, MEM_RESERVE, PAGE_NOACCESS);
  if (start && !VirtualAlloc(start, PAGE, MEM_COMMIT, PAGE_READWRITE)) {
    VirtualFree(start, 0, MEM_RELEASE);
    return NULL;
  }
  if (start) {
    *count_of_pieces(start) = 1;
  }
  tn__count_block(start != NULL);
  return start ? start + PAGE : NULL;
}

/* A later piece starts with committed pages, so growth stops short of it. */
bool tn__pages_resize(void *pages, size_t bytes, size_t wanted) {
  if (wanted < bytes) {
    return VirtualFree((char *)pages + wanted, bytes - wanted, MEM_DECOMMIT);
  }
  MEMORY_BASIC_INFORMATION after = about((char *)pages + bytes);
  return !tn__fault() && after.AllocationBase == count_of_pieces(pages) &&
         after.State == MEM_RESERVE && after.RegionSize >= wanted - bytes;
}

void tn__pages_split(void *pages) {
  tn__count_block(1);
  ++*count_of_pieces(pages);
}

bool tn__pages_commit(void *pages, size_t bytes) {
  return !tn__fault() && VirtualAlloc(pages, bytes, MEM_COMMIT, PAGE_READWRITE);
}

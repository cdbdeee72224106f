/* Sections of the paging file, whose size never changes. */
#include "os/shared.h"

#include <string.h>

#include "os/fault.h"
#include "os/windows/system.h"

tn_shared tn__shared_new(size_t bytes) {
  HANDLE section = tn__fault() ? NULL
                               : CreateFileMappingW(INVALID_HANDLE_VALUE, NULL, PAGE_READWRITE,
                                                    (DWORD)(bytes >> 32), (DWORD)bytes, NULL);
  return section ? (tn_shared)section : TN_NO_SHARED;
}

void tn__shared_close(tn_shared memory) {
  if (memory != TN_NO_SHARED) {
    CloseHandle(tn__handle(memory));
  }
}

/* The only handle that could write to it is closed. */
tn_shared tn__shared_frozen(const void *data, size_t data_bytes, size_t bytes) {
  HANDLE self = GetCurrentProcess();
  HANDLE frozen = NULL;
  tn_shared memory = tn__shared_new(bytes);
  void *view =
      memory == TN_NO_SHARED ? NULL : MapViewOfFile(tn__handle(memory), FILE_MAP_WRITE, 0, 0, 0);
  if (view) {
    UnmapViewOfFile(memcpy(view, data, data_bytes));
    DuplicateHandle(self, tn__handle(memory), self, &frozen, FILE_MAP_READ | SECTION_QUERY, FALSE,
                    0);
  }
  tn__shared_close(memory);
  return frozen ? (tn_shared)frozen : TN_NO_SHARED;
}

tn_mapping tn__shared_map(tn_shared memory, tn_view view) {
  DWORD access = view == TN_VIEW_READ      ? FILE_MAP_READ
                 : view == TN_VIEW_PRIVATE ? FILE_MAP_COPY
                                           : FILE_MAP_WRITE;
  MEMORY_BASIC_INFORMATION about = {0};
  char *data = memory == TN_NO_SHARED || tn__fault()
                   ? NULL
                   : MapViewOfFile(tn__handle(memory), access, 0, 0, 0);
  if (data) {
    VirtualQuery(data, &about, sizeof about);
    tn__count_block(1);
  }
  return (tn_mapping){data, about.RegionSize};
}

void tn__shared_make_private(tn_mapping mapping) { (void)mapping; /* there is no fork */ }

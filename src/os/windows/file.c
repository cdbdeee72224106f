#include "os/file.h"

#include "os/fault.h"
#include "os/pages.h"
#include "os/windows/system.h"

enum { MOST_AT_ONCE = 16 << 20, VIEW_GRAIN = 64 << 10 };

tn_file_kind tn__file_kind(const char *path) {
  BY_HANDLE_FILE_INFORMATION about;
  HANDLE file = tn__path_open(path, 0, 0);
  if (!file) {
    return TN_FILE_MISSING;
  }
  bool on_disk = GetFileType(file) == FILE_TYPE_DISK && GetFileInformationByHandle(file, &about);
  CloseHandle(file);
  return !on_disk                                            ? TN_FILE_OTHER
         : about.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY ? TN_FILE_FOLDER
                                                             : TN_FILE_REGULAR;
}

static bool take_regular(HANDLE handle, tn_file *file) {
  FILE_STANDARD_INFO about = {0};
  *file = (tn_file){.native = handle ? (intptr_t)handle : -1};
  if (!handle) {
    return false;
  }
  if (GetFileType(handle) != FILE_TYPE_DISK ||
      !GetFileInformationByHandleEx(handle, FileStandardInfo, &about, sizeof about) ||
      about.Directory) {
    CloseHandle(handle);
    return tn__failed_with(about.Directory ? ERROR_DIRECTORY_NOT_SUPPORTED : ERROR_BAD_FILE_TYPE);
  }
  file->bytes = (uint64_t)about.EndOfFile.QuadPart;
  return true;
}

bool tn__file_open(const char *path, tn_file *file) {
  return take_regular(tn__path_open(path, GENERIC_READ, 0), file);
}

/* Any read moves the position that duplicates share, so the file is opened anew where its holder
 * and its name still allow that. */
bool tn__file_duplicate(intptr_t descriptor, tn_file *file) {
  HANDLE self = GetCurrentProcess();
  HANDLE same = NULL;
  if (descriptor <= 0) {
    return tn__failed_with(ERROR_INVALID_HANDLE);
  }
  tn__checked(
      DuplicateHandle(self, tn__handle(descriptor), self, &same, 0, FALSE, DUPLICATE_SAME_ACCESS));
  if (!take_regular(same, file)) {
    return false;
  }
  HANDLE anew = ReOpenFile(same, GENERIC_READ, TN_SHARE_ALL, 0);
  if (anew != INVALID_HANDLE_VALUE) {
    CloseHandle(same);
    file->native = (intptr_t)anew;
  }
  return true;
}

static bool transfer_step(const tn_file *file, OVERLAPPED at, char *data, DWORD *bytes,
                          bool writes) {
  HANDLE handle = tn__handle(file->native);
  bool done = writes ? WriteFile(handle, data, *bytes, bytes, &at)
                     : ReadFile(handle, data, *bytes, bytes, &at);
  return tn__checked(done || (GetLastError() == ERROR_IO_PENDING &&
                              GetOverlappedResult(handle, &at, bytes, TRUE))) &&
         (*bytes > 0 || tn__failed_with(ERROR_HANDLE_EOF));
}

/* A range's handle may be tied to its owner's completion port. An event with its lowest bit set
 * keeps our reads from being reported there. */
static bool transfer(const tn_file *file, uint64_t offset, char *data, size_t bytes, bool writes) {
  HANDLE event = CreateEventW(NULL, TRUE, FALSE, NULL);
  if (!tn__checked(event)) {
    return false;
  }
  bool good = true;
  for (DWORD step = 0; good && bytes > 0; offset += step, data += step, bytes -= step) {
    OVERLAPPED at = {.Offset = (DWORD)offset,
                     .OffsetHigh = (DWORD)(offset >> 32),
                     .hEvent = tn__handle((intptr_t)event | 1)};
    step = bytes < MOST_AT_ONCE ? (DWORD)bytes : MOST_AT_ONCE;
    good = transfer_step(file, at, data, &step, writes);
  }
  CloseHandle(event);
  return good;
}

bool tn__file_read_at(const tn_file *file, uint64_t offset, void *into, size_t bytes) {
  return transfer(file, file->start + offset, into, bytes, false);
}

static void *copy_of(const tn_file *file, size_t padding) {
  void *pages = tn__pages_map(file->bytes + padding);
  if (pages && !tn__file_read_at(file, 0, pages, file->bytes)) {
    tn__pages_unmap(pages, file->bytes + padding);
    return NULL;
  }
  return pages;
}

void *tn__file_map(const tn_file *file, size_t padding) {
  LARGE_INTEGER size;
  if (!tn__checked(GetFileSizeEx(tn__handle(file->native), &size))) {
    return NULL;
  }
  uint64_t whole = (uint64_t)size.QuadPart;
  uint64_t end = file->start + file->bytes + padding;
  if (end > whole + -whole % tn__page_size()) {
    return copy_of(file, padding); /* nothing can be put right after a view */
  }
  HANDLE section =
      tn__fault() ? NULL
                  : CreateFileMappingW(tn__handle(file->native), NULL, PAGE_READONLY, 0, 0, NULL);
  if (!tn__checked(section)) {
    return NULL;
  }
  uint64_t from = file->start / VIEW_GRAIN * VIEW_GRAIN;
  char *view = MapViewOfFile(section, FILE_MAP_READ, (DWORD)(from >> 32), (DWORD)from,
                             (end < whole ? end : whole) - from);
  tn__count_block(tn__checked(view));
  CloseHandle(section);
  return view ? view + (file->start - from) : NULL;
}

void tn__file_close(tn_file *file) { CloseHandle(tn__handle(file->native)); }

bool tn__file_create(const char *path, tn_file *file) {
  wchar_t wide[TN_PATH_MAX];
  *file = (tn_file){.native = -1};
  if (!tn__path_widen(path, wide)) {
    return false;
  }
  file->native = (intptr_t)CreateFileW(wide, GENERIC_READ | GENERIC_WRITE, TN_SHARE_ALL,
                                       tn__owner_only(), CREATE_NEW, FILE_ATTRIBUTE_NORMAL, NULL);
  return tn__checked(file->native != -1);
}

bool tn__file_write(tn_file *file, const void *data, size_t bytes) {
  if (!transfer(file, file->position, (char *)data, bytes, true)) {
    return false;
  }
  file->position += bytes;
  file->bytes = file->position > file->bytes ? file->position : file->bytes;
  return true;
}

/* It is not marked read-only, which here would only keep it from being removed. */
bool tn__file_finish(const char *path) {
  HANDLE file = tn__path_open(path, GENERIC_WRITE, 0);
  bool finished = file && tn__checked(FlushFileBuffers(file));
  if (file) {
    CloseHandle(file);
  }
  return finished;
}

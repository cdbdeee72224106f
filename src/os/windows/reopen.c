#include "os/reopen.h"

#include "os/cut_files.h"
#include "os/fault.h"
#include "os/windows/system.h"

static uint64_t joined(DWORD high, DWORD low) { return (uint64_t)high << 32 | low; }

static uint64_t since_1970(int64_t ticks_since_1601) {
  static const int64_t between = 116444736000000000;
  return ticks_since_1601 > between ? (uint64_t)(ticks_since_1601 - between) * 100 : 0;
}

uint64_t tn__stamp_clock(void) {
  FILETIME now;
  GetSystemTimePreciseAsFileTime(&now);
  return since_1970((int64_t)joined(now.dwHighDateTime, now.dwLowDateTime));
}

tn_file_stamp tn__file_stamp(const tn_file *file) {
  BY_HANDLE_FILE_INFORMATION about;
  FILE_BASIC_INFO times;
  if (!GetFileInformationByHandle(tn__handle(file->native), &about) ||
      !GetFileInformationByHandleEx(tn__handle(file->native), FileBasicInfo, &times,
                                    sizeof times)) {
    return (tn_file_stamp){0};
  }
  uint64_t written = since_1970(times.LastWriteTime.QuadPart);
  uint64_t changed = since_1970(times.ChangeTime.QuadPart); /* which FAT does not keep */
  return (tn_file_stamp){
      about.dwVolumeSerialNumber, joined(about.nFileIndexHigh, about.nFileIndexLow),
      joined(about.nFileSizeHigh, about.nFileSizeLow), written, changed ? changed : written};
}

tn_file_stamp tn__path_stamp(const char *path) {
  tn_file file = {.native = (intptr_t)tn__path_open(path, FILE_READ_ATTRIBUTES, 0)};
  if (!file.native) {
    return (tn_file_stamp){0};
  }
  tn_file_stamp stamp = tn__file_stamp(&file);
  tn__file_close(&file);
  return stamp;
}

bool tn__file_alias(const tn_file *file, char alias[TN_ALIAS_MAX]) {
  (void)file;
  alias[0] = '\0';
  return false;
}

/* The system removes it with its last handle, however the process ends. */
bool tn__file_create_nameless(tn_file *file) {
  char path[TN_PATH_MAX];
  wchar_t wide[TN_PATH_MAX];
  *file = (tn_file){.native = -1};
  if (!tn__fault() && tn__temporary_name(NULL, path) && tn__path_widen(path, wide)) {
    file->native = (intptr_t)CreateFileW(
        wide, GENERIC_READ | GENERIC_WRITE, FILE_SHARE_READ | FILE_SHARE_DELETE, tn__owner_only(),
        CREATE_NEW, FILE_ATTRIBUTE_TEMPORARY | FILE_FLAG_DELETE_ON_CLOSE, NULL);
  }
  return tn__checked(file->native != -1);
}

/* The system refuses to cut a mapped file short, so there is nothing to guard against. */
tn_cut_guard *tn__cut_guard_start(tn_file_stamp file) {
  static char any;
  (void)file;
  return (tn_cut_guard *)&any;
}

void tn__cut_guard_cover(tn_cut_guard *guard, const void *mapping, size_t bytes) {
  (void)guard, (void)mapping, (void)bytes;
}

bool tn__cut_guard_tripped(const tn_cut_guard *guard) { return (void)guard, false; }

void tn__cut_guard_end(tn_cut_guard *guard) { (void)guard; }

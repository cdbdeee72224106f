#include <fcntl.h>
#include <io.h>
#include <string.h>

#include "os/file.h"
#include "os/folder.h"
#include "os/windows/system.h"
#include "system.h"

const char slashes[] = "\\/";

static FILE *as_stream(HANDLE handle, const char *mode) {
  int file = _open_osfhandle((intptr_t)handle, _O_BINARY | _O_NOINHERIT);
  return file >= 0 || tn__failed_with(ERROR_TOO_MANY_OPEN_FILES) ? _fdopen(file, mode) : NULL;
}

FILE *open_to_read(const char *path) {
  if (tn__folder_is_plain(path)) {
    tn__failed_with(ERROR_DIRECTORY_NOT_SUPPORTED);
    return NULL;
  }
  HANDLE file = tn__path_open(path, GENERIC_READ, 0);
  return file ? as_stream(file, "rb") : NULL;
}

FILE *open_new(const char *path) {
  wchar_t wide[TN_PATH_MAX];
  if (!tn__path_widen(path, wide)) {
    return NULL;
  }
  DeleteFileW(wide);
  HANDLE file =
      CreateFileW(wide, GENERIC_WRITE, TN_SHARE_ALL, NULL, CREATE_NEW, FILE_ATTRIBUTE_NORMAL, NULL);
  return tn__checked(file != INVALID_HANDLE_VALUE) ? as_stream(file, "wb") : NULL;
}

bool make_folder(const char *path) {
  wchar_t wide[TN_PATH_MAX];
  return tn__path_widen(path, wide) && tn__checked(CreateDirectoryW(wide, NULL));
}

bool remove_empty_folder(const char *path) {
  wchar_t wide[TN_PATH_MAX];
  return tn__file_kind(path) == TN_FILE_MISSING ||
         (tn__folder_is_plain(path) && tn__path_widen(path, wide) &&
          tn__checked(RemoveDirectoryW(wide)));
}

bool is_device_name(const char *name) {
  static const char *const devices[] = {"con", "prn", "aux", "nul", "com", "lpt"};
  size_t length = strcspn(name, ".");
  for (size_t i = 0; i < TN_COUNT(devices); i++) {
    if (_strnicmp(name, devices[i], 3) == 0) {
      return i < 4 ? length == 3 : length > 3 && strspn(name + 3, "0123456789¹²³") == length - 3;
    }
  }
  return false;
}

bool differ_only_by_case(const char *one, const char *other) {
  wchar_t wide[2][TN_PATH_MAX];
  return tn__widen(one, wide[0]) && tn__widen(other, wide[1]) &&
         CompareStringOrdinal(wide[0], -1, wide[1], -1, TRUE) == CSTR_EQUAL;
}

void share_new_files(void) {} /* they take after their folder */

/* It is one lock for all the engines in the folder. */
bool install_lock(const char *path, void (*waiting)(void), intptr_t *lock) {
  char folder[TN_PATH_MAX];
  if (!tn__path_join(folder, "", path)) {
    return false;
  }
  tn__path_to_folder(folder);
  if (tn__folder_lock(folder, false, lock)) {
    return true;
  }
  if (tn__failure_code() == ERROR_SHARING_VIOLATION) {
    waiting();
  }
  return tn__folder_lock(folder, true, lock);
}

void install_unlock(const char *path, intptr_t lock) {
  (void)path;
  tn__folder_unlock(lock);
}

/* Not in `work`, since no program can start in a folder whose path is long. */
bool make_scratch(const char *work, char path[TN_PATH_MAX]) {
  (void)work;
  return tn__folder_make_temporary(NULL, path);
}

/* A copy takes the access of its new folder, where a moved file would keep its own. */
bool keep_file(const char *from, const char *to) {
  wchar_t wide[2][TN_PATH_MAX];
  return tn__path_widen(from, wide[0]) && tn__path_widen(to, wide[1]) &&
         tn__checked(CopyFileW(wide[0], wide[1], FALSE));
}

#include <stdio.h>
#include <string.h>

#include "os/windows/system.h"

#define LONG_FORM L"\\\\?\\"
#define LONG_SHARE L"\\\\?\\UNC"

static bool converted(int length) {
  DWORD code = GetLastError();
  return length > 0 ||
         tn__failed_with(code == ERROR_INSUFFICIENT_BUFFER ? ERROR_FILENAME_EXCED_RANGE : code);
}

bool tn__widen(const char *text, wchar_t wide[TN_PATH_MAX]) {
  return converted(MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, text, -1, wide, TN_PATH_MAX));
}

bool tn__narrow(const wchar_t *wide, char text[TN_PATH_MAX]) {
  return converted(WideCharToMultiByte(CP_UTF8, 0, wide, -1, text, TN_PATH_MAX, NULL, NULL));
}

static bool starts_with(const wchar_t *text, const wchar_t *start) {
  return wcsncmp(text, start, wcslen(start)) == 0;
}

bool tn__path_widen(const char *path, wchar_t wide[TN_PATH_MAX]) {
  enum { ROOM = TN_PATH_MAX - TN_COUNT(LONG_SHARE) };
  wchar_t full[TN_PATH_MAX];
  if (!tn__widen(path, wide)) {
    return false;
  }
  DWORD length = GetFullPathNameW(wide, ROOM, full, NULL);
  if (length == 0 || length >= ROOM) {
    return tn__failed_with(length ? ERROR_FILENAME_EXCED_RANGE : ERROR_PATH_NOT_FOUND);
  }
  bool is_ready = starts_with(full, LONG_FORM) || starts_with(full, L"\\\\.\\");
  bool is_share = !is_ready && starts_with(full, L"\\\\");
  swprintf(wide, TN_PATH_MAX, L"%ls%ls",
           is_ready   ? L""
           : is_share ? LONG_SHARE
                      : LONG_FORM,
           full + is_share);
  return true;
}

bool tn__path_narrow(const wchar_t *wide, char path[TN_PATH_MAX]) {
  if (starts_with(wide, LONG_SHARE L"\\")) {
    bool fits = tn__narrow(wide + wcslen(LONG_SHARE) - 1, path);
    path[0] = '\\';
    return fits;
  }
  bool has_drive = starts_with(wide, LONG_FORM) && wide[4] && wide[5] == L':';
  return tn__narrow(has_drive ? wide + wcslen(LONG_FORM) : wide, path);
}

bool tn__path_for_library(const char *path, tn_path_unit native[TN_PATH_MAX]) {
  enum { LONGEST_NAME_ADDED = 64 };
  bool is_long = tn__path_is_absolute(path) && strlen(path) >= MAX_PATH - LONGEST_NAME_ADDED;
  return (is_long ? tn__path_widen : tn__widen)(path, native);
}

HANDLE tn__path_open(const char *path, DWORD access, DWORD flags) {
  wchar_t wide[TN_PATH_MAX];
  if (!tn__path_widen(path, wide)) {
    return NULL;
  }
  /* A pipe's server could otherwise act as this user. */
  flags |= FILE_FLAG_BACKUP_SEMANTICS | SECURITY_SQOS_PRESENT | SECURITY_ANONYMOUS;
  HANDLE file = CreateFileW(wide, access, TN_SHARE_ALL, NULL, OPEN_EXISTING, flags, NULL);
  return tn__checked(file != INVALID_HANDLE_VALUE) ? file : NULL;
}

bool tn__path_resolve(const char *path, char resolved[TN_PATH_MAX]) {
  wchar_t wide[TN_PATH_MAX];
  HANDLE file = tn__path_open(path, 0, 0);
  if (!file) {
    return false;
  }
  DWORD length = GetFinalPathNameByHandleW(file, wide, TN_PATH_MAX, 0);
  CloseHandle(file);
  if (length >= TN_PATH_MAX) {
    return tn__failed_with(ERROR_FILENAME_EXCED_RANGE);
  }
  /* Some drives, such as those in memory, cannot say. */
  return length ? tn__path_narrow(wide, resolved) : tn__path_absolute(path, resolved);
}

bool tn__path_absolute(const char *path, char absolute[TN_PATH_MAX]) {
  wchar_t wide[TN_PATH_MAX];
  return tn__path_widen(*path ? path : ".", wide) && tn__path_narrow(wide, absolute);
}

static bool is_slash(char each) { return each == '\\' || each == '/'; }

static bool has_drive(const char *path) {
  return (unsigned)((path[0] | ' ') - 'a') < 26 && path[1] == ':';
}

bool tn__path_join(char joined[TN_PATH_MAX], const char *folder, const char *name) {
  size_t length = strlen(folder);
  const char *slash = length == 0 || is_slash(folder[length - 1]) ? "" : "\\";
  if (snprintf(joined, TN_PATH_MAX, "%s%s%s", folder, slash, name) >= TN_PATH_MAX) {
    return tn__failed_with(ERROR_FILENAME_EXCED_RANGE);
  }
  for (char *at = joined; (at = strchr(at, '/'));) {
    *at = '\\';
  }
  return true;
}

bool tn__path_is_absolute(const char *path) {
  return has_drive(path) ? is_slash(path[2]) : is_slash(path[0]) && is_slash(path[1]);
}

bool tn__path_is_bare(const char *path) { return tn__path_name(path) == path; }

/* Of "C:\", "C:", "\" or "\\server\share\", none of which can be cut further. */
static size_t root_length(const char *path) {
  if (has_drive(path)) {
    return 2 + is_slash(path[2]);
  }
  if (!is_slash(path[0]) || !is_slash(path[1])) {
    return is_slash(path[0]);
  }
  size_t length = 2;
  for (int names = 0; names < 2; names++) {
    length += strcspn(path + length, "\\/");
    length += path[length] != '\0';
  }
  return length;
}

const char *tn__path_name(const char *path) {
  const char *name = path + root_length(path);
  for (const char *at = name; *at; at++) {
    name = is_slash(*at) ? at + 1 : name;
  }
  return name;
}

void tn__path_to_folder(char *path) {
  size_t name = (size_t)(tn__path_name(path) - path);
  path[name > root_length(path) ? name - 1 : name] = '\0';
}

const char *tn__path_within(const char *folder, const char *path) {
  size_t length = strlen(folder);
  for (size_t i = 0; i < length; i++) {
    if (folder[i] != path[i] && !(is_slash(folder[i]) && is_slash(path[i]))) {
      return NULL;
    }
  }
  if (length == 0 || is_slash(folder[length - 1])) {
    return length ? path + length : NULL;
  }
  return is_slash(path[length]) ? path + length + 1 : NULL;
}

/* A colon names a drive or a file's other stream. The system drops spaces from a name's end. */
bool tn__path_escapes(const char *relative) {
  for (const char *name = relative; *name;) {
    size_t length = strcspn(name, "\\/");
    if (strncmp(name, "..", 2) == 0 && strspn(name, ". ") == length) {
      return true;
    }
    name += length + (name[length] != '\0');
  }
  return is_slash(relative[0]) || strchr(relative, ':');
}

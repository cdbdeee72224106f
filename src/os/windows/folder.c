#include "os/folder.h"

#include <stdio.h>
#include <string.h>

#include "os/file.h"
#include "os/glob.h"
#include "os/windows/system.h"

/* A virus scanner or an indexer may have a new file open for a moment. */
enum { TRIES = 20, PAUSE_MS = 25 };

bool tn__folder_make_one(const char *path) {
  wchar_t wide[TN_PATH_MAX];
  if (!tn__path_widen(path, wide)) {
    return false;
  }
  DWORD refusal = CreateDirectoryW(wide, tn__owner_only()) ? 0 : GetLastError();
  return !refusal || tn__file_kind(path) == TN_FILE_FOLDER || tn__failed_with(refusal);
}

bool tn__folder_make(const char *path) {
  char partial[TN_PATH_MAX];
  if (!tn__path_absolute(path, partial)) {
    return false;
  }
  for (char *at = partial + 1; (at = strchr(at, '\\')); *at++ = '\\') {
    *at = '\0';
    if (*tn__path_name(partial)) {
      tn__folder_make_one(partial);
    }
  }
  return tn__folder_make_one(path);
}

BOOLEAN NTAPI SystemFunction036(void *random, ULONG bytes); /* RtlGenRandom */

bool tn__temporary_name(const char *parent, char path[TN_PATH_MAX]) {
  wchar_t wide[TN_PATH_MAX];
  char usual[TN_PATH_MAX];
  char name[32];
  unsigned long long random = 0;
  if (!parent && !(tn__checked(GetTempPathW(TN_PATH_MAX, wide)) && tn__path_narrow(wide, usual))) {
    return false;
  }
  SystemFunction036(&random, sizeof random);
  snprintf(name, sizeof name, "tenure-%012llx", random >> 16);
  return tn__path_join(path, parent ? parent : usual, name);
}

bool tn__folder_make_temporary(const char *parent, char path[TN_PATH_MAX]) {
  wchar_t wide[TN_PATH_MAX];
  return tn__temporary_name(parent, path) && tn__path_widen(path, wide) &&
         tn__checked(CreateDirectoryW(wide, tn__owner_only()));
}

static void match(const char *folder, const char *pattern, bool hidden_too,
                  void (*found)(void *, const char *name), void *context) {
  char text[TN_PATH_MAX];
  wchar_t wide[TN_PATH_MAX];
  WIN32_FIND_DATAW each;
  if (!tn__path_join(text, folder, pattern) || !tn__path_widen(text, wide)) {
    return;
  }
  HANDLE search = FindFirstFileExW(wide, FindExInfoBasic, &each, FindExSearchNameMatch, NULL, 0);
  if (search == INVALID_HANDLE_VALUE) {
    return;
  }
  do {
    if (tn__narrow(each.cFileName, text) && strcmp(text, ".") != 0 && strcmp(text, "..") != 0 &&
        (hidden_too || text[0] != '.')) {
      found(context, text);
    }
  } while (FindNextFileW(search, &each));
  FindClose(search);
}

void tn__folder_match(const char *folder, const char *pattern, void (*found)(void *, const char *),
                      void *context) {
  match(folder, pattern, false, found, context);
}

static bool move(const char *from, const char *to) {
  wchar_t wide[2][TN_PATH_MAX];
  return tn__path_widen(from, wide[0]) && tn__path_widen(to, wide[1]) &&
         tn__checked(MoveFileExW(wide[0], wide[1], MOVEFILE_REPLACE_EXISTING));
}

static bool is_missing(void) {
  return tn__failure_code() == ERROR_FILE_NOT_FOUND || tn__failure_code() == ERROR_PATH_NOT_FOUND;
}

/* Only NTFS can take the name from a file that is in use. Elsewhere that stays until its last user
 * lets go, so the file is first moved out of its folder's way. */
bool tn__file_remove(const char *path) {
  enum { DISPOSITION_EX = 21, REMOVE = 1, AT_ONCE = 2, EVEN_IF_READ_ONLY = 16 };
  char away[TN_PATH_MAX];
  HANDLE file = tn__path_open(path, DELETE, FILE_FLAG_OPEN_REPARSE_POINT);
  if (!file) {
    return false;
  }
  bool removed = SetFileInformationByHandle(file, (FILE_INFO_BY_HANDLE_CLASS)DISPOSITION_EX,
                                            &(DWORD){REMOVE | AT_ONCE | EVEN_IF_READ_ONLY}, 4);
  CloseHandle(file);
  if (removed) {
    return true;
  }
  bool moved =
      tn__file_kind(path) == TN_FILE_REGULAR && tn__temporary_name(NULL, away) && move(path, away);
  file = tn__path_open(moved ? away : path, DELETE,
                       FILE_FLAG_OPEN_REPARSE_POINT | FILE_FLAG_DELETE_ON_CLOSE);
  if (file) {
    CloseHandle(file);
  }
  return moved ||
         (file && (tn__file_kind(path) == TN_FILE_MISSING || tn__failed_with(ERROR_DIR_NOT_EMPTY)));
}

static bool remove_tree(const char *path);

static void remove_within(void *folder, const char *name) {
  char path[TN_PATH_MAX];
  if (tn__path_join(path, folder, name)) {
    remove_tree(path);
  }
}

static bool remove_tree(const char *path) {
  if (tn__folder_is_plain(path)) {
    match(path, "*", true, remove_within, (void *)path);
  }
  return tn__file_remove(path) || is_missing();
}

bool tn__folder_is_plain(const char *path) {
  wchar_t wide[TN_PATH_MAX];
  DWORD has = tn__path_widen(path, wide) ? GetFileAttributesW(wide) : INVALID_FILE_ATTRIBUTES;
  return (has & (FILE_ATTRIBUTE_DIRECTORY | FILE_ATTRIBUTE_REPARSE_POINT)) ==
         FILE_ATTRIBUTE_DIRECTORY;
}

bool tn__folder_remove(const char *path) {
  bool removed = remove_tree(path);
  for (int i = 0; !removed && i < 2; i++) {
    Sleep(PAUSE_MS);
    removed = remove_tree(path);
  }
  return removed;
}

/* A scanner takes seconds over a large file, and its folder cannot be renamed meanwhile. */
bool tn__folder_rename(const char *from, const char *to) {
  enum { PATIENCE_MS = 10000 };
  bool is_taken = tn__folder_is_plain(to);
  bool moved = move(from, to);
  for (int i = 0; !moved && !is_taken && !is_missing() && i < PATIENCE_MS / PAUSE_MS; i++) {
    Sleep(PAUSE_MS);
    moved = move(from, to);
  }
  return moved;
}

/* A copy, since an ordinary user may make no link. */
bool tn__folder_link(const char *path, const char *target) {
  wchar_t wide[2][TN_PATH_MAX];
  return tn__path_widen(target, wide[0]) && tn__path_widen(path, wide[1]) &&
         tn__checked(CopyFileW(wide[0], wide[1], TRUE));
}

void tn__folder_touch(const char *path) {
  FILETIME now;
  GetSystemTimePreciseAsFileTime(&now);
  HANDLE folder = tn__path_open(path, FILE_WRITE_ATTRIBUTES, 0);
  if (folder) {
    SetFileTime(folder, NULL, NULL, &now);
    CloseHandle(folder);
  }
}

bool tn__folder_is_writable(const char *path) {
  HANDLE folder = tn__path_open(path, FILE_ADD_SUBDIRECTORY, 0);
  return folder && CloseHandle(folder);
}

/* A folder cannot be locked, so the lock is a file in it that only one can have open. */
bool tn__folder_lock(const char *path, bool wait, intptr_t *lock) {
  char name[TN_PATH_MAX];
  wchar_t wide[TN_PATH_MAX];
  if (!tn__path_join(name, path, ".lock") || !tn__path_widen(name, wide)) {
    return false;
  }
  /* Access is denied for a moment while the last holder's file goes. */
  for (int denials = 0; denials < TRIES; Sleep(PAUSE_MS)) {
    *lock = (intptr_t)CreateFileW(wide, GENERIC_WRITE, 0, NULL, OPEN_ALWAYS,
                                  FILE_FLAG_DELETE_ON_CLOSE, NULL);
    if (tn__checked(*lock != -1) || !wait) {
      break;
    }
    denials = tn__failure_code() == ERROR_SHARING_VIOLATION ? 0 : denials + 1;
  }
  return *lock != -1;
}

void tn__folder_unlock(intptr_t lock) { CloseHandle(tn__handle(lock)); }

bool tn__folder_disk(const char *path, tn_disk *disk) {
  wchar_t wide[TN_PATH_MAX];
  wchar_t root[TN_PATH_MAX];
  ULARGE_INTEGER available;
  char closed[TN_PATH_MAX]; /* a share's name needs a backslash at its end */
  if (!tn__path_join(closed, path, "") || !tn__path_widen(closed, wide) ||
      !tn__checked(GetVolumePathNameW(wide, root, TN_PATH_MAX) &&
                   (GetDiskFreeSpaceExW(wide, &available, NULL, NULL) ||
                    GetDiskFreeSpaceExW(root, &available, NULL, NULL)))) {
    return false;
  }
  UINT kind = GetDriveTypeW(root);
  *disk = (tn_disk){available.QuadPart, kind == DRIVE_RAMDISK, kind == DRIVE_REMOTE};
  return true;
}

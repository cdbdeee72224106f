/* What the files of this folder share. */
#ifndef TN_OS_WINDOWS_H
#define TN_OS_WINDOWS_H

#define WIN32_LEAN_AND_MEAN
#include <windows.h>

#include "os/path.h"

enum { TN_SHARE_ALL = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE };

static inline HANDLE tn__handle(intptr_t native) { return (HANDLE)native; }

/* Both keep the reason for tn__os_failure: the first always, and returns false; the second the
 * system's last, unless `succeeded`, which it returns. */
bool tn__failed_with(DWORD code);
bool tn__checked(bool succeeded);
DWORD tn__failure_code(void);

/* These fail with a tn__os_failure. */
bool tn__widen(const char *text, wchar_t wide[TN_PATH_MAX]);
bool tn__narrow(const wchar_t *wide, char text[TN_PATH_MAX]);
/* Absolute, and in the form that has no limit of 260 characters. */
bool tn__path_widen(const char *path, wchar_t wide[TN_PATH_MAX]);
/* Back in the form that people write. */
bool tn__path_narrow(const wchar_t *wide, char path[TN_PATH_MAX]);
/* An existing file or folder, in nobody's way. NULL on failure. */
HANDLE tn__path_open(const char *path, DWORD access, DWORD flags);

bool tn__folder_is_plain(const char *path); /* a folder, and no link to one */
/* A path that nothing has, in `parent`; or if that is NULL, among the temporary files. */
bool tn__temporary_name(const char *parent, char path[TN_PATH_MAX]);

/* Access for this user and the administrators alone, which what is made inside inherits. NULL if
 * there is no memory. Never freed. */
SECURITY_ATTRIBUTES *tn__owner_only(void);

/* Its private working set. Where the system does not say, the lesser of its working set and its
 * commit charge, which may have mapped files in it. */
uint64_t tn__private_bytes(HANDLE process);

#endif

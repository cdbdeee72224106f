#include <stdio.h>
#include <string.h>

#include "os/windows/system.h"

static _Thread_local DWORD failure;

bool tn__failed_with(DWORD code) {
  failure = code;
  return false;
}

bool tn__checked(bool succeeded) { return succeeded || tn__failed_with(GetLastError()); }

DWORD tn__failure_code(void) { return failure; }

const char *tn__os_failure(void) {
  /* The commonest have the same words on every system. */
  static const struct {
    DWORD code;
    const char *words;
  } known[] = {{ERROR_FILE_NOT_FOUND, "No such file or directory"},
               {ERROR_PATH_NOT_FOUND, "No such file or directory"},
               {ERROR_ACCESS_DENIED, "Permission denied"},
               {ERROR_DIRECTORY_NOT_SUPPORTED, "Is a directory"},
               {ERROR_FILENAME_EXCED_RANGE, "File name too long"},
               {ERROR_INVALID_HANDLE, "Bad file descriptor"},
               {ERROR_BAD_FILE_TYPE, "it is not a regular file"},
               {ERROR_NO_UNICODE_TRANSLATION, "its name is not UTF-8"},
               {ERROR_BAD_EXE_FORMAT, "it is not built for Windows on this processor"},
               {ERROR_MOD_NOT_FOUND,
                "a library that it needs is missing, most likely Microsoft's Visual C++ "
                "Redistributable"}};
  for (size_t i = 0; i < TN_COUNT(known); i++) {
    if (known[i].code == failure) {
      return known[i].words;
    }
  }
  static _Thread_local char words[400];
  wchar_t wide[128];
  DWORD length = FormatMessageW(
      FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS | FORMAT_MESSAGE_MAX_WIDTH_MASK,
      NULL, failure, 0, wide, TN_COUNT(wide), NULL);
  while (length > 0 && wcschr(L". ", wide[length - 1])) {
    length--;
  }
  int bytes = WideCharToMultiByte(CP_UTF8, 0, wide, (int)length, words, 384, NULL, NULL);
  snprintf(words + bytes, sizeof words - (size_t)bytes, "%s(error %lu)", bytes ? " " : "", failure);
  return words;
}

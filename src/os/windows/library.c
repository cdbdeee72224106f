#include "os/library.h"

#include <stdio.h>

#include "os/allocator.h"
#include "os/file.h"
#include "os/tally.h"
#include "os/windows/system.h"

const bool tn__tally_sees_libraries = false;
const char *const tn__system_library_folders[] = {"", NULL};

static bool path_of(HMODULE library, char path[TN_PATH_MAX]) {
  wchar_t wide[TN_PATH_MAX];
  char loaders[TN_PATH_MAX];
  return library && tn__checked(GetModuleFileNameW(library, wide, TN_PATH_MAX)) &&
         tn__path_narrow(wide, loaders) &&
         (tn__path_resolve(loaders, path) || tn__path_join(path, "", loaders));
}

/* A bare name means the library that is loaded under it, or else the one beside the program. Not
 * System32's: the onnxruntime.dll there is Windows' own, and would take that name for good. */
static bool name_for_loader(const char *path, wchar_t wide[TN_PATH_MAX]) {
  char absolute[TN_PATH_MAX];
  char folder[TN_PATH_MAX];
  if (!tn__path_is_bare(path)) {
    return tn__path_absolute(path, absolute) && tn__path_for_library(absolute, wide);
  }
  if (tn__widen(path, wide) && GetModuleHandleW(wide)) {
    return true;
  }
  if (!path_of(GetModuleHandleW(NULL), folder)) {
    return false;
  }
  tn__path_to_folder(folder);
  return tn__path_join(absolute, folder, path) && tn__path_for_library(absolute, wide);
}

/* Neither it nor what it needs is looked for in the working directory, or along PATH. */
void *tn__library_open(const char *path, char *why, size_t why_size) {
  wchar_t wide[TN_PATH_MAX];
  bool bare = tn__path_is_bare(path);
  HMODULE library = NULL;
  if (name_for_loader(path, wide)) {
    DWORD mode = 0;
    SetThreadErrorMode(SEM_FAILCRITICALERRORS, &mode); /* or the system shows a dialog */
    library = LoadLibraryExW(wide, NULL,
                             LOAD_LIBRARY_SEARCH_DEFAULT_DIRS |
                                 (wcschr(wide, L'\\') ? LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR : 0));
    tn__checked(library);
    SetThreadErrorMode(mode, NULL);
  }
  if (!library) {
    if (tn__failure_code() == ERROR_MOD_NOT_FOUND &&
        (bare || tn__file_kind(path) == TN_FILE_MISSING)) {
      tn__failed_with(ERROR_FILE_NOT_FOUND);
    }
    snprintf(why, why_size, "%s", tn__os_failure());
  }
  return library;
}

void *tn__library_symbol(void *library, const char *name) {
  return (void *)GetProcAddress(library, name);
}

const void *tn__library_start(const void *address) {
  HMODULE library = NULL;
  GetModuleHandleExW(
      GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT,
      address, &library);
  return address ? library : NULL;
}

bool tn__library_path(const void *address, char path[TN_PATH_MAX]) {
  return path_of((HMODULE)tn__library_start(address), path);
}

bool tn__library_is_loaded(const char *name, char path[TN_PATH_MAX]) {
  wchar_t wide[TN_PATH_MAX];
  return name_for_loader(name, wide) && path_of(GetModuleHandleW(wide), path);
}

/* Each import names its library, so no copy takes another's place. */
bool tn__library_exporting(const char *symbol, char path[TN_PATH_MAX]) {
  (void)symbol;
  path[0] = '\0';
  return false;
}

void *tn__allocator_symbol(const char *symbol) { return (void)symbol, NULL; }

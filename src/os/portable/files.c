/* Reaching open and mapped files, with neither /proc nor files in memory. */
#include "os/folder.h"
#include "os/posix/system.h"
#include "os/reopen.h"

bool tn__file_alias(const tn_file *file, char alias[TN_ALIAS_MAX]) {
  (void)file;
  alias[0] = '\0';
  return false;
}

int tn__nameless_file(void) {
  char folder[TN_PATH_MAX];
  char path[TN_PATH_MAX];
  tn_file file;
  if (!tn__folder_make_temporary(NULL, folder)) {
    return -1;
  }
  bool made = tn__path_join(path, folder, "model") && tn__file_create(path, &file);
  tn__folder_remove(folder);
  return made ? (int)file.native : -1;
}

bool tn__mapping_at(uintptr_t address, tn_mapped_range *found) {
  (void)address, (void)found;
  return false;
}

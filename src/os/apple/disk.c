#include <string.h>
#include <sys/mount.h>

#include "os/folder.h"

bool tn__folder_disk(const char *path, tn_disk *disk) {
  struct statfs status;
  if (statfs(path, &status) != 0) {
    return false;
  }
  *disk = (tn_disk){.free_bytes = status.f_bavail * status.f_bsize,
                    .in_memory = strcmp(status.f_fstypename, "tmpfs") == 0,
                    .remote = !(status.f_flags & MNT_LOCAL)};
  return true;
}

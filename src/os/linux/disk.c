#include <sys/vfs.h>

#include "os/folder.h"

static bool is_remote(uint32_t type) {
  /* NFS, SMB twice, Ceph, Lustre, GPFS, BeeGFS and AFS. */
  static const uint32_t types[] = {0x6969,     0xFF534D42, 0xFE534D42, 0x00C36400,
                                   0x0BD00BD0, 0x47504653, 0x19830326, 0x5346414F};
  bool found = false;
  for (size_t i = 0; i < TN_COUNT(types); i++) {
    found |= type == types[i];
  }
  return found;
}

bool tn__folder_disk(const char *path, tn_disk *disk) {
  static const uint32_t tmpfs = 0x01021994;
  static const uint32_t ramfs = 0x858458F6;
  struct statfs status;
  if (statfs(path, &status) != 0) {
    return false;
  }
  *disk = (tn_disk){(uint64_t)status.f_bavail * (uint64_t)status.f_bsize,
                    (uint32_t)status.f_type == tmpfs || (uint32_t)status.f_type == ramfs,
                    is_remote((uint32_t)status.f_type)};
  return true;
}

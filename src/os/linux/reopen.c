#include "os/reopen.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

static tn_file_stamp stamp_of(const struct stat *status) {
  return (tn_file_stamp){(uint64_t)status->st_dev, (uint64_t)status->st_ino,
                         (uint64_t)status->st_size, (uint64_t)status->st_ctim.tv_sec,
                         (uint64_t)status->st_ctim.tv_nsec};
}

tn_file_stamp tn__file_stamp(const tn_file *file) {
  struct stat status;
  return fstat((int)file->native, &status) == 0 ? stamp_of(&status) : (tn_file_stamp){0};
}

bool tn__file_has_stamp(const tn_file *file, tn_file_stamp stamp) {
  tn_file_stamp now = tn__file_stamp(file);
  return now.inode != 0 && memcmp(&now, &stamp, sizeof now) == 0;
}

bool tn__file_alias(const tn_file *file, char alias[TN_ALIAS_MAX]) {
  struct stat status;
  snprintf(alias, TN_ALIAS_MAX, "/proc/self/fd/%d", (int)file->native);
  return stat(alias, &status) == 0 && tn__file_has_stamp(file, stamp_of(&status));
}

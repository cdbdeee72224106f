#include "os/reopen.h"

#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "os/fault.h"
#include "os/pages.h"
#include "os/posix/dialect.h"
#include "os/posix/system.h"

static uint64_t nanoseconds(struct timespec time) {
  return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static tn_file_stamp stamp_of(const struct stat *status) {
  return (tn_file_stamp){(uint64_t)status->st_dev, (uint64_t)status->st_ino,
                         (uint64_t)status->st_size, nanoseconds(status->TN_WRITTEN),
                         nanoseconds(status->TN_CHANGED)};
}

uint64_t tn__stamp_clock(void) {
  struct timespec now = {0};
  clock_gettime(CLOCK_REALTIME, &now);
  return nanoseconds(now);
}

tn_file_stamp tn__path_stamp(const char *path) {
  struct stat status;
  return stat(path, &status) == 0 ? stamp_of(&status) : (tn_file_stamp){0};
}

tn_file_stamp tn__file_stamp(const tn_file *file) {
  struct stat status;
  return fstat((int)file->native, &status) == 0 ? stamp_of(&status) : (tn_file_stamp){0};
}

bool tn__file_has_stamp(const tn_file *file, tn_file_stamp stamp) {
  tn_file_stamp now = tn__file_stamp(file);
  return now.inode != 0 && memcmp(&now, &stamp, sizeof now) == 0;
}

bool tn__file_from_bytes(const void *data, size_t bytes, tn_file *file) {
  *file = (tn_file){.native = tn__fault() ? -1 : tn__nameless_file()};
  if (file->native >= 0 && !tn__file_write(file, data, bytes)) {
    tn__file_close(file);
    return false;
  }
  file->position = 0;
  return file->native >= 0;
}

/* The system reads the mapping, and so gives an error where a read of ours would raise SIGBUS. */
bool tn__file_from_mapping(const void *mapping, size_t bytes, tn_file *file) {
  bool copied = tn__file_from_bytes(mapping, bytes, file);
  tn__pages_unload(mapping, bytes);
  return copied;
}

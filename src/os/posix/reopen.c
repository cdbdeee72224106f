#include "os/reopen.h"

#include <sys/stat.h>
#include <time.h>

#include "os/fault.h"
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

bool tn__file_create_nameless(tn_file *file) {
  *file = (tn_file){.native = tn__fault() ? -1 : tn__nameless_file()};
  return file->native >= 0;
}

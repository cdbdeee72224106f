#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "os/fault.h"
#include "os/file.h"

const char *tn__os_failure(void) {
  return errno == ESPIPE ? "it is not a regular file" : strerror(errno);
}

tn_file_kind tn__file_kind(const char *path) {
  struct stat status;
  if (stat(path, &status) != 0) {
    return TN_FILE_MISSING;
  }
  if (S_ISDIR(status.st_mode)) {
    return TN_FILE_FOLDER;
  }
  return S_ISREG(status.st_mode) ? TN_FILE_REGULAR : TN_FILE_OTHER;
}

static bool take_regular(int descriptor, tn_file *file) {
  *file = (tn_file){.native = descriptor};
  if (file->native < 0) {
    return false;
  }
  struct stat status = {0};
  if (fstat((int)file->native, &status) != 0 || !S_ISREG(status.st_mode)) {
    tn__file_close(file);
    errno = S_ISDIR(status.st_mode) ? EISDIR : ESPIPE;
    return false;
  }
  file->bytes = (uint64_t)status.st_size;
  return true;
}

bool tn__file_open(const char *path, tn_file *file) {
  /* Without O_NONBLOCK, opening a named pipe would wait for a writer. */
  return take_regular(open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK), file);
}

bool tn__file_duplicate(intptr_t descriptor, tn_file *file) {
  return take_regular(
      fcntl(descriptor == (int)descriptor ? (int)descriptor : -1, F_DUPFD_CLOEXEC, 0), file);
}

bool tn__file_read_at(const tn_file *file, uint64_t offset, void *into, size_t bytes) {
  for (size_t done = 0; done < bytes;) {
    ssize_t got = pread((int)file->native, (char *)into + done, bytes - done,
                        (off_t)(file->start + offset + done));
    if (got > 0) {
      done += (size_t)got;
    } else if (got == 0 || errno != EINTR) {
      return false;
    }
  }
  return true;
}

void *tn__file_map(const tn_file *file, size_t padding) {
  size_t bytes = file->bytes + padding;
  void *pages =
      tn__fault() ? MAP_FAILED : mmap(NULL, bytes, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) {
    return NULL;
  }
  if (mmap(pages, file->bytes, PROT_READ, MAP_PRIVATE | MAP_FIXED, (int)file->native,
           (off_t)file->start) == MAP_FAILED) {
    munmap(pages, bytes);
    return NULL;
  }
  tn__count_block(1);
  return pages;
}

void tn__file_close(tn_file *file) { close((int)file->native); }

bool tn__file_create(const char *path, tn_file *file) {
  *file = (tn_file){.native = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600)};
  return file->native >= 0;
}

bool tn__file_write(tn_file *file, const void *data, size_t bytes) {
  struct rlimit limit; /* passing it raises a fatal signal */
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && file->position + bytes > limit.rlim_cur) {
    errno = EFBIG;
    return false;
  }
  for (size_t done = 0; done < bytes;) {
    ssize_t written =
        pwrite((int)file->native, (const char *)data + done, bytes - done, (off_t)file->position);
    if (written > 0) {
      done += (size_t)written;
      file->position += (uint64_t)written;
    } else if (written == 0 || errno != EINTR) {
      return false;
    }
  }
  file->bytes = file->position > file->bytes ? file->position : file->bytes;
  return true;
}

bool tn__file_finish(const char *path) {
  tn_file file;
  if (!tn__file_open(path, &file)) {
    return false;
  }
  fchmod((int)file.native, 0400); /* some file systems have no modes */
#ifdef F_FULLFSYNC                /* Apple's fsync leaves it in the drive's own memory */
  bool finished = fcntl((int)file.native, F_FULLFSYNC) == 0 || fsync((int)file.native) == 0;
#else
  bool finished = fsync((int)file.native) == 0;
#endif
  tn__file_close(&file);
  return finished;
}

bool tn__file_remove(const char *path) { return unlink(path) == 0; }

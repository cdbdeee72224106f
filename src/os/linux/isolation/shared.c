#include "os/shared.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "os/fault.h"

enum { FIXED_SIZE = F_SEAL_SHRINK | F_SEAL_GROW };

void tn__shared_close(tn_shared memory) {
  if (memory != TN_NO_SHARED) {
    close((int)memory);
  }
}

static int kept_if(bool good, int descriptor) {
  if (!good) {
    tn__shared_close(descriptor);
  }
  return good ? descriptor : -1;
}

tn_shared tn__shared_new(size_t bytes) {
  /* The limit on a file's size holds here too, and passing it raises a fatal signal. */
  struct rlimit limit;
  if (tn__fault() || getrlimit(RLIMIT_FSIZE, &limit) != 0 || bytes > limit.rlim_cur) {
    return -1;
  }
  int descriptor = memfd_create("tenure", MFD_CLOEXEC | MFD_ALLOW_SEALING);
  return kept_if(descriptor >= 0 && ftruncate(descriptor, (off_t)bytes) == 0 &&
                     fcntl(descriptor, F_ADD_SEALS, FIXED_SIZE) == 0,
                 descriptor);
}

tn_shared tn__shared_frozen(const void *data, size_t data_bytes, size_t bytes) {
  int descriptor = (int)tn__shared_new(bytes);
  bool good = descriptor >= 0;
  for (size_t done = 0; good && done < data_bytes;) {
    ssize_t written = write(descriptor, (const char *)data + done, data_bytes - done);
    good = written > 0 || errno == EINTR;
    done += written > 0 ? (size_t)written : 0;
  }
  return kept_if(good && fcntl(descriptor, F_ADD_SEALS, F_SEAL_WRITE) == 0, descriptor);
}

tn_mapping tn__shared_map(tn_shared memory, tn_view view) {
  int descriptor = (int)memory;
  int needed = FIXED_SIZE | (view == TN_VIEW_PRIVATE ? F_SEAL_WRITE : 0);
  int seals = fcntl(descriptor, F_GET_SEALS);
  struct stat status;
  if (seals < 0 || (seals & needed) != needed || fstat(descriptor, &status) != 0 || tn__fault()) {
    return (tn_mapping){0};
  }
  size_t bytes = (size_t)status.st_size;
  char *data = mmap(NULL, bytes, PROT_READ | (view == TN_VIEW_READ ? 0 : PROT_WRITE),
                    view == TN_VIEW_PRIVATE ? MAP_PRIVATE : MAP_SHARED, descriptor, 0);
  if (data == MAP_FAILED) {
    return (tn_mapping){0};
  }
  if (view == TN_VIEW_UNINHERITED) {
    madvise(data, bytes, MADV_DONTFORK);
  }
  tn__count_block(1);
  return (tn_mapping){data, bytes};
}

void tn__shared_make_private(tn_mapping mapping) {
  size_t bytes = mapping.bytes;
  void *copy = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (copy != MAP_FAILED && mremap(memcpy(copy, mapping.data, bytes), bytes, bytes,
                                   MREMAP_MAYMOVE | MREMAP_FIXED, mapping.data) == MAP_FAILED) {
    /* Older kernels have unmapped the target by now. Its owner will unmap it too, so it is filled.
     */
    if (mmap(mapping.data, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED,
             -1, 0) != MAP_FAILED) {
      memcpy(mapping.data, copy, bytes);
    }
    munmap(copy, bytes);
  }
}

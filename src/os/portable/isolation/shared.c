/* POSIX's shared memory, whose name is removed at once. macOS lets nobody change its size, which it
 * rounds up to whole pages. It can neither be sealed, written to as a file, nor mapped privately.
 */
#include "os/shared.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "os/os.h"

#ifdef __APPLE__
#include <mach/vm_inherit.h>
#endif

void tn__shared_close(tn_shared memory) {
  if (memory != TN_NO_SHARED) {
    close((int)memory);
  }
}

tn_shared tn__shared_new(size_t bytes) {
  static _Atomic uint32_t count;
  struct rlimit limit; /* passing the limit on a file's size may raise a fatal signal */
  bytes += -bytes % tn__page_size();
  if (tn__fault() || getrlimit(RLIMIT_FSIZE, &limit) != 0 || bytes > limit.rlim_cur) {
    return TN_NO_SHARED;
  }
  char name[32];
  snprintf(name, sizeof name, "/tn%x.%x.%x", (unsigned)getpid(), count++, (unsigned)tn__now());
  int descriptor = shm_open(name, O_RDWR | O_CREAT | O_EXCL, 0600);
  if (descriptor < 0) {
    return TN_NO_SHARED;
  }
  shm_unlink(name);
  if (ftruncate(descriptor, (off_t)bytes) != 0) {
    close(descriptor);
    return TN_NO_SHARED;
  }
  return descriptor;
}

tn_shared tn__shared_frozen(const void *data, size_t data_bytes, size_t bytes) {
  tn_shared memory = tn__shared_new(bytes);
  tn_mapping mapping = tn__shared_map(memory, TN_VIEW_WRITE);
  if (!mapping.data) {
    tn__shared_close(memory);
    return TN_NO_SHARED;
  }
  memcpy(mapping.data, data, data_bytes);
  tn__pages_unmap(mapping.data, mapping.bytes);
  return memory;
}

static char *copy_of(tn_mapping mapping) {
  char *copy = tn__pages_map(mapping.bytes);
  return copy ? memcpy(copy, mapping.data, mapping.bytes) : NULL;
}

static void keep_from_children(tn_mapping mapping) {
#ifdef __APPLE__
  minherit(mapping.data, mapping.bytes, VM_INHERIT_NONE);
#else
  madvise(mapping.data, mapping.bytes, MADV_DONTFORK);
#endif
}

tn_mapping tn__shared_map(tn_shared memory, tn_view view) {
  struct stat status;
  if (fstat((int)memory, &status) != 0 || tn__fault()) {
    return (tn_mapping){0};
  }
  tn_mapping mapping = {.bytes = (size_t)status.st_size};
  mapping.data = mmap(NULL, mapping.bytes, PROT_READ | (view == TN_VIEW_READ ? 0 : PROT_WRITE),
                      MAP_SHARED, (int)memory, 0);
  if (mapping.data == MAP_FAILED) {
    return (tn_mapping){0};
  }
  tn__count_block(1);
  if (view == TN_VIEW_UNINHERITED) {
    keep_from_children(mapping);
  } else if (view == TN_VIEW_PRIVATE) {
    char *copy = copy_of(mapping);
    tn__pages_unmap(mapping.data, mapping.bytes);
    mapping = (tn_mapping){copy, copy ? mapping.bytes : 0};
  }
  return mapping;
}

void tn__shared_make_private(tn_mapping mapping) {
  char *copy = copy_of(mapping);
  if (copy) {
    tn__pages_discard(mapping.data, mapping.bytes); /* which puts new, private pages there */
    memcpy(mapping.data, copy, mapping.bytes);
    tn__pages_unmap(copy, mapping.bytes);
  }
}

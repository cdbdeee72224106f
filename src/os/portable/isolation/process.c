/* A process that is known by its id alone. */
#include "os/posix/isolation/process.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

int tn__process_handle(pid_t id) {
  (void)id;
  return -1;
}

int tn__process_sizes(pid_t id) {
  (void)id;
  return -1;
}

int tn__process_wait(int handle, siginfo_t *ended, int options) {
  (void)handle, (void)ended, (void)options;
  errno = EINVAL;
  return -1;
}

int tn__process_kill(int handle) {
  (void)handle;
  errno = ENOSYS;
  return -1;
}

bool tn__process_start_unseen(int (*start)(void *), void *context) {
  start(context);
  return true;
}

/* Not each number in turn, as there may be no limit to them. */
void tn__process_close_from(int first) {
  DIR *open_files = opendir("/dev/fd");
  for (const struct dirent *each; open_files && (each = readdir(open_files));) {
    int descriptor = (int)strtol(each->d_name, NULL, 10);
    if (descriptor >= first && descriptor != dirfd(open_files)) {
      close(descriptor);
    }
  }
  if (open_files) {
    closedir(open_files);
  }
}

void tn__process_be_first_to_go(void) {}

void tn__process_end_with_parent(void) {}

void tn__process_leave_memory_to_others(void) {}

uint64_t tn__child_take_peak(const tn_child *child) {
  (void)child;
  return 0;
}

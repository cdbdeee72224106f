#include "os/posix/isolation/process.h"

#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "os/os.h"

/* The numbers are the same on every architecture, and older C libraries lack the names. */
enum { PIDFD_SEND_SIGNAL = 424, PIDFD_OPEN = 434, CLOSE_RANGE = 436, WAIT_FOR_PIDFD = 3 };

int tn__process_handle(pid_t id) { return (int)syscall(PIDFD_OPEN, id, 0); }

int tn__process_wait(int handle, siginfo_t *ended, int options) {
  return waitid((idtype_t)WAIT_FOR_PIDFD, (id_t)handle, ended, options);
}

int tn__process_kill(int handle) {
  return (int)syscall(PIDFD_SEND_SIGNAL, handle, SIGKILL, NULL, 0);
}

#ifdef __GLIBC__
/* ThreadSanitizer takes every `clone` for a fork, and does not see this name for it. */
int __clone(int (*start)(void *), void *stack, int flags, void *context, ...); /* NOLINT */
#define clone __clone
#endif

/* Through a go-between that ends with no signal, which hides it from a plain wait too. An emulator
 * may have no such thing. */
bool tn__process_start_unseen(int (*start)(void *), void *context) {
  enum { STACK_BYTES = 256 << 10 };
  char *stack = tn__pages_map(STACK_BYTES);
  if (!stack) {
    return false;
  }
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before); /* it shares our memory, and the host's handlers */
  pid_t between = clone(start, stack + STACK_BYTES, CLONE_VM | CLONE_VFORK, context);
  if (between > 0) {
    waitpid(between, NULL, __WALL);
  } else {
    start(context);
  }
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  tn__pages_unmap(stack, STACK_BYTES);
  return true;
}

void tn__process_close_from(int first) {
  if (syscall(CLOSE_RANGE, first, ~0U, 0) != 0) {
    for (long descriptor = sysconf(_SC_OPEN_MAX); --descriptor >= first;) {
      close((int)descriptor);
    }
  }
}

void tn__process_be_first_to_go(void) {
  int score = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
  ssize_t written = write(score, "1000", 4);
  (void)written;
  close(score);
}

void tn__process_end_with_parent(void) { prctl(PR_SET_PDEATHSIG, SIGKILL); }

static int open_about(pid_t id, const char *name, int mode) {
  char path[64];
  snprintf(path, sizeof path, "/proc/%d/%s", id, name);
  return open(path, mode | O_CLOEXEC);
}

int tn__process_sizes(pid_t id) { return open_about(id, "statm", O_RDONLY); }

static char *read_from_start(int descriptor, char *text, size_t size) {
  ssize_t length = pread(descriptor, text, size - 1, 0);
  text[length < 0 ? 0 : length] = '\0';
  return text;
}

uint64_t tn__child_bytes(const tn_child *child) {
  char text[128];
  char *at = read_from_start((int)child->native[TN_CHILD_SIZES], text, sizeof text);
  uint64_t pages[3]; /* mapped; resident; of those, shared or from files */
  for (size_t i = 0; i < TN_COUNT(pages); i++) {
    pages[i] = strtoull(at, &at, 10);
  }
  return pages[1] > pages[2] ? (pages[1] - pages[2]) * tn__page_size() : 0;
}

uint64_t tn__child_take_peak(const tn_child *child) {
  static const char *const fields[] = {"VmHWM:", "RssFile:", "RssShmem:"};
  int files[] = {open_about(child->id, "status", O_RDONLY),
                 open_about(child->id, "clear_refs", O_WRONLY)};
  char status[4096];
  read_from_start(files[0], status, sizeof status);
  bool restarted = write(files[1], "5", 1) == 1;
  close(files[0]);
  close(files[1]);
  int64_t kib = 0;
  for (size_t i = 0; i < TN_COUNT(fields); i++) {
    const char *found = strstr(status, fields[i]);
    kib += (i == 0 ? 1 : -1) * (found ? strtoll(found + strlen(fields[i]), NULL, 10) : 0);
  }
  return restarted && kib > 0 ? 1024 * (uint64_t)kib : 0;
}

/* What a model needs is not known beforehand, and a container that runs out may be ended whole. */
void tn__process_leave_memory_to_others(void) {
  char text[128];
  int sizes = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
  char *at = read_from_start(sizes, text, sizeof text);
  close(sizes);
  uint64_t writable = 0; /* pages, in the sixth figure */
  for (int i = 0; i < 6; i++) {
    writable = strtoull(at, &at, 10);
  }
  uint64_t most = writable * tn__page_size() + tn__memory_available() / 4 * 3;
  struct rlimit limit;
  if (getrlimit(RLIMIT_DATA, &limit) == 0 && most < limit.rlim_cur) {
    limit.rlim_cur = (rlim_t)most;
    setrlimit(RLIMIT_DATA, &limit);
  }
}

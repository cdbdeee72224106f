#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "os/posix/system.h"
#include "os/thread.h"

long tn__thread_number(void) { return syscall(SYS_gettid); }

bool tn__thread_is_counted(long number) { return syscall(SYS_tgkill, getpid(), number, 0) == 0; }

void tn__thread_set_name(const char *name) { prctl(PR_SET_NAME, name); }

/* A thread's "stat" starts as "ID (NAME) STATE". */
static bool is_awake(DIR *threads, const char *id, const char *start_of_name) {
  char path[300];
  char text[64] = "";
  snprintf(path, sizeof path, "%s/stat", id);
  int file = id[0] == '.' ? -1 : openat(dirfd(threads), path, O_RDONLY | O_CLOEXEC);
  if (file < 0) {
    return false;
  }
  ssize_t length = read(file, text, sizeof text - 1);
  close(file);
  const char *name = length > 0 ? strchr(text, '(') : NULL;
  const char *end = name ? strrchr(name, ')') : NULL;
  return end && strncmp(name + 1, start_of_name, strlen(start_of_name)) == 0 &&
         strncmp(end, ") S", 3) != 0;
}

bool tn__threads_are_asleep(const char *start_of_name) {
  DIR *threads = opendir("/proc/self/task");
  if (!threads) {
    return true;
  }
  bool asleep = true;
  /* Twice, as one may wake another that has been looked at, and then go to sleep. */
  for (int pass = 0; pass < 2; pass++) {
    rewinddir(threads);
    for (const struct dirent *each; asleep && (each = readdir(threads));) {
      asleep = !is_awake(threads, each->d_name, start_of_name);
    }
  }
  closedir(threads);
  return asleep;
}

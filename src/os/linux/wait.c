#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "os/wait.h"

#define SECOND (1000 * TN_MS)

void tn__wait(_Atomic uint32_t *word, uint32_t seen, uint64_t deadline) {
  struct timespec until = {.tv_sec = (time_t)(deadline / SECOND),
                           .tv_nsec = (long)(deadline % SECOND)};
  syscall(SYS_futex, word, FUTEX_WAIT_BITSET_PRIVATE, seen, deadline == TN_NEVER ? NULL : &until,
          NULL, FUTEX_BITSET_MATCH_ANY);
}

static void wake(_Atomic uint32_t *word, int count) {
  int saved = errno;
  syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, count, NULL, NULL, 0);
  errno = saved;
}

void tn__wake_all(_Atomic uint32_t *word) { wake(word, INT_MAX); }
void tn__wake_one(_Atomic uint32_t *word) { wake(word, 1); }

#include <sched.h>
#include <time.h>

#include "os/posix/dialect.h"
#include "os/wait.h"

uint64_t tn__now(void) {
  struct timespec now;
  clock_gettime(TN_CLOCK, &now);
  return (uint64_t)now.tv_sec * 1000 * TN_MS + (uint64_t)now.tv_nsec;
}

void tn__yield(void) { sched_yield(); }

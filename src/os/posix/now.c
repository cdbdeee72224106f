#include <sched.h>
#include <time.h>

#include "os/posix/dialect.h"
#include "os/wait.h"

static uint64_t time_by(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return (uint64_t)now.tv_sec * 1000 * TN_MS + (uint64_t)now.tv_nsec;
}

uint64_t tn__now(void) { return time_by(TN_CLOCK); }

uint64_t tn__now_roughly(void) { return time_by(TN_ROUGH_CLOCK); }

void tn__yield(void) { sched_yield(); }

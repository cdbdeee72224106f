#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

#include "../native.h"

static struct sigaction displaced;

static void on_interrupt(int number, siginfo_t *info, void *context) {
  /* Another library that chains handlers may lead back here. */
  static atomic_flag inside = ATOMIC_FLAG_INIT;
  int saved = errno;
  if (atomic_flag_test_and_set(&inside)) {
    PyErr_SetInterruptEx(number);
  } else {
    if (displaced.sa_flags & SA_SIGINFO) {
      displaced.sa_sigaction(number, info, context);
    } else {
      displaced.sa_handler(number);
    }
    cancel_main_run();
    atomic_flag_clear(&inside);
  }
  errno = saved;
}

void watch_for_interrupts(void) {
  struct sigaction action;
  if (sigaction(SIGINT, NULL, &action) == 0 && action.sa_sigaction != on_interrupt &&
      action.sa_handler != SIG_IGN && action.sa_handler != SIG_DFL) {
    displaced = action;
    action.sa_sigaction = on_interrupt;
    action.sa_flags |= SA_SIGINFO;
    sigaction(SIGINT, &action, NULL);
  }
}

uint64_t now_ms(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

void sleep_ms(unsigned milliseconds) { usleep(1000 * milliseconds); }

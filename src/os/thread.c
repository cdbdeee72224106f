#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "os/os.h"

#define SECOND 1000000000ULL

uint64_t tn__now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec;
}

uint64_t tn__after_ms(uint64_t milliseconds) {
  uint64_t now = tn__now();
  return milliseconds > (TN_NEVER - now) / TN_MS ? TN_NEVER : now + milliseconds * TN_MS;
}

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
void tn__yield(void) { sched_yield(); }

bool tn__thread_start(tn_thread *thread, void *(*entry)(void *), void *context) {
  if (tn__fault()) {
    return false;
  }
  /* Faults stay unblocked, so that the host's crash reporter still sees them. */
  static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP, SIGSYS};
  sigset_t blocked;
  sigset_t previous;
  sigfillset(&blocked);
  for (size_t i = 0; i < TN_COUNT(faults); i++) {
    sigdelset(&blocked, faults[i]);
  }
  pthread_t detached;
  pthread_sigmask(SIG_SETMASK, &blocked, &previous);
  bool started = pthread_create(thread ? thread : &detached, NULL, entry, context) == 0;
  pthread_sigmask(SIG_SETMASK, &previous, NULL);
  if (started && !thread) {
    pthread_detach(detached);
  }
  return started;
}

void tn__thread_join(tn_thread thread) { pthread_join(thread, NULL); }

void tn__on_fork(void (*in_child)(void)) { pthread_atfork(NULL, NULL, in_child); }

void tn__on_thread_end(void (*call)(void *unused)) {
#ifdef __GLIBC__
  extern int __cxa_thread_atexit_impl(void (*)(void *), void *, void *);
  extern void *__dso_handle;
  __cxa_thread_atexit_impl(call, NULL, &__dso_handle);
#else
  (void)call;
#endif
}

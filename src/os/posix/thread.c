#include <pthread.h>
#include <signal.h>

#include "os/fault.h"
#include "os/thread.h"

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
  pthread_t native;
  pthread_sigmask(SIG_SETMASK, &blocked, &previous);
  bool started = pthread_create(&native, NULL, entry, context) == 0;
  pthread_sigmask(SIG_SETMASK, &previous, NULL);
  if (started && thread) {
    thread->native = (uintptr_t)native;
  } else if (started) {
    pthread_detach(native);
  }
  return started;
}

void tn__thread_join(tn_thread thread) { pthread_join((pthread_t)thread.native, NULL); }

void tn__thread_detach(tn_thread thread) { pthread_detach((pthread_t)thread.native); }

void tn__on_fork(void (*prepare)(void), void (*in_parent)(void), void (*in_child)(void)) {
  pthread_atfork(prepare, in_parent, in_child);
}

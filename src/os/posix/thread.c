#include <pthread.h>
#include <signal.h>
#include <stdlib.h>

#include "os/exit.h"
#include "os/fault.h"
#include "os/thread.h"

static bool create(pthread_t *thread, void *(*entry)(void *), void *context) {
#if defined(__APPLE__) || defined(TN_ANDROID)
  /* Engines are written for Linux's 8 MiB of stack. These systems give 1 MiB, or half that. */
  pthread_attr_t roomy;
  pthread_attr_init(&roomy);
  pthread_attr_setstacksize(&roomy, sizeof(void *) << 20);
  bool started = pthread_create(thread, &roomy, entry, context) == 0;
  pthread_attr_destroy(&roomy);
  return started;
#else
  return pthread_create(thread, NULL, entry, context) == 0;
#endif
}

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
  bool started = create(&native, entry, context);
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

void tn__on_exit(void (*call)(void)) { atexit(call); }

/* As the compiler does for the destructor of a thread_local in C++. */
#ifdef __APPLE__
extern void _tlv_atexit(void (*)(void *), void *);

void tn__on_thread_end(void (*call)(void *unused)) { _tlv_atexit(call, NULL); }
#else
extern int __cxa_thread_atexit_impl(void (*)(void *), void *, void *);
extern void *__dso_handle;

void tn__on_thread_end(void (*call)(void *unused)) {
  __cxa_thread_atexit_impl(call, NULL, &__dso_handle);
}
#endif

void tn__on_fork(void (*prepare)(void), void (*in_parent)(void), void (*in_child)(void)) {
  pthread_atfork(prepare, in_parent, in_child);
}

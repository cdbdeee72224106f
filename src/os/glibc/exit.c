
#include "os/exit.h"

void tn__on_thread_end(void (*call)(void *unused)) {
  extern int __cxa_thread_atexit_impl(void (*)(void *), void *, void *);
  extern void *__dso_handle;
  __cxa_thread_atexit_impl(call, NULL, &__dso_handle);
}

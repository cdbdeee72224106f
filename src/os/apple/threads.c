#include <pthread.h>

#include "os/posix/system.h"
#include "os/thread.h"

long tn__thread_number(void) { return 0; }

bool tn__thread_is_counted(long number) {
  (void)number;
  return false;
}

void tn__thread_set_name(const char *name) { pthread_setname_np(name); }

/* A thread does not inherit its name here, so an engine's cannot be told from the host's. */
bool tn__threads_are_asleep(const char *start_of_name) {
  (void)start_of_name;
  return true;
}

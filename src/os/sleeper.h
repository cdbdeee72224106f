/* Knowing when a thread sleeps in a C++ library's condition variable. A forked child lacks the
 * thread, but its copy of the variable still counts it, and destroying that would never return. */
#ifndef TN_OS_SLEEPER_H
#define TN_OS_SLEEPER_H

#include "os/common.h"

typedef struct tn_sleeper {
  void (*tell)(struct tn_sleeper *sleeper, bool asleep); /* on its own thread */
  void *condition, *mutex;                               /* while it is asleep */
} tn_sleeper;

/* For the library that has this address. False where its waits cannot be seen. */
bool tn__sleepers_watch(const void *address);
/* The calling thread tells `sleeper`, which may be NULL, of its waits in such a library. */
void tn__sleeper_become(tn_sleeper *sleeper);
/* In a forked child, for one that was not awake: leaves no trace of its wait. */
void tn__sleeper_forget(tn_sleeper *sleeper);

#endif

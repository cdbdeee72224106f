/* Threads, and what becomes of them at a fork. */
#ifndef TN_OS_THREAD_H
#define TN_OS_THREAD_H

#include "os/common.h"

typedef struct {
  uintptr_t native;
} tn_thread;

/* The thread blocks the host's signals. With `thread` NULL it is detached. */
bool tn__thread_start(tn_thread *thread, void *(*entry)(void *), void *context);
void tn__thread_join(tn_thread thread);
void tn__thread_detach(tn_thread thread);
/* At most 15 bytes, for this thread. Those that it starts have the name until they take another. */
void tn__thread_set_name(const char *name);
/* Whether each thread whose name has this start is waiting for something. True where that cannot be
 * known. */
bool tn__threads_are_asleep(const char *start_of_name);

/* Any of the three may be NULL. `prepare` runs in the forking thread, before the fork. */
void tn__on_fork(void (*prepare)(void), void (*in_parent)(void), void (*in_child)(void));

#endif

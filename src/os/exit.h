/* Getting ahead of what exit() destroys. */
#ifndef TN_OS_EXIT_H
#define TN_OS_EXIT_H

#include "os/common.h"

/* As atexit, while the process's other threads still live. */
void tn__on_exit(void (*call)(void));

/* exit() destroys a library's static objects, last made first, while other threads may be using
 * them. Those of a library from tn__library_open, and of all that it needs, ask `may_destroy`
 * first, and are left alone if it says no. Set once, before any is opened. Only with glibc. */
void tn__guard_statics(bool (*may_destroy)(void));

/* When this thread ends, or calls exit(): then ahead of every exit handler. Where it can be had. */
void tn__on_thread_end(void (*call)(void *unused));

#endif

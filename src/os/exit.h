/* Getting ahead of what exit() destroys. */
#ifndef TN_OS_EXIT_H
#define TN_OS_EXIT_H

#include "os/common.h"

/* When this thread ends, or calls exit(): then ahead of every exit handler. Where it can be had. */
void tn__on_thread_end(void (*call)(void *unused));

#endif

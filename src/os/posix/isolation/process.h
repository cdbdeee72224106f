/* What child.c needs from the folder of a system, or else from portable/. */
#ifndef TN_OS_PROCESS_H
#define TN_OS_PROCESS_H

#include <signal.h>
#include <sys/types.h>

#include "os/child.h"

/* In tn_child's `native`, each a descriptor or -1: what names the process even after its id is
 * reused, and the file of its sizes. */
enum { TN_CHILD_HANDLE, TN_CHILD_SIZES };

/* A descriptor that can be read once the process has ended, or -1. */
int tn__process_handle(pid_t id);
int tn__process_sizes(pid_t id);
/* These two are as waitid and kill. They fail with EINVAL or ENOSYS on an old system. */
int tn__process_wait(int handle, siginfo_t *ended, int options);
int tn__process_kill(int handle);

/* Calls `start`, in such a way that the host hears nothing of the process that it starts and reaps,
 * if the system has one. False if there is no memory. */
bool tn__process_start_unseen(int (*start)(void *), void *context);

/* For this process. The last three do what the system allows. */
void tn__process_close_from(int first);
void tn__process_be_first_to_go(void);
void tn__process_end_with_parent(void);
void tn__process_leave_memory_to_others(void);

#endif

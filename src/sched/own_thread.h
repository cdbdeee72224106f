/* A thread that makes calls for another: for a model whose delegate works only on the thread that
 * made it, or for one call. */
#ifndef TN_OWN_THREAD_H
#define TN_OWN_THREAD_H

#include "tenure.h"

typedef struct tn_own_thread tn_own_thread;

tn_own_thread *tn__own_thread_start(const char *name); /* static, as tn__thread_set_name takes */
/* Makes the call there and waits for it, or makes it here if `thread` is NULL. One at a time. */
void tn__own_thread_call(tn_own_thread *thread, tn_callback call, void *context);
void tn__own_thread_end(tn_own_thread *thread); /* NULL is fine */

/* Makes the call on a thread that then ends, or here if none can be had. For work that frees many
 * thousands of small blocks: the C library keeps the last few hundred for the thread that freed
 * them, each pinning a page, until that thread ends. */
void tn__call_aside(const char *name, tn_callback call, void *context);

#endif

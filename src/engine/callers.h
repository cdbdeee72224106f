/* How many threads are inside an engine's library. One that is inside at a fork may hold a lock of
 * the library's, which the child would wait for without end. */
#ifndef TN_CALLERS_H
#define TN_CALLERS_H

#include "os/os.h"
#include "tenure.h"

typedef struct {
  _Atomic uint32_t inside;
} tn_callers;

/* Around every call into the library. While a fork is under way, entering waits for a moment. */
void tn__callers_enter(tn_callers *callers);
void tn__callers_leave(tn_callers *callers);

/* Around calls that tenure makes unasked. The host cannot keep its forks clear of those, so a fork
 * waits much longer for them. */
void tn__callers_begin_unasked(void);
void tn__callers_end_unasked(void);

/* These three are for the thread that forks. */

/* Keeps new callers out, and gives a deadline for the next. */
uint64_t tn__callers_pause(void);
/* Whether those inside left in time, and the library's own threads (if named) went to sleep. */
bool tn__callers_await(tn_callers *callers, const char *thread_prefix, uint64_t deadline);
/* After the fork, on both sides of it. */
void tn__callers_resume(bool in_child);

#endif

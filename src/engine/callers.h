/* How many threads are inside an engine's library. One that is inside at a fork may hold a lock of
 * the library's, which the child would wait for without end. */
#ifndef TN_CALLERS_H
#define TN_CALLERS_H

#include "os/os.h"

typedef struct {
  _Atomic uint32_t inside;
} tn_callers;

/* Around every call into the library. While a fork is under way, entering waits for a moment. */
void tn__callers_enter(tn_callers *callers);
void tn__callers_leave(tn_callers *callers);

/* On the thread that forks. The first keeps new callers out, and gives a deadline for the second,
 * which waits for those inside. The third follows the fork, on both sides of it. */
uint64_t tn__callers_pause(void);
void tn__callers_await(tn_callers *callers, uint64_t deadline);
void tn__callers_resume(bool in_child);

#endif

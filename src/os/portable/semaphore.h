/* What portable/wait.c needs from a system. A semaphore is never destroyed. */
#ifndef TN_OS_SEMAPHORE_H
#define TN_OS_SEMAPHORE_H

#include "os/common.h"

typedef struct {
  uint64_t native[4];
} tn_semaphore;

bool tn__semaphore_init(tn_semaphore *semaphore);
void tn__semaphore_post(tn_semaphore *semaphore); /* safe in a signal handler */
void tn__semaphore_wait(tn_semaphore *semaphore, uint64_t nanoseconds); /* may return early */

#endif

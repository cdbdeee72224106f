/* Mach's own. POSIX's cannot be made without a name here, and libdispatch's crash after a fork. */
#include "os/portable/semaphore.h"

#include <mach/mach.h>

static semaphore_t *native(tn_semaphore *semaphore) { return (semaphore_t *)semaphore->native; }

bool tn__semaphore_init(tn_semaphore *semaphore) {
  return semaphore_create(mach_task_self(), native(semaphore), SYNC_POLICY_FIFO, 0) == KERN_SUCCESS;
}

void tn__semaphore_post(tn_semaphore *semaphore) { semaphore_signal(*native(semaphore)); }

void tn__semaphore_wait(tn_semaphore *semaphore, uint64_t nanoseconds) {
  semaphore_timedwait(*native(semaphore),
                      (mach_timespec_t){(unsigned)(nanoseconds / NSEC_PER_SEC),
                                        (clock_res_t)(nanoseconds % NSEC_PER_SEC)});
}

/* Getting a model that loaded plainly an entry in the cache, and moving it there. One thread takes
 * the models in turn, and ends when none is left. The work itself is a worker's, or in a build
 * without workers that thread's. */
#ifndef TN_PREPARING_H
#define TN_PREPARING_H

#include "model/tenant.h"

/* These two need a turn, and never wait. */
void tn__preparing_after_load(tn_tenant *tenant);
void tn__preparing_after_run(tn_tenant *tenant);
/* Waits for it. */
tn_status tn__prepare_now(tn_tenant *tenant, tn_error *error);

/* Hands what is still queued to a worker that outlives this process. False if the engines are still
 * in use at the deadline. */
bool tn__preparing_stop(uint64_t deadline);
void tn__preparing_after_fork(void);
void tn__preparing_leave_to_host(void); /* in a worker */

#ifdef TN_TESTING
void tn__preparing_forget(void); /* drops what is queued, and waits for what is under way */
#endif

#endif

/* Moving a live model onto its entry in the cache, between two runs. Each takes its own turn. */
#ifndef TN_MOVING_H
#define TN_MOVING_H

#include "model/entry_job.h"
#include "model/tenant.h"

enum { TN_AFTER_FAILURE_MS = 10 * 60 * 1000 }; /* until it is prepared again */

/* If the job failed, the model's info and `error` say why. */
tn_status tn__move_after_job(tn_tenant *tenant, const tn_entry_outcome *result, tn_error *error);
/* Replaces a prepared instance by a new one, which a forked child needs to have threads again. */
void tn__move_afresh(tn_tenant *tenant);

#endif

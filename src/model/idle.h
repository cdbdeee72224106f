/* Trims a model that has not run for the process's idle time, and suspends one that has not run for
 * its own `idle_ms`. */
#ifndef TN_IDLE_H
#define TN_IDLE_H

#include "sched/reminder.h"

typedef struct tn_tenant tn_tenant;

typedef struct {
  tn_reminder reminder;       /* guarded by the gate's lock */
  _Atomic uint64_t last_busy; /* when it was last found in use */
  _Atomic bool looks_again;   /* for what the host frees after the trim */
} tn_idle;

/* After a load or a run. */
void tn__idle_restart(tn_tenant *tenant);
/* After a trim or a suspension, so that no thread waits for nothing. */
void tn__idle_retime(tn_tenant *tenant);
/* Once its gate has closed, and before its last pin goes. */
void tn__idle_end(tn_tenant *tenant);

#endif

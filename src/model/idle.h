/* Suspends or trims a model that has not run for its `idle_ms`. */
#ifndef TN_IDLE_H
#define TN_IDLE_H

#include "sched/alarm.h"
#include "sched/pool.h"

typedef struct tn_tenant tn_tenant;

typedef struct {
  _Atomic bool pending; /* the alarm is set, or its task is under way */
  tn_alarm alarm;
  tn_task task;
} tn_idle;

/* After a load or a run: starts the idle time, if the model has one. */
void tn__idle_restart(tn_tenant *tenant);
/* Once its gate has closed, and before its last pin goes. */
void tn__idle_end(tn_tenant *tenant);

#endif

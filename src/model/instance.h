/* An engine's instance of a model, and every call to it. Each needs a turn that is alone, but for
 * the run and its interruption. */
#ifndef TN_INSTANCE_H
#define TN_INSTANCE_H

#include "budget/account.h"
#include "engine/callers.h"
#include "engine/engine.h"
#include "sched/own_thread.h"

typedef struct tn_tenant tn_tenant;

typedef struct {
  const tn_engine *engine; /* the model's, or a worker that stands in for it */
  tn_callers *callers;
  void *object;
  tn_own_thread *thread;
  tn_source source;
  tn_account account;
  _Atomic tn_basis basis; /* of the latest */
  _Atomic bool loaded;    /* from the end of its making to the start of its destruction */
  _Atomic bool leaving;   /* during its destruction, whose end gives its room back */
  _Atomic bool inherited; /* from before a fork: it only takes room, unless it is adopted */
  bool adoptable;         /* while it is inherited */
  _Atomic bool has_run;
  _Atomic uint64_t build_time; /* of the latest, in nanoseconds */
  tn_status state_lost;        /* TN_FORKED or TN_STATE_LOST, until a reset */
  uint32_t crashes;            /* of its workers, in a row */
} tn_instance;

static inline bool tn__instance_takes_room(const tn_instance *instance) {
  return instance->loaded || instance->inherited;
}

/* The engine's own part of making and destroying. The second follows a failure of the first too,
 * and returns the most that the model held. */
tn_status tn__instance_build(tn_tenant *tenant, const tn_engine *engine, tn_build *build,
                             tn_error *error);
uint64_t tn__instance_unbuild(tn_tenant *tenant);
/* Lets runs use what was built, or inherited. */
void tn__instance_publish(tn_tenant *tenant, const tn_description *description);

tn_status tn__instance_run(tn_tenant *tenant, tn_call *call, tn_error *error);
void tn__instance_interrupt(tn_tenant *tenant); /* beside parallel runs, as the model closes */
tn_status tn__instance_end_profiling(tn_tenant *tenant, char **path, tn_error *error);
/* If its worker has gone, the model counts as suspended from here on. */
void tn__instance_drop_if_lost(tn_tenant *tenant);
/* Before a run. If a file that it has mapped was written to in place, a turn that is alone drops
 * the instance, and any other gets false. */
bool tn__instance_is_sound(tn_tenant *tenant, bool alone);
/* Returns roughly what the C heap could now give back. */
uint64_t tn__instance_destroy(tn_tenant *tenant);
/* These two return the pages, and tell the listeners of `cause`. */
void tn__instance_trim(tn_tenant *tenant, const char *cause);
void tn__instance_suspend(tn_tenant *tenant, const char *cause);
/* `before` is the model's footprint from before the change. */
void tn__instance_announce(tn_tenant *tenant, tn_event_kind kind, const char *cause,
                           uint64_t before);

#endif

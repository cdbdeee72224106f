/* One run, from its call to its end. */
#ifndef TN_RUN_H
#define TN_RUN_H

#include "model/request.h"
#include "model/tenant.h"
#include "sched/token.h"

/* It does not move. */
typedef struct {
  tn_request request;
  tn_turn turn;
  tn_watch watch;
  tn_alarm alarm;
  uint64_t (*now)(void); /* the clock of these three */
  uint64_t began;
  uint64_t entered; /* the engine; zero until then */
  uint64_t ended;
} tn_run_state;

/* Checks the run, and starts its clock. Call tn__run_end on failure too. */
tn_status tn__run_begin(tn_run_state *state, tn_tenant *tenant, const tn_run *run, tn_error *error);
/* Waits for its turn, runs, and delivers. */
tn_status tn__run_perform(tn_run_state *state, tn_tenant *tenant, const tn_run *run,
                          tn_error *error);
void tn__run_end(tn_run_state *state, tn_tenant *tenant, tn_status status);
void tn__run_end_uncounted(tn_run_state *state); /* in its place, for one that will be made again */

#endif

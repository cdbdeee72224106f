/* A tenant is the object behind a tn_model. Its handle keeps this struct alive, and its gate
 * decides who may use the engine's instance inside it:
 *
 *   gate.c      whose turn it is, and closing
 *   creation.c  choosing an engine and making the instance; info.c describes it
 *   instance.c  running, trimming and destroying it, for whoever has the turn
 *   usage.c     estimates of memory that nobody counted, and returning the C heap's free pages
 *   policy.c    the budget and the idle time
 *   model.c, run.c, actions.c, submit.c   the public calls
 */
#ifndef TN_TENANT_H
#define TN_TENANT_H

#include "core/alarm.h"
#include "core/own_thread.h"
#include "core/packed.h"
#include "core/pool.h"
#include "core/request.h"
#include "core/token.h"

typedef enum {
  TN_OPEN,
  TN_CLOSING, /* no new turns; some are still inside */
  TN_DRAINED, /* none is, and the first closer to see this frees */
  TN_FREEING,
  TN_CLOSED
} tn_phase;

/* What runs have shown about the memory that the model needs. Parallel runs share it. */
typedef struct {
  _Atomic uint64_t last_used;
  _Atomic uint64_t largest_input; /* bytes, since the last load or trim */
  _Atomic uint32_t watched_runs;  /* since then, or since an input larger than that */
  _Atomic uint32_t small_runs;    /* in a row */
  _Atomic uint32_t patience;      /* how many of those it takes to trim */
  _Atomic uint64_t loading_peak;  /* beyond what a suspended model holds */
  _Atomic uint64_t after_run;     /* held after the last watched run */
  _Atomic uint64_t after_run_input;
  _Atomic uint64_t undisturbed_load; /* estimates, for tn__gauge_end */
  _Atomic uint64_t undisturbed_run;
  _Atomic bool trimmed;
} tn_usage;

typedef struct {
  tn_model handle;
  _Atomic uint64_t serial; /* zero until the first load has succeeded */
  tn_ledger *ledger;

  /* Fixed once `serial` is set. */
  tn_recipe recipe;
  const tn_engine *engine;
  tn_format format;
  tn_description description;
  tn_packed packed;
  tn_info info; /* but for its delegates, which `lock` guards */

  tn_mutex lock;
  _Atomic uint32_t phase; /* changed under `lock` */
  tn_list turns;          /* in order of arrival, so those inside come first */
  tn_list deferred;       /* turns that came after submitted jobs which have not finished */
  uint64_t jobs_submitted;
  uint64_t jobs_finished;
  uint32_t holds;
  uint32_t closers;   /* callers that wait to free */
  tn_arena delegates; /* those of the latest resume */
  _Atomic bool held;

  /* Changed only by a turn that is alone. */
  void *instance;
  _Atomic bool loaded;
  tn_source source;
  tn_own_thread *thread;
  tn_status state_lost; /* TN_FORKED or TN_STATE_LOST, until a reset */
  uint32_t crashes;     /* of its workers, in a row */
  _Atomic bool has_run;

  tn_usage usage;
  tn_lane lane;
  _Atomic bool idle_pending; /* the alarm is set, or its task is under way */
  tn_alarm idle_alarm;
  tn_task idle_task;
} tn_tenant;

/* ---- model.c ----------------------------------------------------------------------------------
 */

/* NULL if the handle is dead. A pin keeps the struct, and says nothing of the instance. */
tn_tenant *tn__tenant_pin(tn_model model);
void tn__tenant_repin(tn_tenant *tenant); /* for a caller that knows it to be pinned */
void tn__tenant_unpin(tn_tenant *tenant);
/* Walks every tenant, loading and closing ones too, from `*cursor` zero. Each comes pinned. */
tn_tenant *tn__tenant_next(uint32_t *cursor);
static inline bool tn__tenant_is_live(const tn_tenant *tenant) {
  return tenant->serial && tenant->phase == TN_OPEN;
}

/* Takes over the recipe, whatever happens. */
tn_status tn__tenant_load(tn_recipe *recipe, tn_model *model, tn_error *error);

/* ---- actions.c --------------------------------------------------------------------------------
 */

/* Trim, suspend, resume and reset come in two halves, so that a submitted one takes effect on the
 * hold at once. `model` may be TN_ALL_MODELS. */
tn_status tn__action_begin(tn_model model, tn_action action, uint32_t flags, tn_error *error);
tn_status tn__action_finish(tn_model model, tn_action action, uint32_t flags, tn_error *error);

/* ---- gate.c -----------------------------------------------------------------------------------
 */

typedef struct {
  tn_link link;
  tn_stop stop;
  bool alone; /* asked for; the gate also sets it where the engine or a resume needs it */
  bool inside;
  uint64_t after_job; /* zero unless it is deferred */
} tn_turn;

/* First come, first served. Without `wait`, or in a callback, it gives TN_BUSY instead of waiting.
 */
tn_status tn__gate_enter(tn_tenant *tenant, tn_turn *turn, bool wait, tn_error *error);
/* Lets other runs in beside one that needed to be alone only to begin with. */
void tn__gate_share(tn_tenant *tenant, tn_turn *turn);
/* The last one out of an abandoned model frees it. */
void tn__gate_leave(tn_tenant *tenant, tn_turn *turn);

/* Bracket a job's time in the model's lane, so that later blocking calls keep their place. */
void tn__gate_job_submitted(tn_tenant *tenant);
void tn__gate_job_finished(tn_tenant *tenant);

/* Refuses new turns, and fails the waiting ones. tn__gate_finish_closing must follow. */
void tn__gate_close(tn_tenant *tenant, bool cancel);
/* Whether the model was freed by the deadline. If not, another closer or the last turn frees it. */
bool tn__gate_finish_closing(tn_tenant *tenant, uint64_t deadline);

/* ---- creation.c, info.c and instance.c: each needs a turn that is alone, but for the run ----- */

tn_status tn__instance_create(tn_tenant *tenant, tn_stop *stop, tn_error *error);
/* The engine's own part of making and destroying. The second returns what the ledger held. */
tn_status tn__instance_build(tn_tenant *tenant, tn_build *build, tn_error *error);
uint64_t tn__instance_unbuild(tn_tenant *tenant);
/* After the first load. */
tn_status tn__info_fill(tn_tenant *tenant, const char *version, tn_error *error);
/* After a resume: a delegate that worked at first may not now. Nothing else can differ. */
tn_status tn__info_update_delegates(tn_tenant *tenant, const tn_description *latest,
                                    tn_error *error);

tn_status tn__instance_run(tn_tenant *tenant, tn_call *call, tn_error *error);
tn_status tn__instance_end_profiling(tn_tenant *tenant, char **path, tn_error *error);
/* If its worker has gone, the model counts as suspended from here on. */
void tn__instance_drop_if_lost(tn_tenant *tenant);
/* Returns roughly what the C heap could now give back. */
uint64_t tn__instance_destroy(tn_tenant *tenant);
/* The same three changes, complete: pages returned, and listeners told of `cause`. */
tn_status tn__instance_resume(tn_tenant *tenant, tn_stop *stop, const char *cause, tn_error *error);
void tn__instance_trim(tn_tenant *tenant, const char *cause);
void tn__instance_suspend(tn_tenant *tenant, const char *cause);

/* ---- usage.c ----------------------------------------------------------------------------------
 */

/* Returns the C heap's free pages, unless the `freed` bytes so far are too few to be worth it. */
void tn__return_pages(uint64_t freed);

/* Watches the process's resident memory that is on no ledger, whose change is what an engine took
 * or gave back. */
typedef struct {
  int64_t unexplained;
  uint64_t touched;
  uint64_t gauges_before;
  bool alone;
} tn_gauge;

/* Before a load under a limit: an engine that reused the host's free pages would seem to take none.
 */
void tn__gauge_prepare(const tn_tenant *tenant);
tn_gauge tn__gauge_start(void);
uint64_t tn__gauge_growth(const tn_gauge *gauge);
/* Moves the model's estimate of `part` by the change, or with NULL only ends the watch. Where other
 * models were at work meanwhile, `*undisturbed` (if not zero) is a better figure, and is used;
 * where none was, it is set. */
void tn__gauge_end(const tn_gauge *gauge, tn_tenant *tenant, tn_part part,
                   _Atomic uint64_t *undisturbed);
void tn__gauges_after_fork(void);

/* Drops what loading alone needed, puts what stays on the ledger, and ends the gauge. `freed` is
 * what earlier attempts gave to the C heap. */
void tn__usage_settle_load(tn_tenant *tenant, const tn_description *description,
                           const tn_gauge *gauge, uint64_t freed);
/* Whether inputs have been so much smaller, for so long, that this run should trim first. */
bool tn__usage_has_excess(tn_tenant *tenant, uint64_t input_bytes);
/* Whether this run may make the instance grow, and so is worth watching. */
bool tn__usage_may_grow(tn_tenant *tenant, uint64_t input_bytes);
void tn__usage_restart(tn_tenant *tenant);

/* ---- policy.c ---------------------------------------------------------------------------------
 */

/* Sheds for `bytes` that are about to be taken but on no ledger yet, as far as that helps. */
void tn__budget_make_room(const tn_tenant *tenant, uint64_t bytes);
/* The same, and counts them against the budget until tn__budget_unreserve is given the result. */
uint64_t tn__budget_reserve(const tn_tenant *tenant, uint64_t bytes);
void tn__budget_unreserve(uint64_t bytes);
/* What to reserve for something never seen before: at least what is likely, and the worst case as
 * far as that is a small part of the budget. */
uint64_t tn__budget_guess(uint64_t likely, uint64_t at_worst);
uint64_t tn__budget(void);
void tn__budget_after_fork(void);
/* Trims or suspends, if that takes no waiting. False if the model is in use. */
bool tn__shed(tn_tenant *tenant, bool suspend, const char *cause);
/* After a load or a run: starts the idle time, if the model has one. */
void tn__idle_restart(tn_tenant *tenant);

/* ---- run.c ------------------------------------------------------------------------------------
 */

/* A run from its call to its end. It does not move. */
typedef struct {
  tn_request request;
  tn_turn turn;
  tn_watch watch;
  tn_alarm alarm;
} tn_flight;

/* Call tn__flight_end on failure too. */
tn_status tn__flight_begin(tn_flight *flight, tn_tenant *tenant, const tn_run *run,
                           tn_error *error);
/* Waits for its turn, runs, and delivers. */
tn_status tn__flight_fly(tn_flight *flight, tn_tenant *tenant, const tn_run *run, tn_error *error);
void tn__flight_end(tn_flight *flight);

/* ---- submit.c ---------------------------------------------------------------------------------
 */

void tn__loads_after_fork(void);

#define tn__is_held(error) \
  tn__fail(error, TN_SUSPENDED, "The model is suspended and held. Resume it before running it.")

#endif

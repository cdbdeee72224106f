/* Whose turn it is to use a model, and the way from open to closed. Safe from any thread. */
#ifndef TN_GATE_H
#define TN_GATE_H

#include "base/list.h"
#include "sched/pool.h"
#include "sched/stop.h"

typedef enum {
  TN_OPEN,
  TN_CLOSING, /* no new turns; some are still inside */
  TN_DRAINED, /* none is, and the first closer to see this frees */
  TN_FREEING,
  TN_CLOSED
} tn_phase;

typedef struct {
  tn_link link;
  tn_stop stop;
  bool alone; /* asked for; the gate also sets it unless it is `shared` */
  bool inside;
  enum { TN_IN_LINE, TN_ASIDE, TN_RETURNING } detour;
  uint64_t after_job; /* zero unless it is deferred */
} tn_turn;

typedef struct tn_gate tn_gate;

/* What is done to the thing behind the gate, with no lock held. */
typedef struct {
  /* Only runs are inside, and each has been asked to stop. */
  void (*interrupt)(tn_gate *gate);
  /* Once, with nobody inside. `hurried` is for a caller that must not wait, such as a finalizer. */
  void (*tear_down)(tn_gate *gate, bool hurried);
} tn_gate_calls;

struct tn_gate {
  tn_mutex lock;
  _Atomic uint32_t phase; /* changed under `lock` */
  _Atomic bool shared;    /* runs may be inside together; changed by a turn that is alone */
  tn_list turns;          /* those inside, returning, aside, and then in order of arrival */
  tn_list deferred;       /* turns that came after submitted jobs which have not finished */
  tn_lane lane;           /* of those jobs */
  uint64_t jobs_submitted;
  uint64_t jobs_finished;
  uint32_t closers; /* callers that wait to free */
  bool retiring;
  const tn_gate_calls *calls;
};

void tn__gate_init(tn_gate *gate, const tn_gate_calls *calls);
static inline bool tn__gate_is_open(const tn_gate *gate) { return gate->phase == TN_OPEN; }

/* First come, first served. Without `wait`, or in a callback, it gives TN_BUSY instead of waiting.
 */
tn_status tn__gate_enter(tn_gate *gate, tn_turn *turn, bool wait, tn_error *error);
/* Lets other runs in beside one that needed to be alone only to begin with. */
void tn__gate_share(tn_gate *gate, tn_turn *turn);
/* For a turn that is inside, and must wait for something else. It keeps its place ahead of those in
 * line, but the model may be shed meanwhile. After a failure of either, it is only to leave. */
tn_status tn__gate_step_aside(tn_gate *gate, tn_turn *turn, tn_error *error);
tn_status tn__gate_step_in(tn_gate *gate, tn_turn *turn, tn_error *error);
/* Enters alone, ahead of all that wait, if nobody is inside. */
bool tn__gate_cut_in(tn_gate *gate, tn_turn *turn);
/* The last one out of an abandoned model frees it. */
void tn__gate_leave(tn_gate *gate, tn_turn *turn);

/* Queues a job in the lane. Later blocking calls keep their place behind it, until it calls
 * tn__gate_job_finished. False if no thread could be had, or it has retired. */
bool tn__gate_submit(tn_gate *gate, tn_task *job);
void tn__gate_job_finished(tn_gate *gate);
bool tn__gate_is_busy(tn_gate *gate);

/* Refuses new turns, and fails the waiting ones. tn__gate_finish_closing must follow. */
void tn__gate_close(tn_gate *gate, bool cancel);
/* The same, but it fails nothing: it stays open until it has no turn and no job. */
void tn__gate_retire(tn_gate *gate);
/* Whether the model was freed by the deadline. If not, another closer or the last turn frees it. */
bool tn__gate_finish_closing(tn_gate *gate, uint64_t deadline);

/* In a forked child: forgets every turn and job, and leaves it open or closed. */
void tn__gate_after_fork(tn_gate *gate, bool open);

#endif

#include "sched/gate.h"

#include "base/error.h"
#include "base/events.h"

static tn_turn *turn_at(tn_link *link) { return TN_CONTAINER(link, tn_turn, link); }

/* Everything before the turn is inside. */
static bool try_let_in(tn_gate *gate, tn_turn *turn) {
  tn__assert_locked(&gate->lock);
  const tn_turn *before = turn->link.previous ? turn_at(turn->link.previous) : NULL;
  if (turn->detour == TN_ASIDE || (before && (before->alone || turn->alone))) {
    return false;
  }
  turn->alone = turn->alone || !gate->shared;
  turn->inside = true;
  return true;
}

static void let_others_in(tn_gate *gate) {
  tn__assert_locked(&gate->lock);
  for (tn_link *link = gate->turns.first; link; link = link->next) {
    tn_turn *turn = turn_at(link);
    if (!turn->inside) {
      if (!try_let_in(gate, turn)) {
        break;
      }
      tn__stop_let_in(&turn->stop);
    }
  }
}

/* A thread that has a place in a lane could be the very one that those jobs wait for. */
static bool must_follow_jobs(tn_gate *gate, const tn_turn *turn) {
  tn__assert_locked(&gate->lock);
  return gate->jobs_finished < gate->jobs_submitted && (turn->alone || gate->lane.width == 1) &&
         !tn__pool_is_in_lane();
}

static tn_list *list_of(tn_gate *gate, const tn_turn *turn) {
  return turn->after_job ? &gate->deferred : &gate->turns;
}

static void end_deferrals(tn_gate *gate, uint64_t up_to_job) {
  tn__assert_locked(&gate->lock);
  while (gate->deferred.first && turn_at(gate->deferred.first)->after_job <= up_to_job) {
    tn_turn *turn = turn_at(gate->deferred.first);
    tn__list_remove(&gate->deferred, &turn->link);
    tn__list_append(&gate->turns, &turn->link);
    turn->after_job = 0;
  }
}

void tn__gate_init(tn_gate *gate, const tn_gate_calls *calls) {
  *gate = (tn_gate){.calls = calls};
  tn__mutex_init(&gate->lock);
}

bool tn__gate_is_busy(tn_gate *gate) {
  tn__lock(&gate->lock);
  bool busy = gate->turns.first || gate->jobs_finished < gate->jobs_submitted;
  tn__unlock(&gate->lock);
  return busy;
}

bool tn__gate_submit(tn_gate *gate, tn_task *job) {
  tn__lock(&gate->lock);
  bool retired = gate->retiring && gate->phase != TN_OPEN;
  gate->jobs_submitted++;
  tn__unlock(&gate->lock);
  if (!retired && tn__pool_add(&gate->lane, job)) {
    return true;
  }
  tn__gate_job_finished(gate);
  return false;
}

static void await_entry(tn_gate *gate, tn_turn *turn) {
  for (bool inside = false; !inside && !tn__stop_reason(&turn->stop);) {
    tn__stop_wait(&turn->stop, TN_NEVER);
    tn__lock(&gate->lock);
    inside = turn->inside;
    tn__unlock(&gate->lock);
  }
}

tn_status tn__gate_enter(tn_gate *gate, tn_turn *turn, bool wait, tn_error *error) {
  tn__lock(&gate->lock);
  if (gate->phase != TN_OPEN) {
    tn__unlock(&gate->lock);
    return tn__model_disposed(error);
  }
  turn->after_job = must_follow_jobs(gate, turn) ? gate->jobs_submitted : 0;
  bool at_front = !turn->after_job && (!gate->turns.last || turn_at(gate->turns.last)->inside);
  tn__list_append(list_of(gate, turn), &turn->link);
  bool inside = at_front && try_let_in(gate, turn);
  bool gives_up = !inside && (!wait || tn__in_callback());
  if (gives_up) {
    tn__list_remove(list_of(gate, turn), &turn->link);
  }
  tn__unlock(&gate->lock);
  if (gives_up) {
    return tn__fail(error, TN_BUSY,
                    "The model is in use, and a release or event callback may not wait for it. "
                    "Submit the call, or make it after the callback.");
  }
  if (!inside) {
    await_entry(gate, turn);
  }
  tn_status status = tn__stop_error(&turn->stop, error);
  if (status != TN_OK) {
    tn__gate_leave(gate, turn);
  }
  return status;
}

void tn__gate_share(tn_gate *gate, tn_turn *turn) {
  if (gate->shared) {
    tn__lock(&gate->lock);
    turn->alone = false;
    let_others_in(gate);
    tn__unlock(&gate->lock);
  }
}

/* Moves it behind those that are inside or returning. */
static void take_detour(tn_gate *gate, tn_turn *turn, bool aside) {
  tn__assert_locked(&gate->lock);
  tn__list_remove(&gate->turns, &turn->link);
  tn_link *previous = NULL;
  for (tn_link *link = gate->turns.first;
       link && (turn_at(link)->inside || turn_at(link)->detour == TN_RETURNING);
       link = link->next) {
    previous = link;
  }
  tn__list_insert(&gate->turns, previous, &turn->link);
  turn->inside = false;
  turn->detour = aside ? TN_ASIDE : TN_RETURNING;
  let_others_in(gate);
}

tn_status tn__gate_step_aside(tn_gate *gate, tn_turn *turn, tn_error *error) {
  tn__lock(&gate->lock);
  bool open = gate->phase == TN_OPEN;
  if (open) {
    take_detour(gate, turn, true);
  }
  tn__unlock(&gate->lock);
  return open ? TN_OK : tn__model_disposed(error);
}

tn_status tn__gate_step_in(tn_gate *gate, tn_turn *turn, tn_error *error) {
  tn__lock(&gate->lock);
  take_detour(gate, turn, false);
  tn__unlock(&gate->lock);
  await_entry(gate, turn);
  return tn__stop_error(&turn->stop, error);
}

bool tn__gate_cut_in(tn_gate *gate, tn_turn *turn) {
  tn__lock(&gate->lock);
  turn->alone = true;
  turn->inside =
      gate->phase == TN_OPEN && !(gate->turns.first && turn_at(gate->turns.first)->inside);
  bool inside = turn->inside;
  if (inside) {
    tn__list_insert(&gate->turns, NULL, &turn->link);
  }
  tn__unlock(&gate->lock);
  return inside;
}

static void set_phase(tn_gate *gate, tn_phase phase) {
  tn__assert_locked(&gate->lock);
  gate->phase = phase;
  tn__wake_all(&gate->phase);
}

/* Lets go of the lock meanwhile. The caller keeps the gate itself alive. */
static void free_now(tn_gate *gate, bool hurried) {
  tn__assert_locked(&gate->lock);
  gate->phase = TN_FREEING;
  tn__unlock(&gate->lock);
  gate->calls->tear_down(gate, hurried);
  tn__lock(&gate->lock);
  set_phase(gate, TN_CLOSED);
}

/* After a turn or a job has ended. */
static void move_on(tn_gate *gate) {
  tn__assert_locked(&gate->lock);
  bool ends = gate->phase == TN_CLOSING || (gate->retiring && gate->phase == TN_OPEN &&
                                            gate->jobs_finished == gate->jobs_submitted);
  if (gate->turns.first) {
    let_others_in(gate);
  } else if (ends && gate->closers > 0) {
    set_phase(gate, TN_DRAINED);
  } else if (ends) {
    free_now(gate, false);
  }
}

void tn__gate_leave(tn_gate *gate, tn_turn *turn) {
  tn__lock(&gate->lock);
  tn__list_remove(list_of(gate, turn), &turn->link);
  move_on(gate);
  tn__unlock(&gate->lock);
}

void tn__gate_job_finished(tn_gate *gate) {
  tn__lock(&gate->lock);
  end_deferrals(gate, ++gate->jobs_finished);
  move_on(gate);
  tn__unlock(&gate->lock);
}

void tn__gate_retire(tn_gate *gate) {
  tn__lock(&gate->lock);
  gate->closers++;
  gate->retiring = true;
  move_on(gate);
  tn__unlock(&gate->lock);
}

static bool has_runs_inside(tn_gate *gate) {
  tn__assert_locked(&gate->lock);
  return gate->turns.first && turn_at(gate->turns.first)->inside &&
         !turn_at(gate->turns.first)->alone;
}

void tn__gate_close(tn_gate *gate, bool cancel) {
  tn__lock(&gate->lock);
  gate->closers++;
  bool first = gate->phase == TN_OPEN;
  if (first) {
    end_deferrals(gate, UINT64_MAX);
    set_phase(gate, gate->turns.first ? TN_CLOSING : TN_DRAINED);
  }
  for (tn_link *link = gate->turns.first; link; link = link->next) {
    if (cancel || !turn_at(link)->inside) {
      tn__stop_request(&turn_at(link)->stop, TN_DISPOSED);
    }
  }
  /* A place among the runs keeps what they use from being freed. */
  tn_turn among_runs = {.inside = cancel && has_runs_inside(gate)};
  if (among_runs.inside) {
    tn__list_insert(&gate->turns, NULL, &among_runs.link);
  }
  tn__unlock(&gate->lock);
  if (among_runs.inside) {
    gate->calls->interrupt(gate);
    tn__gate_leave(gate, &among_runs);
  }
  /* A completion may dispose again, and may wait, which a release or event callback may not. */
  if (first && !tn__in_callback()) {
    tn__pool_flush(&gate->lane);
  }
}

bool tn__gate_finish_closing(tn_gate *gate, uint64_t deadline) {
  tn__lock(&gate->lock);
  for (uint32_t phase; (phase = gate->phase) != TN_CLOSED;) {
    if (phase == TN_DRAINED && (deadline > 0 || gate->closers == 1)) {
      free_now(gate, deadline == 0);
    } else if (tn__now() < deadline) {
      tn__unlock(&gate->lock);
      tn__wait(&gate->phase, phase, deadline);
      tn__lock(&gate->lock);
    } else {
      break;
    }
  }
  gate->closers--;
  bool closed = gate->phase == TN_CLOSED;
  tn__unlock(&gate->lock);
  return closed;
}

void tn__gate_after_fork(tn_gate *gate, bool open) {
  uint32_t width = gate->lane.width;
  tn__gate_init(gate, gate->calls);
  gate->lane.width = width;
  gate->phase = open ? TN_OPEN : TN_CLOSED;
}

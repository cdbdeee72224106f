#include "model/tenant.h"

static tn_turn *turn_at(tn_link *link) { return TN_CONTAINER(link, tn_turn, link); }

static bool must_be_alone(const tn_tenant *tenant) {
  return !tenant->loaded || !tenant->description.parallel;
}

/* Everything before the turn is inside. */
static bool try_let_in(const tn_tenant *tenant, tn_turn *turn) {
  const tn_turn *before = turn->link.previous ? turn_at(turn->link.previous) : NULL;
  if (before && (before->alone || turn->alone)) {
    return false;
  }
  turn->alone = turn->alone || must_be_alone(tenant);
  turn->inside = true;
  return true;
}

static void let_others_in(tn_tenant *tenant) {
  for (tn_link *link = tenant->turns.first; link; link = link->next) {
    tn_turn *turn = turn_at(link);
    if (!turn->inside) {
      if (!try_let_in(tenant, turn)) {
        break;
      }
      tn__stop_let_in(&turn->stop);
    }
  }
}

/* A thread that has a place in a lane could be the very one that those jobs wait for. */
static bool must_follow_jobs(const tn_tenant *tenant, const tn_turn *turn) {
  return tenant->jobs_finished < tenant->jobs_submitted &&
         (turn->alone || !tenant->description.parallel) && !tn__pool_holds_lane();
}

static tn_list *list_of(tn_tenant *tenant, const tn_turn *turn) {
  return turn->after_job ? &tenant->deferred : &tenant->turns;
}

static void end_deferrals(tn_tenant *tenant, uint64_t up_to_job) {
  while (tenant->deferred.first && turn_at(tenant->deferred.first)->after_job <= up_to_job) {
    tn_turn *turn = turn_at(tenant->deferred.first);
    tn__list_remove(&tenant->deferred, &turn->link);
    tn__list_append(&tenant->turns, &turn->link);
    turn->after_job = 0;
  }
}

void tn__gate_job_submitted(tn_tenant *tenant) {
  tn__lock(&tenant->lock);
  tenant->jobs_submitted++;
  tn__unlock(&tenant->lock);
}

void tn__gate_job_finished(tn_tenant *tenant) {
  tn__lock(&tenant->lock);
  end_deferrals(tenant, ++tenant->jobs_finished);
  let_others_in(tenant);
  tn__unlock(&tenant->lock);
}

tn_status tn__gate_enter(tn_tenant *tenant, tn_turn *turn, bool wait, tn_error *error) {
  tn__lock(&tenant->lock);
  if (tenant->phase != TN_OPEN) {
    tn__unlock(&tenant->lock);
    return tn__model_disposed(error);
  }
  turn->after_job = must_follow_jobs(tenant, turn) ? tenant->jobs_submitted : 0;
  bool at_front = !turn->after_job && (!tenant->turns.last || turn_at(tenant->turns.last)->inside);
  tn__list_append(list_of(tenant, turn), &turn->link);
  bool inside = at_front && try_let_in(tenant, turn);
  bool gives_up = !inside && (!wait || tn__in_callback());
  if (gives_up) {
    tn__list_remove(list_of(tenant, turn), &turn->link);
  }
  tn__unlock(&tenant->lock);
  if (gives_up) {
    return tn__fail(error, TN_BUSY,
                    "The model is in use, and a release or event callback may not wait for it. "
                    "Submit the call, or make it after the callback.");
  }
  if (!inside) {
    tn__stop_wait(&turn->stop);
  }
  tn_status status = tn__stop_error(&turn->stop, error);
  if (status != TN_OK) {
    tn__gate_leave(tenant, turn);
  }
  return status;
}

void tn__gate_share(tn_tenant *tenant, tn_turn *turn) {
  if (!must_be_alone(tenant)) {
    tn__lock(&tenant->lock);
    turn->alone = false;
    let_others_in(tenant);
    tn__unlock(&tenant->lock);
  }
}

static void set_phase(tn_tenant *tenant, tn_phase phase) {
  tenant->phase = phase;
  tn__wake_all(&tenant->phase);
}

/* The one teardown, for dispose and for a failed load. Called with the lock, which it lets go of
 * meanwhile. The caller has a pin. */
static void free_now(tn_tenant *tenant) {
  tenant->phase = TN_FREEING;
  tn__unlock(&tenant->lock);
  if (tenant->recipe.options.idle_ms) {
    tn__alarm_clear(&tenant->idle_alarm);
  }
  uint64_t freed = tn__instance_destroy(tenant) + tn__recipe_bytes(&tenant->recipe);
  tn__recipe_drop_bytes(&tenant->recipe);
  tn__ledger_write_off(tenant->ledger, 0);
  tn__return_pages(freed);
  tn__tenant_unpin(tenant);
  tn__lock(&tenant->lock);
  set_phase(tenant, TN_CLOSED);
}

void tn__gate_leave(tn_tenant *tenant, tn_turn *turn) {
  tn__lock(&tenant->lock);
  tn__list_remove(list_of(tenant, turn), &turn->link);
  if (tenant->turns.first) {
    let_others_in(tenant);
  } else if (tenant->phase == TN_CLOSING && tenant->closers > 0) {
    set_phase(tenant, TN_DRAINED);
  } else if (tenant->phase == TN_CLOSING) {
    free_now(tenant);
  }
  tn__unlock(&tenant->lock);
}

void tn__gate_close(tn_tenant *tenant, bool cancel) {
  tn__lock(&tenant->lock);
  tenant->closers++;
  bool first = tenant->phase == TN_OPEN;
  if (first) {
    end_deferrals(tenant, UINT64_MAX);
    tenant->phase = tenant->turns.first ? TN_CLOSING : TN_DRAINED;
  }
  for (tn_link *link = tenant->turns.first; link; link = link->next) {
    if (cancel || !turn_at(link)->inside) {
      tn__stop_request(&turn_at(link)->stop, TN_DISPOSED);
    }
  }
  tn__unlock(&tenant->lock);
  /* A completion may dispose again, and may wait, which a release or event callback may not. */
  if (first && !tn__in_callback()) {
    tn__pool_flush(&tenant->lane);
  }
}

bool tn__gate_finish_closing(tn_tenant *tenant, uint64_t deadline) {
  tn__lock(&tenant->lock);
  for (uint32_t phase; (phase = tenant->phase) != TN_CLOSED;) {
    if (phase == TN_DRAINED && (deadline > 0 || tenant->closers == 1)) {
      free_now(tenant);
    } else if (tn__now() < deadline) {
      tn__unlock(&tenant->lock);
      tn__wait(&tenant->phase, phase, deadline);
      tn__lock(&tenant->lock);
    } else {
      break;
    }
  }
  tenant->closers--;
  bool closed = tenant->phase == TN_CLOSED;
  tn__unlock(&tenant->lock);
  return closed;
}

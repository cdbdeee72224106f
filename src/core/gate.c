#include "core/tenant.h"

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

tn_status tn__gate_enter(tn_tenant *tenant, tn_turn *turn, bool wait, tn_error *error) {
  tn__lock(&tenant->lock);
  if (tenant->phase != TN_OPEN) {
    tn__unlock(&tenant->lock);
    return tn__model_disposed(error);
  }
  bool at_front = !tenant->turns.last || turn_at(tenant->turns.last)->inside;
  tn__list_append(&tenant->turns, &turn->link);
  bool inside = at_front && try_let_in(tenant, turn);
  bool gives_up = !inside && (!wait || tn__in_callback());
  if (gives_up) {
    tn__list_remove(&tenant->turns, &turn->link);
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
  tn__list_remove(&tenant->turns, &turn->link);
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
  if (tenant->phase == TN_OPEN) {
    tenant->phase = tenant->turns.first ? TN_CLOSING : TN_DRAINED;
  }
  for (tn_link *link = tenant->turns.first; link; link = link->next) {
    if (cancel || !turn_at(link)->inside) {
      tn__stop_request(&turn_at(link)->stop, TN_DISPOSED);
    }
  }
  tn__unlock(&tenant->lock);
  tn__pool_flush(&tenant->lane);
}

bool tn__gate_finish_closing(tn_tenant *tenant, uint64_t deadline) {
  tn__lock(&tenant->lock);
  for (uint32_t phase; (phase = tenant->phase) != TN_CLOSED;) {
    if (phase == TN_DRAINED) {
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

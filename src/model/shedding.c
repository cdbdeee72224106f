#include "model/shedding.h"

#include "memory/page_pool.h"

bool tn__may_suspend_unasked(const tn_tenant *tenant) {
  return !tenant->description.stateful && !(tenant->recipe.options.flags & TN_LOAD_PINNED);
}

static void shed_inside(tn_tenant *tenant, tn_turn *turn, bool suspend, const char *cause) {
  if (suspend) {
    tn__instance_suspend(tenant, cause);
  } else if (!tenant->usage.trimmed) {
    tn__instance_trim(tenant, cause);
  }
  tn__gate_leave(&tenant->gate, turn);
}

bool tn__shed(tn_tenant *tenant, bool suspend, const char *cause) {
  tn_turn turn = {.alone = true};
  if (tn__gate_enter(&tenant->gate, &turn, false, NULL) != TN_OK) {
    return false;
  }
  shed_inside(tenant, &turn, suspend, cause);
  return true;
}

/* A place in the order of last use. */
typedef struct {
  uint64_t time;
  uint64_t serial;
} recency;

static bool comes_before(recency first, recency second) {
  return first.time != second.time ? first.time < second.time : first.serial < second.serial;
}

static bool has_to_give(const tn_tenant *tenant, bool suspend) {
  return tenant->serial && tn__instance_takes_room(&tenant->instance) && !tenant->share.admitted &&
         (suspend ? tn__may_suspend_unasked(tenant)
                  : !tenant->usage.trimmed && tenant->instance.has_run);
}

/* The least recently used candidate after `*last`, pinned. */
static tn_tenant *next_victim(const tn_ledger *spared, bool suspend, recency *last) {
  tn_tenant *victim = NULL;
  recency earliest = {UINT64_MAX, UINT64_MAX};
  uint32_t cursor = 0;
  for (tn_tenant *tenant; (tenant = tn__tenant_next(&cursor));) {
    recency used = {tenant->usage.last_used, tenant->serial};
    if (has_to_give(tenant, suspend) && tenant->ledger != spared && comes_before(*last, used) &&
        comes_before(used, earliest)) {
      tn_tenant *replaced = victim;
      victim = tenant;
      tenant = replaced;
      earliest = used;
    }
    if (tenant) {
      tn__tenant_unpin(tenant);
    }
  }
  *last = earliest;
  return victim;
}

/* The pool's free pages go first, those of the last victim among them. */
static bool is_short(uint64_t (*shortfall)(void *context), void *context) {
  uint64_t bytes = shortfall(context);
  return bytes && (!tn__page_pool_give_back(bytes) || shortfall(context));
}

static bool another_is_leaving(const tn_ledger *spared) {
  bool found = false;
  uint32_t cursor = 0;
  for (tn_tenant *tenant; !found && (tenant = tn__tenant_next(&cursor)); tn__tenant_unpin(tenant)) {
    found = tenant->instance.leaving && tenant->ledger != spared;
  }
  return found;
}

static bool shed_idle_models(const tn_ledger *spared, uint64_t (*shortfall)(void *context),
                             void *context) {
  uint64_t started = tn__now();
  bool passed_over = false;
  for (int suspend = false; suspend <= true; suspend++) {
    recency last = {0};
    for (tn_tenant *victim; last.time <= started && is_short(shortfall, context) &&
                            (victim = next_victim(spared, suspend, &last));) {
      tn_turn turn = {0};
      if (last.time <= started && tn__gate_cut_in(&victim->gate, &turn)) {
        shed_inside(victim, &turn, suspend, "budget");
      } else {
        passed_over = true;
      }
      tn__tenant_unpin(victim);
    }
  }
  return passed_over || another_is_leaving(spared);
}

uint64_t tn__unsheddable_bytes(const tn_ledger *spared) {
  uint64_t bytes = 0;
  uint32_t cursor = 0;
  for (tn_tenant *tenant; (tenant = tn__tenant_next(&cursor)); tn__tenant_unpin(tenant)) {
    if (tn__tenant_is_live(tenant) && tenant->ledger != spared &&
        !(tenant->instance.loaded && tn__may_suspend_unasked(tenant)) &&
        !tenant->instance.leaving) {
      bytes += has_to_give(tenant, false) ? tn__ledger_now(tenant->ledger, TN_WEIGHTS)
                                          : tn__ledger_footprint(tenant->ledger);
    }
  }
  return bytes;
}

void tn__budget_set(uint64_t bytes) {
  static const tn_shedder shedder = {shed_idle_models, tn__unsheddable_bytes};
  tn__room_set_budget(bytes, &shedder);
}

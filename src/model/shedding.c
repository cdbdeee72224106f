#include "model/shedding.h"

static _Atomic uint64_t reserved;

bool tn__may_suspend_unasked(const tn_tenant *tenant) {
  return !tenant->description.stateful && !(tenant->recipe.options.flags & TN_LOAD_PINNED);
}

bool tn__shed(tn_tenant *tenant, bool suspend, const char *cause) {
  tn_turn turn = {.alone = true};
  if (tn__gate_enter(&tenant->gate, &turn, false, NULL) != TN_OK) {
    return false;
  }
  if (suspend) {
    tn__instance_suspend(tenant, cause);
  } else if (!tenant->usage.trimmed) {
    tn__instance_trim(tenant, cause);
  }
  tn__gate_leave(&tenant->gate, &turn);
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

/* The least recently used candidate after `*last`, pinned. */
static tn_tenant *next_victim(bool suspend, uint64_t started, recency *last) {
  tn_tenant *victim = NULL;
  recency earliest = {started, UINT64_MAX};
  uint32_t cursor = 0;
  for (tn_tenant *tenant; (tenant = tn__tenant_next(&cursor));) {
    recency used = {tenant->usage.last_used, tenant->serial};
    if (tn__tenant_is_live(tenant) && tn__instance_takes_room(&tenant->instance) &&
        comes_before(*last, used) && comes_before(used, earliest) &&
        (suspend ? tn__may_suspend_unasked(tenant)
                 : !tenant->usage.trimmed && tenant->instance.has_run)) {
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

/* A model that is in use, the caller's own included, refuses and is passed over. */
static void make_room(uint64_t bytes) {
  uint64_t started = tn__now();
  for (int suspend = false; suspend <= true; suspend++) {
    recency last = {0};
    for (tn_tenant *victim;
         !tn__ledger_fits(bytes + reserved) && (victim = next_victim(suspend, started, &last));) {
      tn__shed(victim, suspend, "budget");
      tn__tenant_unpin(victim);
    }
  }
}

static bool shedding_helps(const tn_tenant *tenant, uint64_t bytes) {
  uint64_t budget = tn__ledger_budget();
  return budget && bytes && tn__ledger_footprint(tenant->ledger) <= budget;
}

void tn__budget_make_room(const tn_tenant *tenant, uint64_t bytes) {
  if (shedding_helps(tenant, bytes)) {
    make_room(bytes);
  }
}

uint64_t tn__budget_reserve(const tn_tenant *tenant, uint64_t bytes) {
  if (!shedding_helps(tenant, bytes)) {
    return 0;
  }
  reserved += bytes;
  make_room(0);
  return bytes;
}

uint64_t tn__budget_guess(uint64_t likely, uint64_t at_worst) {
  uint64_t third = tn__ledger_budget() / 3;
  uint64_t affordable = at_worst < third ? at_worst : third;
  return likely > affordable ? likely : affordable;
}

void tn__budget_unreserve(uint64_t bytes) { reserved -= bytes; }

void tn__budget_after_fork(void) { reserved = 0; }

void tn__budget_set(uint64_t bytes) {
  tn__ledger_set_budget(bytes, make_room);
  make_room(0);
}

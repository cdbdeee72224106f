/* Trimming and suspending without being asked: for the budget, and after the idle time. */
#include <stdio.h>

#include "model/tenant.h"

static _Atomic uint64_t budget;
static _Atomic uint64_t reserved;

typedef struct {
  char text[32];
} amount;

static amount amount_of(uint64_t bytes) {
  amount out;
  unsigned long long tenths = (unsigned long long)((double)bytes / (1 << 20) * 10 + 0.5);
  if (bytes < 1 << 20) {
    snprintf(out.text, sizeof out.text, "%llu bytes", (unsigned long long)bytes);
  } else {
    snprintf(out.text, sizeof out.text, "%llu.%llu MiB", tenths / 10, tenths % 10);
  }
  return out;
}

static bool policy_may_suspend(const tn_tenant *tenant) {
  return !tenant->description.stateful && !(tenant->recipe.options.flags & TN_LOAD_PINNED);
}

bool tn__shed(tn_tenant *tenant, bool suspend, const char *cause) {
  tn_turn turn = {.alone = true};
  if (tn__gate_enter(tenant, &turn, false, NULL) != TN_OK) {
    return false;
  }
  if (suspend) {
    tn__instance_suspend(tenant, cause);
  } else if (!tenant->usage.trimmed) {
    tn__instance_trim(tenant, cause);
  }
  tn__gate_leave(tenant, &turn);
  return true;
}

/* ---- The budget -------------------------------------------------------------------------------
 */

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
    if (tn__tenant_is_live(tenant) && tenant->loaded && comes_before(*last, used) &&
        comes_before(used, earliest) &&
        (suspend ? policy_may_suspend(tenant) : !tenant->usage.trimmed && tenant->has_run)) {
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

static bool fits(uint64_t bytes) {
  uint64_t limit = budget;
  return limit == 0 || (bytes <= limit && tn__ledger_total(NULL) <= limit - bytes);
}

/* A model that is in use, the caller's own included, refuses and is passed over. */
static void make_room(uint64_t bytes) {
  uint64_t started = tn__now();
  for (int suspend = false; suspend <= true; suspend++) {
    recency last = {0};
    for (tn_tenant *victim;
         !fits(bytes + reserved) && (victim = next_victim(suspend, started, &last));) {
      tn__shed(victim, suspend, "budget");
      tn__tenant_unpin(victim);
    }
  }
}

tn_status tn__ledger_admit(tn_ledger *ledger, uint64_t bytes, tn_error *error) {
  uint64_t cap = tn__ledger_cap(ledger);
  uint64_t limit = budget;
  uint64_t needed = (ledger ? tn__ledger_held(ledger) : 0) + bytes;
  needed = needed < bytes ? UINT64_MAX : needed;
  if (cap && needed > cap) {
    return tn__fail(error, TN_OVER_BUDGET,
                    "The model needs at least %s, and its cap is %s. Use a smaller input, or raise "
                    "its memory cap.",
                    amount_of(needed).text, amount_of(cap).text);
  }
  if (limit == 0) {
    return TN_OK;
  }
  if (needed <= limit) {
    make_room(bytes);
  }
  /* Reservations are guesses: they shed, but never refuse. */
  if (!fits(bytes)) {
    return tn__fail(error, TN_OVER_BUDGET,
                    "The model needs at least %s, and all together %s, of a budget of %s. Nothing "
                    "more can be trimmed or suspended. Dispose a model, release tensors, use a "
                    "smaller input, or raise the budget.",
                    amount_of(needed).text, amount_of(tn__ledger_total(NULL) + bytes).text,
                    amount_of(limit).text);
  }
  return TN_OK;
}

static bool shedding_helps(const tn_tenant *tenant, uint64_t bytes) {
  return budget && bytes && tn__ledger_held(tenant->ledger) <= budget;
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
  uint64_t affordable = at_worst < budget / 3 ? at_worst : budget / 3;
  return likely > affordable ? likely : affordable;
}

void tn__budget_unreserve(uint64_t bytes) { reserved -= bytes; }

void tn__budget_after_fork(void) { reserved = 0; }

uint64_t tn__budget(void) { return budget; }

tn_status tn_set_budget(uint64_t bytes, double share, tn_error *error) {
  if (!(share >= 0 && share <= 1) || (bytes && share > 0)) {
    return tn__fail(error, TN_INVALID_ARGUMENT,
                    "A budget is a number of bytes, or else a share above 0 and up to 1.");
  }
  budget = share > 0 ? 1 + (uint64_t)(share * (double)(tn__memory_limit() - 1)) : bytes;
  make_room(0);
  return TN_OK;
}

/* ---- The idle time ----------------------------------------------------------------------------
 */

static uint64_t idle_at(const tn_tenant *tenant, uint64_t from) {
  uint64_t idle_ms = tenant->recipe.options.idle_ms;
  return idle_ms > (TN_NEVER - from) / TN_MS ? TN_NEVER : from + idle_ms * TN_MS;
}

static void check_idleness(tn_task *task) {
  tn_tenant *tenant = TN_CONTAINER(task, tn_tenant, idle_task);
  if (tn__now() >= idle_at(tenant, tenant->usage.last_used) &&
      !tn__shed(tenant, policy_may_suspend(tenant), "idle")) {
    tenant->usage.last_used = tn__now();
  }
}

static void after_idleness(tn_task *task) {
  tn_tenant *tenant = TN_CONTAINER(task, tn_tenant, idle_task);
  tenant->idle_pending = false;
  if (tenant->loaded && (policy_may_suspend(tenant) || !tenant->usage.trimmed)) {
    tn__idle_restart(tenant);
  }
  tn__tenant_unpin(tenant);
}

/* Teardown clears the alarm before it lets go of the handle, so the pin succeeds and is not the
 * last. */
static void idle_alarm_rings(tn_alarm *alarm) {
  tn_tenant *tenant = TN_CONTAINER(alarm, tn_tenant, idle_alarm);
  tenant->idle_task = (tn_task){.work = check_idleness, .finish = after_idleness};
  tn__tenant_repin(tenant);
  if (!tn__pool_add(NULL, &tenant->idle_task)) {
    tenant->idle_pending = false;
    tn__tenant_unpin(tenant);
  }
}

void tn__idle_restart(tn_tenant *tenant) {
  if (!tenant->recipe.options.idle_ms || tenant->idle_pending ||
      atomic_exchange(&tenant->idle_pending, true)) {
    return;
  }
  tn__lock(&tenant->lock);
  tenant->idle_alarm.ring = idle_alarm_rings;
  if (tenant->phase != TN_OPEN ||
      !tn__alarm_set(&tenant->idle_alarm, idle_at(tenant, tenant->usage.last_used))) {
    tenant->idle_pending = false;
  }
  tn__unlock(&tenant->lock);
}

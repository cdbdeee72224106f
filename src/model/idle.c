#include "model/idle.h"

#include "model/shedding.h"

static uint64_t idle_at(const tn_tenant *tenant, uint64_t from) {
  uint64_t idle_ms = tenant->recipe.options.idle_ms;
  return idle_ms > (TN_NEVER - from) / TN_MS ? TN_NEVER : from + idle_ms * TN_MS;
}

static void check_idleness(tn_task *task) {
  tn_tenant *tenant = TN_CONTAINER(task, tn_tenant, idle.task);
  if (tn__now() >= idle_at(tenant, tenant->usage.last_used) &&
      !tn__shed(tenant, tn__may_suspend_unasked(tenant), "idle")) {
    tenant->usage.last_used = tn__now();
  }
}

static void after_idleness(tn_task *task) {
  tn_tenant *tenant = TN_CONTAINER(task, tn_tenant, idle.task);
  tenant->idle.pending = false;
  if (tenant->instance.loaded && (tn__may_suspend_unasked(tenant) || !tenant->usage.trimmed)) {
    tn__idle_restart(tenant);
  }
  tn__tenant_unpin(tenant);
}

/* Teardown clears the alarm before it lets go of the handle, so the pin succeeds and is not the
 * last. */
static void idle_alarm_rings(tn_alarm *alarm) {
  tn_tenant *tenant = TN_CONTAINER(alarm, tn_tenant, idle.alarm);
  tenant->idle.task = (tn_task){.work = check_idleness, .finish = after_idleness};
  tn__tenant_repin(tenant);
  if (!tn__pool_add(NULL, &tenant->idle.task)) {
    tenant->idle.pending = false;
    tn__tenant_unpin(tenant);
  }
}

void tn__idle_restart(tn_tenant *tenant) {
  if (!tenant->recipe.options.idle_ms || tenant->idle.pending ||
      atomic_exchange(&tenant->idle.pending, true)) {
    return;
  }
  tn__lock(&tenant->gate.lock);
  tenant->idle.alarm.ring = idle_alarm_rings;
  if (!tn__gate_is_open(&tenant->gate) ||
      !tn__alarm_set(&tenant->idle.alarm, idle_at(tenant, tenant->usage.last_used))) {
    tenant->idle.pending = false;
  }
  tn__unlock(&tenant->gate.lock);
}

void tn__idle_end(tn_tenant *tenant) {
  if (tenant->recipe.options.idle_ms) {
    tn__alarm_clear(&tenant->idle.alarm);
  }
}

#include "model/idle.h"

#include "engines/registry.h"
#include "memory/heap_trim.h"
#include "memory/idle_time.h"
#include "memory/page_pool.h"
#include "model/shedding.h"

#define LEAST_FOOTPRINT (256 << 10) /* a smaller model is not worth a thread */
#define QUICK_REBUILD (500 * TN_MS)

/* A model that is slow to rebuild waits longer in proportion: by default, 20 times as long as its
 * next run would be held up. */
static uint64_t wait_before_trim(const tn_tenant *tenant) {
  uint64_t wait = tn__idle_time();
  uint64_t cost = tenant->instance.build_time;
  const tn_engine *engine = NULL;
  if (wait == TN_NEVER || cost <= QUICK_REBUILD ||
      tn__engine_named(tenant->info.engine, &engine, NULL) != TN_OK || !engine->trim_rebuilds) {
    return wait;
  }
  uint64_t longer = 0;
  return __builtin_mul_overflow(wait / TN_MS, cost / (QUICK_REBUILD / TN_MS), &longer) ? TN_NEVER
                                                                                       : longer;
}

static uint64_t after_idling(const tn_tenant *tenant, uint64_t wait) {
  uint64_t used = tenant->usage.last_used;
  uint64_t busy = tenant->idle.last_busy;
  uint64_t from = used > busy ? used : busy;
  return wait > TN_NEVER - from ? TN_NEVER : from + wait;
}

static uint64_t own_time(const tn_tenant *tenant) {
  uint64_t idle_ms = tenant->recipe.options.idle_ms;
  return idle_ms && idle_ms < TN_NEVER / TN_MS ? after_idling(tenant, idle_ms * TN_MS) : TN_NEVER;
}

/* A collector that waits for idleness, as V8's does, may drop the host's copy after our trim. */
static uint64_t time_to_look_again(const tn_tenant *tenant) {
  uint64_t wait = tn__idle_time();
  return tenant->idle.looks_again && wait != TN_NEVER ? after_idling(tenant, 3 * wait) : TN_NEVER;
}

static uint64_t time_to_shed(const tn_tenant *tenant) {
  if (!tenant->instance.loaded) {
    return TN_NEVER;
  }
  uint64_t own = own_time(tenant);
  if (tenant->usage.trimmed) {
    uint64_t look = time_to_look_again(tenant);
    return tn__may_suspend_unasked(tenant) && own < look ? own : look;
  }
  bool worth_it =
      tenant->instance.has_run &&
      tn__ledger_footprint(tenant->ledger) + tn__ledger_loose(tenant->ledger) >= LEAST_FOOTPRINT;
  uint64_t trim = worth_it ? after_idling(tenant, wait_before_trim(tenant)) : TN_NEVER;
  return own < trim ? own : trim;
}

static tn_tenant *tenant_of(tn_task *task) {
  return TN_CONTAINER(task, tn_tenant, idle.reminder.task);
}

static void shed_if_idle(tn_task *task) {
  tn_tenant *tenant = tenant_of(task);
  uint64_t now = tn__now();
  bool suspend = now >= own_time(tenant) && tn__may_suspend_unasked(tenant);
  if (now < time_to_shed(tenant)) {
    return;
  }
  bool was_trimmed = tenant->usage.trimmed;
  if (!tn__shed(tenant, suspend, "idle")) {
    tenant->idle.last_busy = now;
    return;
  }
  if (was_trimmed && tenant->idle.looks_again) {
    tn__heap_trim_look_for_copy();
  }
  tenant->idle.looks_again = !was_trimmed && tn__heap_trim_expects_copy();
}

/* Teardown clears the reminder before it lets go of the handle, so the pin succeeds, and undoing it
 * at once does not free the tenant. */
static void retain(tn_reminder *reminder, bool retained) {
  (retained ? tn__tenant_repin : tn__tenant_unpin)(tenant_of(&reminder->task));
}

static void remind(tn_tenant *tenant) {
  tn__assert_locked(&tenant->gate.lock);
  bool open = tenant->serial && tn__gate_is_open(&tenant->gate);
  tn__reminder_set(&tenant->idle.reminder, open ? time_to_shed(tenant) : TN_NEVER);
}

static void remind_again(tn_task *task) {
  tn_tenant *tenant = tenant_of(task);
  tn__lock(&tenant->gate.lock);
  tn__reminder_done(&tenant->idle.reminder);
  remind(tenant);
  tn__tenant_unlock(tenant, TN_OK);
}

void tn__idle_retime(tn_tenant *tenant) {
  tn_reminder *reminder = &tenant->idle.reminder;
  tn__lock(&tenant->gate.lock);
  if (!reminder->retain) {
    reminder->task = (tn_task){.work = shed_if_idle, .finish = remind_again};
    reminder->retain = retain;
  }
  remind(tenant);
  tn__unlock(&tenant->gate.lock);
}

/* A reminder that comes too early only sets itself again, so most runs leave it alone. */
void tn__idle_restart(tn_tenant *tenant) {
  if (tenant->instance.has_run) {
    tn__page_pool_note_run();
    tn__heap_trim_note_run(tenant->usage.last_used);
  }
  if (time_to_shed(tenant) < tn__reminder_time(&tenant->idle.reminder)) {
    tn__idle_retime(tenant);
  }
}

void tn__idle_end(tn_tenant *tenant) { tn__idle_retime(tenant); }

void tn_set_idle_trim(uint64_t milliseconds) {
  tn__idle_time_set(milliseconds);
  tn__page_pool_retime();
  uint32_t cursor = 0;
  for (tn_tenant *tenant; (tenant = tn__tenant_next(&cursor)); tn__tenant_unpin(tenant)) {
    tn__idle_retime(tenant);
  }
}

#include "api/process.h"

#include <stdlib.h>

#include "base/queue.h"
#include "model/registry.h"
#include "model/tenant.h"
#include "value/sharing.h"

enum { EXIT_WAIT_MS = 3000 };

static _Atomic bool shut_down;

const char *tn_version(void) { return TN_VERSION; }

tn_status tn_version_check(uint32_t needed, tn_error *error) {
  if (needed <= TN_VERSION_NUMBER) {
    return TN_OK;
  }
  char path[TN_PATH_MAX] = "";
  tn__library_path(&shut_down, path);
  return tn__fail(error, TN_UNSUPPORTED,
                  "tenure %u.%u.%u is needed, but this process has loaded " TN_VERSION
                  " from \"%s\". Upgrade that copy.",
                  needed / 10000, needed / 100 % 100, needed % 100, path);
}

void tn_free(void *block) { tn__free(block); }

bool tn__is_shut_down(void) { return shut_down; }

tn_status tn_shutdown(uint32_t wait_ms) {
  uint64_t deadline = tn__in_callback() ? 0 : tn__after_ms(wait_ms);
  bool quiet = true;
  shut_down = true;
  tn__engines_shut_down(false);
  /* Every run is cancelled before any is waited for. */
  for (int waits = false; waits <= true; waits++) {
    uint32_t cursor = 0;
    for (tn_tenant *tenant; (tenant = tn__tenant_next(&cursor)); tn__tenant_unpin(tenant)) {
      tn__gate_close(tenant, true);
      quiet &= tn__gate_finish_closing(tenant, waits ? deadline : 0) || !waits;
    }
  }
  quiet &= tn__pool_wait_until_idle(deadline);
  tn__engines_shut_down(quiet);
  return quiet ? TN_OK : TN_TIMED_OUT;
}

static void at_exit(void) {
  if (!shut_down) {
    tn_shutdown(EXIT_WAIT_MS);
  }
}

void tn__shut_down_at_exit(void) { atexit(at_exit); }

/* Other threads may have been anywhere, so nothing that they could change is read. The engine's
 * objects, and the files that they point into, are left as they are for ever. */
static void forget_instance(tn_tenant *tenant) {
  tn__mutex_init(&tenant->lock);
  tenant->turns = tenant->deferred = (tn_list){0};
  tenant->jobs_submitted = tenant->jobs_finished = 0;
  tenant->closers = 0;
  tenant->phase = tn__tenant_is_live(tenant) ? TN_OPEN : TN_CLOSED;
  if (tenant->description.stateful && tenant->has_run) {
    tenant->state_lost = TN_FORKED;
  }
  tenant->instance = NULL;
  tenant->loaded = tenant->has_run = false;
  tenant->source = (tn_source){.recipe = &tenant->recipe};
  tenant->thread = NULL;
  tenant->lane = (tn_lane){.width = tenant->lane.width};
  tenant->idle_pending = tenant->idle_alarm.set = false;
  tn__ledger_write_off(tenant->ledger,
                       tenant->phase == TN_OPEN ? tn__recipe_bytes(&tenant->recipe) : 0);
}

static void in_child(void) {
  tn__heap_after_fork();
  tn__alarms_after_fork();
  tn__pool_after_fork();
  tn__loads_after_fork();
  tn__budget_after_fork();
  tn__gauges_after_fork();
  tn__queues_after_fork();
  tn__tokens_after_fork();
  tn__sharing_after_fork();
  tn__listeners_after_fork();
  tn__engines_after_fork();
  uint32_t cursor = 0;
  for (tn_tenant *tenant; (tenant = tn__tenant_next(&cursor)); tn__tenant_unpin(tenant)) {
    forget_instance(tenant);
  }
}

/* tn__engine_was_used gets ahead of the static objects of work that has finished, whichever thread
 * exits. This is for a first run that is still in flight, and only this thread can be watched. */
static void get_ahead_of_exit_handlers(void *unused) {
  (void)unused;
  bool busy = false;
  uint32_t cursor = 0;
  for (tn_tenant *tenant; (tenant = tn__tenant_next(&cursor)); tn__tenant_unpin(tenant)) {
    tn__lock(&tenant->lock);
    busy |= tenant->turns.first || tenant->jobs_finished < tenant->jobs_submitted;
    tn__unlock(&tenant->lock);
  }
  if (busy) {
    tn__shut_down_at_exit();
  }
}

__attribute__((constructor)) static void watch_the_process(void) {
  tn__on_fork(in_child);
  tn__on_thread_end(get_ahead_of_exit_handlers);
}

#include "api/process.h"

#include "api/fork.h"
#include "base/shutdown.h"
#include "engine/startup.h"
#include "model/preparing.h"
#include "os/exit.h"

static _Atomic bool watching;

const char *tn_version(void) { return TN_VERSION; }

tn_status tn_version_check(uint32_t needed, tn_error *error) {
  if (needed <= TN_VERSION_NUMBER) {
    return TN_OK;
  }
  char path[TN_PATH_MAX] = "";
  tn__library_path(&watching, path);
  return tn__fail(error, TN_UNSUPPORTED,
                  "tenure %u.%u.%u is needed, but this process has loaded " TN_VERSION
                  " from \"%s\". Upgrade that copy.",
                  needed / 10000, needed / 100 % 100, needed % 100, path);
}

void tn_free(void *block) { tn__free(block); }

tn_status tn_shutdown(uint32_t wait_ms) {
  uint64_t deadline = tn__in_callback() ? 0 : tn__after_ms(wait_ms);
  bool quiet = true;
  tn__mark_shut_down();
  /* Every run is cancelled before any is waited for. */
  for (int waits = false; waits <= true; waits++) {
    uint32_t cursor = 0;
    for (tn_tenant *tenant; (tenant = tn__tenant_next(&cursor)); tn__tenant_unpin(tenant)) {
      tenant->identity->disposed = true;
      tn__gate_close(&tenant->gate, true);
      quiet &= tn__gate_finish_closing(&tenant->gate, waits ? deadline : 0) || !waits;
    }
  }
  quiet &= tn__preparing_stop(deadline);
  quiet &= tn__pool_wait_until_idle(deadline);
  quiet &= tn__engines_await_starts(deadline);
  if (quiet) {
    tn__engines_stop();
  }
  return quiet ? TN_OK : TN_TIMED_OUT;
}

/* A host that has called tn_shutdown has waited as long as it wants to. */
static bool at_exit(void) {
  return tn_shutdown(tn__is_shut_down() ? 0 : TN_EXIT_WAIT_MS) == TN_OK &&
         !tn__any_engine_is_lost();
}

/* For the static objects of a library that tenure did not open. Only this thread can be watched. */
static void get_ahead_of_exit_handlers(void *unused) {
  (void)unused;
  bool busy = false;
  uint32_t cursor = 0;
  for (tn_tenant *tenant; (tenant = tn__tenant_next(&cursor)); tn__tenant_unpin(tenant)) {
    busy |= tn__gate_is_busy(&tenant->gate);
  }
  if (busy) {
    tn__shut_down_at_exit();
  }
}

__attribute__((constructor)) void tn__watch_process(void) {
  if (!atomic_exchange(&watching, true)) {
    tn__set_exit_hook(at_exit);
    tn__watch_forks();
    tn__on_thread_end(get_ahead_of_exit_handlers);
  }
}

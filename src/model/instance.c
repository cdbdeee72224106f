#include "model/tenant.h"

/* ---- The engine's calls, in a form that can go to the model's own thread -----------------------
 */

typedef struct {
  tn_tenant *tenant;
  void *argument;
  tn_error *error;
  tn_status status;
} errand;

static void create_errand(void *context) {
  errand *task = context;
  task->status = task->tenant->engine->create(task->argument, &task->tenant->instance, task->error);
}

static void run_errand(void *context) {
  errand *task = context;
  task->status = task->tenant->engine->run(task->tenant->instance, task->argument, task->error);
}

static void profile_errand(void *context) {
  errand *task = context;
  task->status =
      task->tenant->engine->end_profiling(task->tenant->instance, task->argument, task->error);
}

static void trim_errand(void *context) {
  const errand *task = context;
  task->tenant->engine->trim(task->tenant->instance);
}

static void destroy_errand(void *context) {
  const errand *task = context;
  task->tenant->engine->destroy(task->tenant->instance);
}

static tn_status send(tn_tenant *tenant, tn_callback call, void *argument, tn_error *error) {
  errand task = {.tenant = tenant, .argument = argument, .error = error};
  tn__own_thread_call(tenant->thread, call, &task);
  return task.status;
}

tn_status tn__instance_build(tn_tenant *tenant, tn_build *build, tn_error *error) {
  return send(tenant, create_errand, build, error);
}

uint64_t tn__instance_unbuild(tn_tenant *tenant) {
  uint64_t freed = tn__ledger_held(tenant->ledger);
  if (tenant->instance) {
    send(tenant, destroy_errand, NULL, NULL);
  }
  tenant->instance = NULL;
  tn__own_thread_end(tenant->thread);
  tenant->thread = NULL;
  return freed;
}

/* ---- Its life -------------------------------------------------------------------------------- */

tn_status tn__instance_run(tn_tenant *tenant, tn_call *call, tn_error *error) {
  tn_status status = send(tenant, run_errand, call, error);
  if (tenant->engine->is_lost) {
    tenant->crashes = status == TN_OK ? 0 : tenant->crashes + (status == TN_CRASHED);
  }
  if (status != TN_OK) {
    tn__instance_drop_if_lost(tenant);
  }
  return status;
}

void tn__instance_drop_if_lost(tn_tenant *tenant) {
  if (tenant->engine->is_lost && tenant->loaded && tenant->engine->is_lost(tenant->instance)) {
    if (tenant->description.stateful && tenant->has_run) {
      tenant->state_lost = TN_STATE_LOST;
    }
    tn__instance_destroy(tenant);
  }
}

tn_status tn__instance_end_profiling(tn_tenant *tenant, char **path, tn_error *error) {
  if (!tenant->engine->end_profiling || !tenant->loaded) {
    return tn__fail(
        error, TN_UNSUPPORTED,
        "No profile is under way. Load an ONNX model with the setting \"onnx.profile\", "
        "and end the profile before suspending it.");
  }
  return send(tenant, profile_errand, path, error);
}

uint64_t tn__instance_destroy(tn_tenant *tenant) {
  bool in_process = tenant->instance && tenant->description.basis != TN_BASIS_MEASURED;
  tenant->loaded = false;
  tenant->has_run = false;
  uint64_t freed = tn__instance_unbuild(tenant);
  tn__source_close(&tenant->source);
  tn__ledger_write_off(tenant->ledger, tn__recipe_bytes(&tenant->recipe));
  /* An estimate comes out low if another thread frees memory meanwhile. */
  return in_process ? freed + tn__recipe_file_bytes(&tenant->recipe) : 0;
}

static void announce(tn_tenant *tenant, tn_event_kind kind, const char *cause, uint64_t before) {
  uint64_t now = tn__ledger_held(tenant->ledger);
  uint64_t from = kind == TN_EVENT_RESUMED ? now : before;
  uint64_t to = kind == TN_EVENT_RESUMED ? before : now;
  tn__emit(&(tn_event){
      .kind = kind, .model = tenant->handle, .message = cause, .bytes = from > to ? from - to : 0});
}

tn_status tn__instance_resume(tn_tenant *tenant, tn_stop *stop, const char *cause,
                              tn_error *error) {
  enum { MOST_CRASHES = 5 };
  if (tenant->crashes >= MOST_CRASHES) {
    return tn__fail(error, TN_CRASHED,
                    "The model's worker has died %d times in a row, so no new one is started. "
                    "Reset the model to try again.",
                    MOST_CRASHES);
  }
  if (tenant->state_lost == TN_STATE_LOST) {
    return tn__fail(error, TN_STATE_LOST,
                    "The model's state was lost with its worker. Reset the model to start afresh.");
  }
  if (tenant->state_lost == TN_FORKED) {
    return tn__fail(error, TN_FORKED,
                    "The model's state stayed in the parent when this process forked. Reset the "
                    "model to start afresh.");
  }
  uint64_t before = tn__ledger_held(tenant->ledger);
  tn_status status = tn__instance_create(tenant, stop, error);
  tenant->crashes += status == TN_CRASHED;
  TN_TRY(status);
  tn__idle_restart(tenant);
  announce(tenant, TN_EVENT_RESUMED, cause, before);
  return TN_OK;
}

void tn__instance_trim(tn_tenant *tenant, const char *cause) {
  if (!tenant->loaded) {
    return;
  }
  uint64_t before = tn__ledger_held(tenant->ledger);
  tn_gauge gauge = tn__gauge_start();
  if (tenant->engine->trim) {
    send(tenant, trim_errand, NULL, NULL);
  }
  bool estimates = tenant->description.basis != TN_BASIS_MEASURED;
  tn__return_pages(estimates && !tenant->usage.trimmed ? before : 0);
  /* A trim only gives back, so any growth was someone else's. */
  estimates = estimates && tn__gauge_growth(&gauge) == 0;
  tn__gauge_end(&gauge, estimates ? tenant : NULL, TN_SCRATCH, NULL);
  tn__usage_restart(tenant);
  tenant->usage.trimmed = true;
  announce(tenant, TN_EVENT_TRIMMED, cause, before);
}

void tn__instance_suspend(tn_tenant *tenant, const char *cause) {
  if (tenant->loaded) {
    uint64_t before = tn__ledger_held(tenant->ledger);
    tn__return_pages(tn__instance_destroy(tenant));
    announce(tenant, TN_EVENT_SUSPENDED, cause, before);
  }
}

#include "model/instance.h"

#include <string.h>

#include "base/shutdown.h"
#include "engine/startup.h"
#include "memory/heap_trim.h"
#include "model/tenant.h"

/* ---- The engine's calls, in a form that can go to the model's own thread --------------------- */

typedef enum { CREATE, RUN, INTERRUPT, END_PROFILING, TRIM, DESTROY, DESTROY_INHERITED } operation;

typedef struct {
  tn_instance *instance;
  operation operation;
  void *argument;
  tn_error *error;
  tn_status status;
} engine_call;

static void perform(void *context) {
  engine_call *call = context;
  tn_instance *instance = call->instance;
  const tn_engine *engine = instance->engine;
  tn__callers_enter(instance->callers);
  tn_tally outer = tn__tally_enter(instance->account.tally);
  switch (call->operation) {
    case CREATE:
      call->status = engine->create(call->argument, &instance->object, call->error);
      break;
    case RUN:
      call->status = engine->run(instance->object, call->argument, call->error);
      break;
    case INTERRUPT:
      engine->interrupt(instance->object);
      break;
    case END_PROFILING:
      call->status = engine->end_profiling(instance->object, call->argument, call->error);
      break;
    case TRIM:
      engine->trim(instance->object);
      break;
    case DESTROY:
      engine->destroy(instance->object);
      break;
    case DESTROY_INHERITED:
      engine->destroy_inherited(instance->object);
      break;
  }
  tn__tally_enter(outer);
  tn__callers_leave(instance->callers);
}

static tn_status call_engine(tn_instance *instance, operation what, void *argument,
                             tn_error *error) {
  engine_call call = {instance, what, argument, error, TN_OK};
  if (what != RUN) {
    tn__heap_begin_emptying();
  }
  tn__own_thread_call(instance->thread, perform, &call);
  if (what != RUN) {
    tn__heap_end_emptying();
  }
  return call.status;
}

tn_status tn__instance_build(tn_tenant *tenant, const tn_engine *engine, tn_build *build,
                             tn_error *error) {
  tn_instance *instance = &tenant->instance;
  instance->engine = engine;
  instance->callers = tn__engine_callers(engine);
  if (engine->needs_own_thread && engine->needs_own_thread(build->options) &&
      !(instance->thread = tn__own_thread_start("tenure-delegate"))) {
    return tn__fail(error, TN_NO_MEMORY, "The system refused a thread for the model's delegate.");
  }
  uint64_t began = tn__now();
  tn__account_open(&instance->account, engine->libraries && !tn__engine_is_registered(engine));
  tn__tally_begin_small(instance->account.tally);
  tn_status status = call_engine(instance, CREATE, build, error);
  tn__tally_end_small(instance->account.tally);
  instance->build_time = tn__now() - began;
  instance->basis = build->description->basis;
  return status == TN_OK && build->description->arena.failed ? tn__no_memory(error) : status;
}

static void start_afresh(tn_tenant *tenant, bool trimmed) {
  tn__excess_restart(&tenant->excess, tenant->ledger);
  tenant->usage.last_input = 0;
  tenant->usage.trimmed = trimmed;
}

void tn__instance_publish(tn_tenant *tenant, const tn_description *description) {
  start_afresh(tenant, false);
  tenant->instance.loaded = true;
  tenant->gate.shared = description->parallel && !tenant->instance.thread;
}

uint64_t tn__instance_unbuild(tn_tenant *tenant) {
  tn_instance *instance = &tenant->instance;
  uint64_t freed = tn__ledger_footprint(tenant->ledger) + tn__ledger_loose(tenant->ledger);
  bool inherited = atomic_exchange(&instance->inherited, false);
  /* At exit, a child would only copy its parent's pages in order to free them. */
  if (instance->object && !(inherited && tn__is_shut_down())) {
    call_engine(instance, inherited ? DESTROY_INHERITED : DESTROY, NULL, NULL);
  }
  instance->object = NULL;
  tn__own_thread_end(instance->thread);
  instance->thread = NULL;
  uint64_t in_heap = tn__account_close(&instance->account, tenant->ledger);
  return freed > in_heap ? freed : in_heap;
}

/* ---- Its life -------------------------------------------------------------------------------- */

tn_status tn__instance_run(tn_tenant *tenant, tn_call *call, tn_error *error) {
  tn_instance *instance = &tenant->instance;
  tn_status status = call_engine(instance, RUN, call, error);
  TN_TRY(tn__source_check_mapped(&instance->source, TN_AFTER_RUN, error));
  if (instance->engine->is_lost) {
    instance->crashes = status == TN_OK ? 0 : instance->crashes + (status == TN_CRASHED);
  }
  if (status != TN_OK) {
    tn__instance_drop_if_lost(tenant);
  }
  return status;
}

void tn__instance_interrupt(tn_tenant *tenant) {
  if (tenant->instance.engine->interrupt) {
    call_engine(&tenant->instance, INTERRUPT, NULL, NULL);
  }
}

static void drop_with_state(tn_tenant *tenant) {
  if (tenant->description.stateful && tenant->instance.has_run) {
    tenant->instance.state_lost = TN_STATE_LOST;
  }
  tn__return_pages(tn__instance_destroy(tenant));
}

void tn__instance_drop_if_lost(tn_tenant *tenant) {
  tn_instance *instance = &tenant->instance;
  if (instance->engine->is_lost && instance->loaded &&
      instance->engine->is_lost(instance->object)) {
    drop_with_state(tenant);
  }
}

bool tn__instance_is_sound(tn_tenant *tenant, bool alone) {
  bool sound = tn__source_check_mapped(&tenant->instance.source,
                                       alone ? TN_WHILE_ALONE : TN_BEFORE_RUN, NULL) == TN_OK;
  if (!sound && alone) {
    drop_with_state(tenant);
  }
  return sound || alone;
}

tn_status tn__instance_end_profiling(tn_tenant *tenant, char **path, tn_error *error) {
  tn_instance *instance = &tenant->instance;
  if (!instance->engine->end_profiling || !instance->loaded) {
    return tn__fail(
        error, TN_UNSUPPORTED,
        "No profile is under way. Load an ONNX model with the setting \"onnx.profile\", "
        "and end the profile before suspending it.");
  }
  return call_engine(instance, END_PROFILING, path, error);
}

uint64_t tn__instance_destroy(tn_tenant *tenant) {
  tn_instance *instance = &tenant->instance;
  bool in_process = instance->object && instance->basis != TN_BASIS_MEASURED;
  instance->leaving = true;
  instance->loaded = false;
  tenant->gate.shared = false;
  instance->has_run = false;
  uint64_t freed = tn__instance_unbuild(tenant);
  tn__source_close(&instance->source);
  tn__ledger_write_off(tenant->ledger, tn__recipe_bytes(&tenant->recipe));
  instance->leaving = false;
  return in_process ? freed : 0;
}

void tn__instance_announce(tn_tenant *tenant, tn_event_kind kind, const char *cause,
                           uint64_t before) {
  uint64_t now = tn__ledger_footprint(tenant->ledger);
  uint64_t from = kind == TN_EVENT_RESUMED ? now : before;
  tn_counters *counters = &tenant->identity->counters;
  tn__count(counters, TN_RESUMES, kind == TN_EVENT_RESUMED);
  tn__count(counters, TN_SHEDS, strcmp(cause, "budget") == 0);
  uint64_t to = kind == TN_EVENT_RESUMED ? before : now;
  tn__emit(&(tn_event){.kind = kind,
                       .model = tenant->identity->handle,
                       .message = cause,
                       .bytes = from > to ? from - to : 0});
}

/* What was in the heap keeps its room in the budget until the system has it back. */
static void return_pages(tn_tenant *tenant, uint64_t freed, uint64_t from_heap) {
  tn__ledger_set_loose(tenant->ledger, from_heap);
  tn__return_pages(freed);
  tn__ledger_set_loose(tenant->ledger, 0);
}

void tn__instance_trim(tn_tenant *tenant, const char *cause) {
  tn_instance *instance = &tenant->instance;
  if (!instance->loaded) {
    tn__instance_suspend(tenant, cause);
    return;
  }
  uint64_t before = tn__ledger_footprint(tenant->ledger);
  if (instance->engine->trim) {
    call_engine(instance, TRIM, NULL, NULL);
  }
  uint64_t loose = tn__ledger_loose(tenant->ledger);
  uint64_t shrunk = tn__account_settle(&instance->account, tenant->ledger).shrunk;
  bool gains = instance->basis != TN_BASIS_MEASURED && !tenant->usage.trimmed;
  return_pages(tenant, gains ? before + loose : 0, shrunk + loose);
  start_afresh(tenant, true);
  tn__instance_announce(tenant, TN_EVENT_TRIMMED, cause, before);
}

void tn__instance_suspend(tn_tenant *tenant, const char *cause) {
  if (tn__instance_takes_room(&tenant->instance)) {
    uint64_t before = tn__ledger_footprint(tenant->ledger);
    uint64_t in_heap = tn__ledger_in_heap(tenant->ledger) + tn__ledger_loose(tenant->ledger);
    return_pages(tenant, tn__instance_destroy(tenant), in_heap);
    tn__instance_announce(tenant, TN_EVENT_SUSPENDED, cause, before);
  }
}

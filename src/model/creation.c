#include "model/creation.h"

#include <string.h>

#include "engine/prepared.h"
#include "engine/startup.h"
#include "engines/registry.h"
#include "memory/heap_trim.h"
#include "model/admission.h"
#include "model/info.h"
#include "model/inheritance.h"
#include "source/original.h"

typedef struct {
  tn_stop *stop;
  tn_description *description;
  uint64_t freed; /* by attempts that failed */
} creation;

/* An engine that was lost in a fork still works in a new process, on the same library. */
static const tn_engine *stand_in_for(const tn_engine *engine, tn_tenant *tenant,
                                     tn_load_options *options) {
  const char *library = tn__engine_info(engine).library;
  options->engine = engine->name;
  options->engine_library = library[0] ? library : options->engine_library;
  /* The worker keeps the cap, which was not sized for a whole process. */
  tn__ledger_lift_cap(tenant->ledger);
  return tn__engine_for_isolation();
}

static tn_status build_once(tn_tenant *tenant, const tn_engine *engine, tn_build *build,
                            creation *making, tn_error *error) {
  tn_status status = tn__instance_build(tenant, engine, build, error);
  if (status == TN_OK) {
    status = tn__source_has_moved(build->source)
                 ? tn__fail(error, TN_MODEL_CHANGED, "The model's files moved while it loaded.")
                 : tn__source_settle(build->source, error);
  }
  if (status != TN_OK) {
    making->freed += tn__instance_unbuild(tenant);
    tn__ledger_write_off(tenant->ledger, tn__recipe_bytes(&tenant->recipe));
    tn__arena_free(&making->description->arena);
    *making->description = (tn_description){0};
  }
  return status;
}

/* The cache is only ever an optimization, so whatever goes wrong with an entry, a plain load
 * follows. */
static tn_status build_here(tn_tenant *tenant, const tn_engine *engine, tn_build *build,
                            creation *making, tn_error *error) {
  tn_lookup lookup;
  tn__prepared_find(engine, build, &lookup);
  tn_error why;
  tn_status status = build_once(tenant, engine, build, making, &why);
  bool again =
      status != TN_OK && status != TN_OVER_BUDGET && !tn__stop_reason(making->stop) &&
      (build->prepared || status == TN_MODEL_CHANGED || tn__source_has_moved(build->source));
  if (again && build->prepared) {
    lookup.refused = !tn__source_has_moved(build->source);
    tn__error_set(&lookup.why, status, "Its entry in the cache could not be used. %s", why.message);
    build->prepared = NULL;
  }
  if (again) {
    tn__source_close(build->source);
    if (!tenant->recipe.sealed) {
      tn__recipe_forget_files(&tenant->recipe);
    }
    status = build_once(tenant, engine, build, making, &why);
  }
  if (status == TN_OK) {
    tn__prepared_describe(build, &lookup);
  }
  return status == TN_OK ? TN_OK : tn__fail(error, status, "%s", why.message);
}

static tn_status attempt(tn_tenant *tenant, const tn_engine *engine, creation *making,
                         tn_error *error) {
  if (!tenant->serial) {
    tenant->engine = engine;
  }
  tn_load_options options = tenant->recipe.options;
  if (tn__engine_has_stand_in(engine)) {
    engine = stand_in_for(engine, tenant, &options);
  }
  TN_TRY(tn__engine_ready(engine, options.engine_library, error));
  tn_build build = {.options = &options,
                    .threads = tenant->info.threads,
                    .format = tenant->format,
                    .source = &tenant->instance.source,
                    .ledger = tenant->ledger,
                    .stop = making->stop,
                    .description = making->description,
                    .resumes = tenant->serial != 0};
  return (engine == tn__engine_for_isolation() ? build_once : build_here)(tenant, engine, &build,
                                                                          making, error);
}

static bool another_might_run_it(tn_status status) {
  return status == TN_NO_ENGINE || status == TN_UNSUPPORTED || status == TN_BAD_MODEL ||
         status == TN_ENGINE_FAILED;
}

/* The first engine that takes the model. An engine's load refuses what it could not run. */
static tn_status choose_engine(tn_tenant *tenant, creation *making, tn_error *error) {
  tn_error reasons = {.status = TN_NO_ENGINE};
  const tn_engine *engine = NULL;
  for (size_t i = 0; (engine = tn__engine_at(i)); i++) {
    if (!(engine->formats & tenant->format)) {
      continue;
    }
    tn_error reason = {0};
    tn_status status = attempt(tenant, engine, making, &reason);
    if (!another_might_run_it(status)) {
      return status == TN_OK ? TN_OK : tn__fail(error, status, "%s", reason.message);
    }
    if (status == TN_NO_ENGINE && tn__env(engine->variable)) {
      tn__log(TN_LOG_WARNING, "%s", reason.message); /* the next engine would hide the mistake */
    }
    if (!strstr(reasons.message, reason.message)) { /* a damaged file is told once */
      tn__error_add(&reasons, "%s%s", reasons.message[0] ? "\n" : "", reason.message);
    }
    reasons.status = reasons.status == TN_NO_ENGINE ? status : reasons.status;
  }
  return tn__fail(error, reasons.status, "%s", reasons.message);
}

static tn_status create_first(tn_tenant *tenant, creation *making, tn_error *error) {
  const tn_load_options *options = &tenant->recipe.options;
  const tn_engine *named = NULL;
  if (options->flags & TN_LOAD_ISOLATE) {
    return tn__engine_for_isolation()
               ? attempt(tenant, tn__engine_for_isolation(), making, error)
               : tn__fail(error, TN_UNSUPPORTED,
                          "This tenure was built without isolation. Load the model in this "
                          "process, or use a build with TENURE_ISOLATION on.");
  }
  if (options->engine) {
    TN_TRY(tn__engine_named(options->engine, &named, error));
  }
  tn_source *source = &tenant->instance.source;
  tn_error why;
  tn_status status = !named || named->formats ? tn__format_of_source(source, &tenant->format, &why)
                                              : tn__source_model(source, &(tn_bytes){0}, &why);
  if (status != TN_OK && named && tenant->recipe.entry[0]) {
    /* A new worker needs only the model's entry, which is of the engine's first format. */
    tenant->format = (tn_format)(named->formats & -named->formats);
  } else if (status != TN_OK) {
    return tn__fail(error, status, "%s", why.message);
  }
  if (named && named->formats && !(named->formats & tenant->format)) {
    return tn__fail(error, TN_UNSUPPORTED,
                    "\"%s\" is %s, which the engine \"%s\" does not run. Leave the engine unnamed.",
                    options->name, tn__format_title(tenant->format), named->name);
  }
  return named ? attempt(tenant, named, making, error) : choose_engine(tenant, making, error);
}

/* Drops what loading alone needed, and puts what stays on the ledger. */
static void settle(tn_tenant *tenant, const creation *making) {
  tn_instance *instance = &tenant->instance;
  const tn_description *description = making->description;
  bool in_process = description->basis != TN_BASIS_MEASURED;
  uint64_t dropped = description->keeps_files ? 0 : tn__source_bytes(&instance->source);
  if (description->keeps_files) {
    tn__source_keep(&instance->source, tenant->ledger);
  } else {
    tn__source_close(&instance->source);
  }
  bool copies = in_process && tn__ledger_mapped(tenant->ledger)->bytes == 0;
  tn_heap_change heap = tn__account_settle_load(&instance->account, tenant->ledger,
                                                copies ? tn__recipe_file_bytes(&tenant->recipe) : 0,
                                                description->basis == TN_BASIS_COUNTED);
  tn__return_pages(making->freed + heap.passing);
  uint64_t in_heap = tn__ledger_in_heap(tenant->ledger);
  uint64_t outside_heap = tn__ledger_footprint(tenant->ledger) - in_heap;
  uint64_t asked = tn__ledger_take_most_asked(tenant->ledger);
  /* What came and went in the heap left holes meanwhile, of about half as much again. */
  uint64_t peak = (asked > outside_heap ? asked : outside_heap) + in_heap + heap.passing +
                  heap.passing / 2 + dropped;
  tn__needs_note_load(&tenant->needs, tn__ledger_now(tenant->ledger, TN_WEIGHTS), peak,
                      description->basis == TN_BASIS_COUNTED);
}

static tn_status create(tn_tenant *tenant, tn_stop *stop, tn_error *error) {
  bool first = !tenant->serial;
  tn_description latest = {0};
  creation making = {.stop = stop, .description = first ? &tenant->description : &latest};
  tn__return_pages(tenant->instance.inherited ? tn__instance_destroy(tenant) : 0);
  tn__ledger_take_most_asked(tenant->ledger);
  tn_status status = first ? create_first(tenant, &making, error)
                           : attempt(tenant, tenant->engine, &making, error);
  if (status == TN_OK) {
    settle(tenant, &making);
    status = first ? tn__info_fill(tenant, error) : tn__info_update(tenant, &latest, error);
  }
  tn__arena_free(&latest.arena);
  if (status == TN_OK) {
    status = tn__ledger_admit(tenant->ledger, 0, error);
  }
  if (status != TN_OK) {
    tn__return_pages(making.freed + tn__instance_destroy(tenant));
    return tn__stop_reason(stop) ? tn__stop_error(stop, error) : status;
  }
  if (!tenant->info.prepared) {
    tn__originals_pin(&tenant->recipe);
  }
  tn__instance_publish(tenant, making.description);
  tenant->usage.last_used = tn__now();
  return TN_OK;
}

bool tn__instance_finds_entry(tn_tenant *tenant) {
  if (tenant->instance.engine == tn__engine_for_isolation() || tn__engine_is_lost(tenant->engine)) {
    return true; /* only its worker can tell */
  }
  tn_source source = {.recipe = &tenant->recipe};
  tn_build build = {.options = &tenant->recipe.options,
                    .threads = tenant->info.threads,
                    .format = tenant->format,
                    .source = &source};
  tn_lookup lookup;
  tn__prepared_find(tenant->engine, &build, &lookup);
  tn__source_close(&source);
  return build.prepared != NULL;
}

static tn_status create_admitted(const tn_work *work, tn_error *error) {
  return create(work->tenant, &work->turn->stop, error);
}

tn_status tn__instance_create(tn_tenant *tenant, tn_turn *turn, tn_error *error) {
  return tn__admit(&(tn_work){.tenant = tenant, .turn = turn, .perform = create_admitted}, error);
}

tn_status tn__instance_resume(tn_tenant *tenant, tn_stop *stop, const char *cause,
                              tn_error *error) {
  enum { MOST_CRASHES = 5 };
  if (tenant->instance.crashes >= MOST_CRASHES) {
    return tn__fail(error, TN_CRASHED,
                    "The model's worker has died %d times in a row, so no new one is started. "
                    "Reset the model to try again.",
                    MOST_CRASHES);
  }
  if (tenant->instance.state_lost == TN_STATE_LOST) {
    return tn__fail(error, TN_STATE_LOST,
                    "The model's state was lost with its worker, or with a file that was "
                    "overwritten. Reset the model to start afresh.");
  }
  if (tenant->instance.state_lost == TN_FORKED) {
    return tn__fail(error, TN_FORKED,
                    "The model's state stayed in the parent when this process forked. Reset the "
                    "model to start afresh.");
  }
  uint64_t before = tn__ledger_footprint(tenant->ledger);
  tn_status status = tn__instance_adopt(tenant) ? TN_OK : create(tenant, stop, error);
  tenant->instance.crashes += status == TN_CRASHED;
  TN_TRY(status);
  tn__idle_restart(tenant);
  tn__instance_announce(tenant, TN_EVENT_RESUMED, cause, before);
  return TN_OK;
}

static tn_status resume_admitted(const tn_work *work, tn_error *error) {
  return tn__instance_resume(work->tenant, &work->turn->stop, "request", error);
}

tn_status tn__instance_resume_asked(tn_tenant *tenant, tn_turn *turn, tn_error *error) {
  return tn__admit(&(tn_work){.tenant = tenant, .turn = turn, .perform = resume_admitted}, error);
}

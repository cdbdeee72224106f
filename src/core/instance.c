#include <string.h>

#include "core/format.h"
#include "core/tenant.h"
#include "engines/registry.h"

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

/* ---- Creating ---------------------------------------------------------------------------------
 */

typedef struct {
  tn_stop *stop;
  tn_description *description;
  const char *version;
  tn_gauge gauge; /* open from an attempt that succeeds until its accounts are settled */
  uint64_t freed; /* by attempts that failed */
} creation;

static uint64_t destroy_engine_side(tn_tenant *tenant) {
  uint64_t freed = tn__ledger_held(tenant->ledger);
  if (tenant->instance) {
    send(tenant, destroy_errand, NULL, NULL);
  }
  tenant->instance = NULL;
  tn__own_thread_end(tenant->thread);
  tenant->thread = NULL;
  return freed;
}

static tn_status attempt(tn_tenant *tenant, const tn_engine *engine, bool whole_or_nothing,
                         creation *making, tn_error *error) {
  const tn_load_options *options = &tenant->recipe.options;
  TN_TRY(tn__engine_ready(engine, options->engine_library, &making->version, error));
  if (engine->needs_own_thread && engine->needs_own_thread(options) &&
      !(tenant->thread = tn__own_thread_start())) {
    return tn__fail(error, TN_NO_MEMORY, "The system refused a thread for the model's delegate.");
  }
  tn_build build = {.options = options,
                    .threads = tenant->info.threads,
                    .format = tenant->format,
                    .source = &tenant->source,
                    .ledger = tenant->ledger,
                    .stop = making->stop,
                    .whole_or_nothing = whole_or_nothing,
                    .description = making->description};
  if (!tenant->serial) {
    tenant->engine = engine;
  }
  tn__gauge_prepare(tenant);
  making->gauge = tn__gauge_start();
  tn_status status = send(tenant, create_errand, &build, error);
  if (status == TN_OK && making->description->arena.failed) {
    status = tn__no_memory(error);
  }
  if (status != TN_OK) {
    making->freed += tn__gauge_growth(&making->gauge);
    making->freed += destroy_engine_side(tenant);
    tn__gauge_end(&making->gauge, NULL, TN_WEIGHTS, NULL);
    tn__ledger_write_off(tenant->ledger, tn__recipe_bytes(&tenant->recipe));
    tn__arena_free(&making->description->arena);
    *making->description = (tn_description){0};
  }
  return status;
}

static bool another_might_run_it(tn_status status) {
  return status == TN_NO_ENGINE || status == TN_UNSUPPORTED || status == TN_BAD_MODEL ||
         status == TN_ENGINE_FAILED;
}

static const tn_engine *engine_after(const tn_engine *previous, tn_format format) {
  const tn_engine *engine = NULL;
  for (size_t i = 0; (engine = tn__engine_at(i)); i++) {
    if (!previous && (engine->formats & format)) {
      break;
    }
    previous = engine == previous ? NULL : previous;
  }
  return engine;
}

/* The first engine that runs the whole model, or else the first of all if it runs part of it. */
static tn_status choose_engine(tn_tenant *tenant, creation *making, tn_error *error) {
  const tn_engine *first = engine_after(NULL, tenant->format);
  const tn_engine *second = engine_after(first, tenant->format);
  tn_status status = attempt(tenant, first, second != NULL, making, error);
  if (!second || !another_might_run_it(status)) {
    return status;
  }
  tn_error second_error;
  tn_status second_status = attempt(tenant, second, false, making, &second_error);
  if (second_status == TN_OK) {
    return TN_OK;
  }
  if (!another_might_run_it(second_status) ||
      (status == TN_NO_ENGINE && second_status != TN_NO_ENGINE)) {
    return tn__fail(error, second_status, "%s", second_error.message);
  }
  if (status == TN_UNSUPPORTED) {
    status = attempt(tenant, first, false, making, error);
  }
  if (second_status == TN_NO_ENGINE && (status == TN_UNSUPPORTED || status == TN_NO_ENGINE)) {
    tn__error_add(error, "\n%s may run it too: `tenure engines install %s`.", second->title,
                  second->name);
  }
  return status;
}

static tn_status create_first(tn_tenant *tenant, creation *making, tn_error *error) {
  const tn_load_options *options = &tenant->recipe.options;
  const tn_engine *named = NULL;
  if (options->flags & TN_LOAD_ISOLATE) {
    return attempt(tenant, tn__engine_for_isolation(), false, making, error);
  }
  tn_bytes model;
  TN_TRY(tn__source_model(&tenant->source, &model, error));
  if (options->engine) {
    TN_TRY(tn__engine_named(options->engine, &named, error));
  }
  if (!named || named->formats) {
    TN_TRY(tn__format_of(model, options->name, &tenant->format, error));
  }
  if (named && named->formats && !(named->formats & tenant->format)) {
    return tn__fail(error, TN_UNSUPPORTED,
                    "\"%s\" is %s, which the engine \"%s\" does not run. Leave the engine unnamed.",
                    options->name, tn__format_title(tenant->format), named->name);
  }
  /* Engines hold the file, what they parse from it, and the weights in a form of their own. */
  uint64_t reserved =
      tn__budget_reserve(tenant, tn__budget_guess(2 * model.bytes, 7 * model.bytes));
  tn_status status =
      named ? attempt(tenant, named, false, making, error) : choose_engine(tenant, making, error);
  tn__budget_unreserve(reserved);
  return status;
}

static tn_status create_again(tn_tenant *tenant, creation *making, tn_error *error) {
  const tn_usage *usage = &tenant->usage;
  /* Reserved for a moment only: the files and an engine's counted bytes come onto the ledger. */
  tn__budget_unreserve(tn__budget_reserve(tenant, usage->loading_peak));
  uint64_t reserved = tn__budget_reserve(tenant, usage->loading_peak / 2);
  tn_status status = attempt(tenant, tenant->engine, false, making, error);
  tn__budget_unreserve(reserved);
  return status;
}

static tn_status describe(tn_tenant *tenant, const char *version, tn_error *error) {
  tn_description *description = &tenant->description;
  tn_recipe *recipe = &tenant->recipe;
  tn_info *info = &tenant->info;
  description->parallel = description->parallel && !tenant->thread;
  recipe->options.engine = description->engine ? description->engine : tenant->engine->name;
  recipe->sealed = true;

  for (const tn_fingerprint *file = recipe->fingerprints; file; file = file->next) {
    info->file_count++;
  }
  const char **files = tn__arena_alloc(&description->arena, info->file_count, sizeof *files);
  const tn_metadata **metadata =
      tn__arena_alloc(&description->arena, description->metadata_count, sizeof *metadata);
  TN_TRY(tn__order_signatures(description, recipe->options.order, info, error));
  size_t left = info->file_count;
  for (const tn_fingerprint *file = recipe->fingerprints; file; file = file->next) {
    files[--left] = file->name[0] || !recipe->file ? file->name : recipe->file;
  }
  for (size_t i = 0; i < description->metadata_count; i++) {
    metadata[i] = &description->metadata[i];
  }
  info->name = recipe->options.name;
  info->path = recipe->options.path;
  info->folder = recipe->folder;
  info->files = files;
  info->engine = recipe->options.engine;
  info->engine_version = description->engine_version ? description->engine_version : version;
  info->metadata = metadata;
  info->metadata_count = description->metadata_count;
  info->delegates = description->delegates;
  info->delegate_count = description->delegate_count;
  info->stateful = description->stateful;
  info->isolated = recipe->options.flags & TN_LOAD_ISOLATE;
  tenant->lane.width = description->parallel ? tn__core_count() + 1 : 1;
  return TN_OK;
}

/* A delegate that worked at first may not now. Nothing else can differ, as the bytes are the same.
 */
static tn_status update_delegates(tn_tenant *tenant, const tn_description *latest,
                                  tn_error *error) {
  tn_arena arena = {0};
  const char **names = tn__arena_alloc(&arena, latest->delegate_count, sizeof *names);
  for (size_t i = 0; names && i < latest->delegate_count; i++) {
    names[i] = tn__arena_string(&arena, latest->delegates[i]);
  }
  bool copied = !arena.failed;
  if (copied) {
    tn__lock(&tenant->lock);
    tn_arena previous = tenant->delegates;
    tenant->delegates = arena;
    arena = previous;
    tenant->info.delegates = names;
    tenant->info.delegate_count = latest->delegate_count;
    tn__unlock(&tenant->lock);
  }
  tn__arena_free(&arena);
  return copied ? TN_OK : tn__no_memory(error);
}

/* Drops what loading alone needed, and puts what stays on the ledger. */
static void settle_accounts(tn_tenant *tenant, const creation *making) {
  uint64_t uncounted = tn__gauge_growth(&making->gauge);
  tenant->usage.loading_peak = tn__source_bytes(&tenant->source) + uncounted +
                               tn__ledger_held(tenant->ledger) - tn__recipe_bytes(&tenant->recipe);
  if (making->description->keeps_files) {
    tn__source_keep(&tenant->source, tenant->ledger);
  } else {
    tn__source_close(&tenant->source);
  }
  bool estimates = making->description->basis != TN_BASIS_MEASURED;
  tn__return_pages(estimates ? making->freed + uncounted : 0);
  tn__gauge_end(&making->gauge, estimates ? tenant : NULL, TN_WEIGHTS,
                &tenant->usage.undisturbed_load);
  /* Whatever the process's size seemed to say, the weights are somewhere. */
  uint64_t weights = tn__ledger_now(tenant->ledger, TN_WEIGHTS);
  uint64_t files = tn__recipe_file_bytes(&tenant->recipe);
  if (estimates && weights < files) {
    tn__ledger_estimate(tenant->ledger, TN_WEIGHTS,
                        tn__ledger_estimated(tenant->ledger, TN_WEIGHTS) + files - weights);
  }
  tn__usage_restart(tenant);
}

tn_status tn__instance_create(tn_tenant *tenant, tn_stop *stop, tn_error *error) {
  bool first = !tenant->serial;
  tn_description latest = {0};
  creation making = {.stop = stop, .description = first ? &tenant->description : &latest};
  tn_status status = (first ? create_first : create_again)(tenant, &making, error);
  if (status == TN_OK) {
    settle_accounts(tenant, &making);
    status =
        first ? describe(tenant, making.version, error) : update_delegates(tenant, &latest, error);
  }
  tn__arena_free(&latest.arena);
  if (status == TN_OK) {
    status = tn__ledger_admit(tenant->ledger, 0, error);
  }
  if (status != TN_OK) {
    tn__return_pages(making.freed + tn__instance_destroy(tenant));
    return tn__stop_reason(stop) ? tn__stop_error(stop, error) : status;
  }
  tenant->loaded = true;
  tenant->usage.last_used = tn__now();
  tn__engine_was_used(tenant->engine);
  return TN_OK;
}

/* ---- The rest of its life ---------------------------------------------------------------------
 */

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
  uint64_t freed = destroy_engine_side(tenant);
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

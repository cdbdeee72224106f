#include "engines/onnx/load.h"

#include <string.h>

#include "engines/onnx/external.h"
#include "engines/onnx/loops.h"
#include "engines/onnx/prepared.h"
#include "engines/onnx/rewrite.h"
#include "engines/onnx/steady.h"
#include "sched/own_thread.h"

#define HEAVY_BYTES (256 << 10)
#define MOST_TO_SEED (16 << 20)

/* The making of a session. */
typedef struct {
  const tn_build *build;
  tn_ort_instance *instance;
  const char *save_in;
  tn_ort_external external;
  const char *path; /* if set, the engine reads this in place of `external.model` */
  tn_ort_providers *providers;
  bool only_required; /* leave out the providers that the caller can do without */
  tn_status status;
  tn_error *error;
} making;

static tn_status load_failure(OrtStatus *failure, tn_error *error) {
  static const char *const lacks[] = {"is not a registered function/op",
                                      "No Op registered for",
                                      "Unsupported model IR version",
                                      "official released onnx opset",
                                      "format model version",
                                      "Kernel not found",
                                      NULL};
  if (tn__ort.GetErrorCode(failure) == TN_ORT_NOT_IMPLEMENTED || tn__ort_says(failure, lacks)) {
    return tn__ort_fail(failure, TN_UNSUPPORTED,
                        "This ONNX Runtime lacks something that the model needs; use a newer one, "
                        "or name a library of custom operators in \"onnx.custom_ops\"",
                        error);
  }
  return tn__ort_fail(failure, TN_BAD_MODEL, "ONNX Runtime could not load the model", error);
}

static void cancel_load(void *options) {
  tn__ort.SessionOptionsSetLoadCancellationFlag(options, true);
}

static tn_status note_pool(tn_ort_instance *instance, bool has_threads, tn_error *error) {
  instance->has_pool = instance->choices.region && has_threads;
  return instance->has_pool ? tn__ort_loops_learn(error) : TN_OK;
}

/* The engine frees each weight into the C heap as it packs it, and the next can take those pages.
 * Fresh ones would cost time and raise the peak, but only they can be refused, or be freed by a
 * forked child that cannot release the session. */
static bool packs_in_heap(const making *load) {
  return !load->build->prepared && !load->build->options->memory_cap && !tn__ledger_budget() &&
         tn__ort_threads_are_watched(&load->instance->threads);
}

static tn_status create_session(making *load, OrtSessionOptions *options, tn_error *error) {
  tn_ort_instance *instance = load->instance;
  const tn_ort_choices *choices = &instance->choices;
  tn_path_unit path[TN_PATH_MAX];
  TN_TRY(load->path ? tn__ort_path(load->path, path, error) : TN_OK);
  if (choices->region) {
    ORT_TRY(error, AddSessionConfigEntry, options, "session.use_env_allocators", "1");
    instance->threads.scope = (tn_ort_scope){.region = &instance->scratch,
                                             .borrower = &instance->borrower,
                                             .overdrawn = tn__ort_overdrawn,
                                             .context = instance};
  }
  if (choices->region || !choices->arena) {
    ORT_TRY(error, DisableCpuMemArena, options);
  }
  if (!choices->memory_pattern) {
    ORT_TRY(error, DisableMemPattern, options);
  }
  instance->plain = !load->providers->count && !choices->profiling && !choices->custom_ops;
  instance->threads.only_loops =
      instance->plain && !choices->parallel && !choices->loads_in_parallel;
  /* The thread that calls a run is one of each pool's. */
  size_t count = load->build->threads - 1 + (choices->parallel ? choices->inter_threads - 1 : 0);
  TN_TRY(note_pool(instance, count > 0, error));
  TN_TRY(tn__ort_threads_start(&instance->threads, count, options, error));

  tn_stop *stop = tn__ort.SessionOptionsSetLoadCancellationFlag ? load->build->stop : NULL;
  if (stop) {
    tn__stop_hook(stop, cancel_load, options);
  }
  tn_ort_scope scope = {
      .region = &instance->weights, .has_pool = instance->has_pool, .error = error};
  tn_ort_scope *outer = tn__ort_enter(packs_in_heap(load) ? NULL : &scope);
  OrtStatus *failure =
      load->path ? ORT(CreateSession, tn__ort_process.env, path, options, &instance->session)
                 : ORT(CreateSessionFromArray, tn__ort_process.env, load->external.model.data,
                       load->external.model.bytes, options, &instance->session);
  tn__ort_enter(outer);
  if (stop) {
    tn__stop_unhook(stop);
  }
  if (scope.refusal != TN_OK) {
    tn__ort.ReleaseStatus(failure);
    return scope.refusal;
  }
  return failure ? load_failure(failure, error) : TN_OK;
}

static tn_status create_with(making *load, OrtSessionOptions *options, tn_error *error) {
  tn_ort_choices *choices = &load->instance->choices;
  TN_TRY(tn__ort_session_settings(load->build, options, choices, error));
  TN_TRY(load->save_in ? tn__ort_prepared_save(load->save_in, options, error) : TN_OK);
  if (load->build->prepared) {
    ORT_TRY(error, SetSessionGraphOptimizationLevel, options, 0); /* that has been done */
  }
  TN_TRY(tn__ort_external_add(&load->external, options, error));
  TN_TRY(tn__ort_providers_add(load->build->options, load->only_required, options, load->providers,
                               error));
  if (choices->region && !tn__ort_allocator_offer()) {
    tn__log(TN_LOG_WARNING,
            "The host has registered an allocator with this ONNX Runtime, so this model's memory "
            "is estimated, not counted.");
    choices->region = false;
    choices->arena = false; /* it could not be trimmed */
  }
  tn_status status = create_session(load, options, error);
  tn__ort_threads_end_unused(&load->instance->threads);
  if (choices->region) {
    tn__ort_allocator_withdraw();
  }
  return status;
}

static tn_status try_create(making *load, tn_error *error) {
  OrtSessionOptions *options = NULL;
  ORT_TRY(error, CreateSessionOptions, &options);
  tn_status status = create_with(load, options, error);
  tn__ort.ReleaseSessionOptions(options);
  return status;
}

static tn_status create_or_fall_back(making *load, tn_error *error) {
  tn_error why;
  tn_status status = try_create(load, &why);
  if ((status == TN_BAD_MODEL || status == TN_UNSUPPORTED) && load->providers->any_optional) {
    for (size_t i = 0; i < load->providers->count; i++) {
      if (!load->providers->delegates[i]->required) {
        tn__delegate_skipped(load->providers->delegates[i], why.message, NULL);
      }
    }
    load->only_required = true;
    return try_create(load, error);
  }
  return status == TN_OK ? TN_OK : tn__fail(error, status, "%s", why.message);
}

static void call_aside(const tn_ort_instance *instance, tn_callback call, void *context) {
  if (instance->heavy) {
    tn__call_aside("tenure-onnx", call, context);
  } else {
    call(context);
  }
}

static void create_callback(void *context) {
  making *load = context;
  load->status = create_or_fall_back(load, load->error);
}

static void release_callback(void *session) { tn__ort.ReleaseSession(session); }

static tn_status create_aside(making *load) {
  call_aside(load->instance, create_callback, load);
  return load->status;
}

/* ---- Where the model comes from -------------------------------------------------------------- */

/* The engine takes one seed in a process, so each session of a model would draw the same numbers.
 * New seeds take a copy of the graph, which is too much where that has the weights in it. */
static bool needs_seeds(const making *load, uint64_t graph_bytes) {
  return load->build->resumes && load->instance->traits.draws && graph_bytes <= MOST_TO_SEED;
}

static tn_status create_from_prepared(making *load, tn_error *error) {
  const tn_build *build = load->build;
  char path[TN_PATH_MAX];
  TN_TRY(tn__ort_prepared_open(build->prepared, path, &load->instance->traits, error));
  load->instance->heavy = true;
  if (needs_seeds(load, 0)) {
    TN_TRY(tn__ort_prepared_graph(build->source, &load->external.model, error));
    TN_TRY(tn__ort_external_seed(&load->external, error));
    load->external.folder = build->prepared;
  } else {
    load->path = path;
  }
  tn_status status = create_aside(load);
  load->path = NULL;
  return status;
}

/* What the engine saves may replace the model, and would name the files by our paths. */
static bool may_open_files(const tn_load_options *options) {
  bool may = true;
  for (size_t i = 0; i < options->setting_count; i++) {
    may &= !tn__ort_setting_is_about_files(options->settings[i].key);
  }
  return may;
}

static tn_status create_from_bytes(making *load, tn_error *error) {
  const tn_build *build = load->build;
  tn_ort_traits *traits = &load->instance->traits;
  tn_bytes model;
  TN_TRY(tn__source_model(build->source, &model, error));
  load->external.model = model;
  traits->draws = true; /* for all that we know of an .ort file */
  if (build->format == TN_FORMAT_ONNX) {
    bool may_map = may_open_files(build->options) &&
                   (TN_MAPPING_IS_FREE || (build->options->flags & TN_LOAD_MAP));
    TN_TRY(tn__ort_external_read(&load->external, build->source, model, may_map, error));
    TN_TRY(tn__ort_is_steady(model, &traits->steady, error));
    traits->draws = load->external.draws;
    TN_TRY(needs_seeds(load, load->external.model.bytes)
               ? tn__ort_external_seed(&load->external, error)
               : TN_OK);
  }
  load->instance->heavy = model.bytes >= HEAVY_BYTES || load->external.files;
  load->instance->maps_files = load->external.folder != NULL;
  return create_aside(load);
}

/* Sets `path` if the file is a sound model that names no other. */
static tn_status look_into(making *load, const tn_opened *opened, tn_error *error) {
  size_t bytes = opened->file.bytes;
  uint8_t *pages = tn__pages_map(bytes);
  if (!pages) {
    return tn__no_memory(error);
  }
  tn_ort_rewrite found = {0};
  tn_status status = TN_OK;
  if (tn__ort_read_outline(&opened->file, pages) &&
      tn__ort_rewrite(&found, (tn_bytes){pages, bytes}) == TN_OK && !found.any_external) {
    load->instance->traits.draws = found.draws;
    if (!needs_seeds(load, bytes)) {
      load->path = opened->alias[0] ? opened->alias : tn__source_path_of(load->build->source, NULL);
    }
    status = tn__ort_is_steady((tn_bytes){pages, bytes}, &load->instance->traits.steady, error);
  }
  tn__pages_unmap(pages, bytes);
  return status;
}

/* The engine copies a model that it is given in memory, so a large one is better read by the engine
 * itself. Not with providers, which name files after the model's path; nor for the seconds that
 * preparing takes, where an open file cannot be replaced. */
static tn_status create_from_source(making *load, tn_error *error) {
  const tn_build *build = load->build;
  if (build->format == TN_FORMAT_ONNX && build->source->recipe->file &&
      build->options->delegate_count == 0 && may_open_files(build->options) &&
      (TN_MAPPING_IS_FREE || !load->save_in)) {
    const tn_opened *opened = NULL;
    TN_TRY(tn__source_open(build->source, NULL, &opened, error));
    if (opened->file.bytes >= HEAVY_BYTES) {
      TN_TRY(look_into(load, opened, error));
    }
  }
  if (load->path) {
    load->instance->heavy = true;
    /* A complaint that names our path to the file is had again, without it. */
    if (create_aside(load) == TN_OK || !strstr(error->message, load->path)) {
      return load->status;
    }
    load->path = NULL;
  }
  return create_from_bytes(load, error);
}

tn_status tn__ort_load(const tn_build *build, const char *save_in, tn_ort_instance *instance,
                       tn_ort_providers *providers, tn_error *error) {
  tn_error why = {0};
  making load = {.build = build,
                 .instance = instance,
                 .save_in = save_in,
                 .providers = providers,
                 .error = &why};
  tn_status status = (build->prepared ? create_from_prepared : create_from_source)(&load, &why);
  tn__ort_external_free(&load.external);
  if (status != TN_OK) {
    return tn__fail(error, status, "%s", why.message);
  }
  tn__region_trim(&instance->weights);                        /* optimizing leaves holes */
  return note_pool(instance, instance->threads.taken, error); /* a setting may ask for one */
}

void tn__ort_unload(tn_ort_instance *instance) {
  if (instance->session) {
    call_aside(instance, release_callback, instance->session);
  }
  tn__ort_prepared_close(&instance->traits);
}

#include <string.h>

#include "engines/onnx/describe.h"
#include "engines/onnx/external.h"
#include "engines/onnx/instance.h"
#include "engines/onnx/loops.h"
#include "engines/onnx/providers.h"
#include "engines/onnx/steady.h"
#include "sched/own_thread.h"

#define HEAVY_BYTES (256 << 10)
#define LEND_BYTES (8 << 20) /* below this, a second copy is not worth a second reading */

/* The making of a session. */
typedef struct {
  const tn_build *build;
  tn_ort_instance *instance;
  tn_ort_external external;
  const char *path; /* if set, the engine reads this in place of `external.model` */
  tn_ort_providers providers;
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

static tn_status create_session(making *load, OrtSessionOptions *options, tn_error *error) {
  tn_ort_instance *instance = load->instance;
  const tn_ort_choices *choices = &instance->choices;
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
  instance->plain = !load->providers.count && !choices->profiling && !choices->custom_ops;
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
  tn_ort_scope *outer = tn__ort_enter(&scope);
  OrtStatus *failure =
      load->path ? ORT(CreateSession, tn__ort_process.env, load->path, options, &instance->session)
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
  TN_TRY(tn__ort_external_add(&load->external, options, error));
  TN_TRY(tn__ort_providers_add(load->build->options, load->only_required, options, &load->providers,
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
  if ((status == TN_BAD_MODEL || status == TN_UNSUPPORTED) && load->providers.any_optional) {
    for (size_t i = 0; i < load->providers.count; i++) {
      if (!load->providers.delegates[i]->required) {
        tn__delegate_skipped(load->providers.delegates[i], why.message, NULL);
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

/* Providers name files after the model's path, and saving may replace the model. */
static bool may_lend(const making *load) {
  const tn_load_options *options = load->build->options;
  bool may = load->build->format == TN_FORMAT_ONNX && !load->external.files &&
             load->external.model.bytes >= LEND_BYTES && options->delegate_count == 0;
  for (size_t i = 0; i < options->setting_count; i++) {
    may &= strcmp(options->settings[i].key, "onnx.save_optimized") != 0;
  }
  return may;
}

/* The engine copies a model that it is given in memory, so a large one that has been checked is
 * better read by the engine itself. False if that did not settle the load: the file changed, or the
 * engine's complaint would name the loan's path. */
static bool create_from_loan(making *load, tn_loan *loan) {
  tn_ort_instance *instance = load->instance;
  load->path = loan->path;
  call_aside(instance, create_callback, load);
  load->path = NULL;
  bool same = tn__source_take_back(load->build->source, loan);
  if (!same && instance->session) {
    call_aside(instance, release_callback, instance->session);
    instance->session = NULL;
  }
  bool stopped = load->status != TN_OK && tn__stop_reason(load->build->stop) != TN_OK;
  return stopped || (same && load->status != TN_BAD_MODEL && load->status != TN_UNSUPPORTED);
}

static tn_status open_session(making *load, tn_error *error) {
  const tn_build *build = load->build;
  tn_bytes *model = &load->external.model;
  TN_TRY(tn__source_model(build->source, model, error));
  if (build->format == TN_FORMAT_ONNX) {
    TN_TRY(tn__ort_external_read(&load->external, build->source, *model, error));
    TN_TRY(tn__ort_is_steady(*model, &load->instance->steady, error));
  }
  load->instance->heavy = model->bytes >= HEAVY_BYTES || load->external.files;
  load->error = error;
  tn_loan loan;
  if (may_lend(load) && tn__source_lend(build->source, &loan)) {
    if (create_from_loan(load, &loan)) {
      return load->status;
    }
    TN_TRY(tn__source_model(build->source, model, error));
  }
  call_aside(load->instance, create_callback, load);
  return load->status;
}

static tn_ort_port *ports_of(const tn_spec *specs, size_t count, tn_arena *arena) {
  tn_ort_port *ports = tn__arena_alloc(arena, count, sizeof *ports);
  for (size_t i = 0; ports && i < count; i++) {
    const tn_spec *spec = &specs[i];
    bool of_tensors = spec->kind == TN_KIND_SEQUENCE && spec->item->kind == TN_KIND_TENSOR;
    ports[i].name = tn__arena_string(arena, spec->name);
    ports[i].dtype = of_tensors ? spec->item->dtype : spec->dtype;
  }
  return ports;
}

static void plan_output(tn_ort_instance *instance, const tn_spec *spec, tn_ort_port *port) {
  port->fillable = spec->kind == TN_KIND_TENSOR && !spec->optional && spec->dtype != TN_STRING;
  /* Where an output is also an input, or is listed twice, the engine would not fill our tensor. */
  for (size_t i = 0; i < instance->output_count; i++) {
    port->fillable &=
        &instance->outputs[i] == port || strcmp(instance->outputs[i].name, port->name) != 0;
  }
  for (size_t i = 0; i < instance->input_count; i++) {
    port->fillable &= strcmp(instance->inputs[i].name, port->name) != 0;
  }
  port->foreseen = port->fillable && instance->steady && spec->rank >= 0;
  for (int32_t i = 0; i < spec->rank; i++) {
    port->foreseen &= spec->shape[i] >= 0;
  }
  port->rank = spec->rank;
  if (spec->rank > 0) {
    port->shape =
        tn__arena_copy(&instance->arena, spec->shape, (size_t)spec->rank, sizeof(int64_t));
  }
}

static tn_status plan_ports(tn_ort_instance *instance, const tn_raw_signature *signature,
                            tn_error *error) {
  instance->first_weight = signature->input_count;
  instance->input_count = signature->input_count + signature->weight_count;
  instance->inputs = ports_of(signature->inputs, instance->input_count, &instance->arena);
  instance->outputs = ports_of(signature->outputs, signature->output_count, &instance->arena);
  instance->output_count = signature->output_count;
  for (size_t i = 0; i < instance->output_count && !instance->arena.failed; i++) {
    plan_output(instance, &signature->outputs[i], &instance->outputs[i]);
  }
  return instance->arena.failed ? tn__no_memory(error) : TN_OK;
}

static tn_status create(const tn_build *build, void **made, tn_error *error) {
  tn_ort_instance *instance = tn__alloc(1, sizeof *instance);
  if (!instance) {
    return tn__no_memory(error);
  }
  tn__region_init(&instance->weights, build->ledger, TN_WEIGHTS);
  tn__region_init(&instance->scratch, build->ledger, TN_SCRATCH);
  instance->borrower.ledger = build->ledger;
  *made = instance;

  making load = {.build = build, .instance = instance};
  tn_status status = open_session(&load, error);
  tn__ort_external_free(&load.external);
  TN_TRY(status);
  tn__region_trim(&instance->weights);                         /* optimizing leaves holes */
  TN_TRY(note_pool(instance, instance->threads.taken, error)); /* a setting may ask for one */

  tn_description *description = build->description;
  description->any_scalar_or_item_shape = true; /* as in the engine's own check */
  description->parallel = true;
  description->keeps_files = instance->choices.borrows_files;
  description->basis = instance->choices.region ? TN_BASIS_COUNTED : TN_BASIS_ESTIMATED;
  TN_TRY(tn__ort_providers_report(instance->session, &load.providers, description, error));
  TN_TRY(tn__ort_describe(instance->session, description, error));
  return plan_ports(instance, description->signatures, error);
}

static tn_status run(void *opaque, tn_call *call, tn_error *error) {
  tn__ort_threads_let_in(&((tn_ort_instance *)opaque)->threads);
  return tn__onnx_run(opaque, call, error);
}

static void destroy(void *opaque) {
  tn_ort_instance *instance = opaque;
  tn__ort_free_workspaces(instance);
  if (instance->session) {
    call_aside(instance, release_callback, instance->session);
  }
  tn__borrower_end(&instance->borrower);
  tn__region_destroy(&instance->scratch);
  tn__region_destroy(&instance->weights);
  tn__arena_free(&instance->arena);
  tn__free(instance);
}

static bool survived_fork(tn_ort_instance *instance) {
  return instance->plain && tn__ort_threads_forget(&instance->threads);
}

static bool adopt(void *opaque) {
  tn_ort_instance *instance = opaque;
  return survived_fork(instance) && tn__ort_threads_restart(&instance->threads);
}

/* A session that might wait for ever, on threads that the child lacks, is left behind with what it
 * has in the C heap. */
static void destroy_inherited(void *opaque) {
  tn_ort_instance *instance = opaque;
  if (!survived_fork(instance)) {
    instance->session = NULL;
  }
  destroy(instance);
}

static void trim(void *opaque) {
  tn_ort_instance *instance = opaque;
  tn__ort_free_workspaces(instance);
  tn__borrower_trim(&instance->borrower);
  tn__region_trim(&instance->scratch);
}

static tn_status end_profiling(void *opaque, char **path, tn_error *error) {
  tn_ort_instance *instance = opaque;
  char *name = NULL;
  if (instance->choices.profiling) {
    ORT_TRY(error, SessionEndProfiling, instance->session, tn__ort_process.heap, &name);
    instance->choices.profiling = false;
  }
  if (!name) {
    return tn__fail(error, TN_INVALID_ARGUMENT,
                    "The model is not being profiled. Load it with the setting \"onnx.profile\".");
  }
  *path = tn__strdup(name);
  tn__ort_free(name);
  return *path ? TN_OK : tn__no_memory(error);
}

const tn_engine tn__engine_onnx = {
    .name = "onnx",
    .title = "ONNX Runtime",
    .formats = TN_FORMAT_ONNX | TN_FORMAT_ORT,
    .variable = "TENURE_ONNXRUNTIME",
    .libraries = (const char *const[]){"libonnxruntime.so.1*", "libonnxruntime.so", NULL},
    .packages =
        (const char *const[]){"onnxruntime/capi", "onnxruntime-node/bin/napi-v*/linux/*", NULL},
    .system_libraries = (const char *const[]){"libonnxruntime.so.1", "libonnxruntime.so", NULL},
    .before_open = tn__onnx_silence_telemetry,
    .start = tn__onnx_start,
    .stop = tn__onnx_stop,
    .before_fork = tn__ort_threads_before_fork,
    .after_fork = tn__onnx_after_fork,
    .create = create,
    .run = run,
    .destroy = destroy,
    .adopt = adopt,
    .destroy_inherited = destroy_inherited,
    .trim = trim,
    .end_profiling = end_profiling,
};

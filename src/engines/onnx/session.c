#include <string.h>

#include "engines/onnx/describe.h"
#include "engines/onnx/load.h"
#include "engines/onnx/prepared.h"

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
  port->foreseen = port->fillable && instance->traits.steady && spec->rank >= 0;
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

static tn_status make(const tn_build *build, const char *save_in, void **made, tn_error *error) {
  tn_ort_instance *instance = tn__alloc(1, sizeof *instance);
  if (!instance) {
    return tn__no_memory(error);
  }
  tn__region_init(&instance->weights, build->ledger, TN_WEIGHTS);
  tn__region_init(&instance->scratch, build->ledger, TN_SCRATCH);
  instance->borrower.ledger = build->ledger;
  *made = instance;

  tn_ort_providers providers = {0};
  TN_TRY(tn__ort_load(build, save_in, instance, &providers, error));

  tn_description *description = build->description;
  description->any_scalar_or_item_shape = true; /* as in the engine's own check */
  description->parallel = true;
  description->keeps_files = instance->choices.borrows_files || instance->maps_files;
  description->drifts = instance->traits.draws || instance->choices.custom_ops;
  description->basis = instance->choices.region ? TN_BASIS_COUNTED : TN_BASIS_ESTIMATED;
  TN_TRY(tn__ort_providers_report(instance->session, &providers, description, error));
  TN_TRY(tn__ort_describe(instance->session, description, error));
  return plan_ports(instance, description->signatures, error);
}

static tn_status create(const tn_build *build, void **made, tn_error *error) {
  return make(build, NULL, made, error);
}

static tn_status run(void *opaque, tn_call *call, tn_error *error) {
  tn__ort_threads_let_in(&((tn_ort_instance *)opaque)->threads);
  return tn__onnx_run(opaque, call, error);
}

static void destroy(void *opaque) {
  tn_ort_instance *instance = opaque;
  tn__ort_free_workspaces(instance);
  tn__ort_unload(instance);
  tn__borrower_end(&instance->borrower);
  tn__region_destroy(&instance->scratch);
  tn__region_destroy(&instance->weights);
  tn__arena_free(&instance->arena);
  tn__free(instance);
}

/* Loads the model for its description and traits alone. */
static tn_status try_out(tn_build build, const char *save_in, tn_description *description,
                         tn_ort_traits *traits, tn_error *error) {
  void *made = NULL;
  build.description = description;
  tn_status status = make(&build, save_in, &made, error);
  if (made) {
    *traits = ((tn_ort_instance *)made)->traits;
    destroy(made);
  }
  return status;
}

static tn_status check_prepared(tn_build build, const char *folder, const tn_description *plain,
                                tn_error *error) {
  tn_description prepared = {0};
  tn_ort_traits traits;
  tn_error why;
  build.prepared = folder;
  tn_status status = try_out(build, NULL, &prepared, &traits, &why);
  if (status == TN_BAD_MODEL || status == TN_UNSUPPORTED) {
    status =
        tn__fail(error, TN_UNSUPPORTED, "ONNX Runtime cannot load what it saves of this model.");
  } else if (status != TN_OK) {
    status = tn__fail(error, status, "%s", why.message);
  } else if (!tn__ort_same_description(plain, &prepared)) {
    status =
        tn__fail(error, TN_UNSUPPORTED,
                 "What ONNX Runtime saves of this model has other inputs, outputs or metadata.");
  }
  tn__arena_free(&prepared.arena);
  return status;
}

static tn_status prepare(const tn_build *build, const char *folder, tn_error *error) {
  tn_description plain = {0};
  tn_ort_traits traits = {0};
  tn_status status = try_out(*build, folder, &plain, &traits, error);
  if (status == TN_OK) {
    status = tn__ort_prepared_finish(folder, traits, error);
  }
  if (status == TN_OK) {
    status = check_prepared(*build, folder, &plain, error);
  }
  tn__arena_free(&plain.arena);
  return status;
}

static bool survived_fork(tn_ort_instance *instance) {
  return instance->plain && tn__ort_threads_forget(&instance->threads);
}

static bool adopt(void *opaque) {
  tn_ort_instance *instance = opaque;
  return survived_fork(instance) && tn__ort_threads_restart(&instance->threads);
}

static bool lacks_threads(void *opaque) {
  const tn_ort_threads *threads = &((tn_ort_instance *)opaque)->threads;
  return threads->taken && threads->let_in;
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
    .libraries =
        (const char *const[]){TN_LIBRARY_OF("onnxruntime", "1*"), TN_LIBRARY("onnxruntime"), NULL},
    .packages = (const char *const[]){"onnxruntime/capi",
                                      "onnxruntime-node/bin/napi-v*/" TN_NODE_PLATFORM "/*", NULL},
    .system_libraries =
        (const char *const[]){TN_LIBRARY_OF("onnxruntime", "1"), TN_LIBRARY("onnxruntime"), NULL},
    .before_open = tn__onnx_silence_telemetry,
    .start = tn__onnx_start,
    .stop = tn__onnx_stop,
    .before_fork = tn__ort_threads_before_fork,
    .after_fork = tn__onnx_after_fork,
    .why_unprepared = tn__onnx_why_unprepared,
    .prepare = prepare,
    .create = create,
    .run = run,
    .destroy = destroy,
    .adopt = adopt,
    .lacks_threads = lacks_threads,
    .destroy_inherited = destroy_inherited,
    .trim = trim,
    .end_profiling = end_profiling,
};

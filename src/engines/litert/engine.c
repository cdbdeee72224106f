/* LiteRT, through its compiled models. It shares the classic engine's reading of the file, and
 * looks at the interpreter inside as a delegate does, since its own calls say too little. */
#include <string.h>

#include "engines/litert/instance.h"
#include "engines/tflite_shared/inherited.h"
#include "engines/tflite_shared/prepared/entry.h"
#include "engines/tflite_shared/tensors.h"

static bool is_all_delegated(tfl_context *context) {
  tfl_ints *plan = NULL;
  bool all = context->get_execution_plan(context, &plan) == TFL_OK;
  for (int i = 0; all && i < plan->size; i++) {
    tfl_node *node = NULL;
    tfl_registration *registration = NULL;
    all =
        context->get_node(context, plan->data[i], &node, &registration) == TFL_OK && node->delegate;
  }
  return all;
}

/* The inspector sees the subgraphs in no fixed order, so the ones that we run are asked for. */
static tfl_status watch(tfl_context *context, tfl_delegate *watcher) {
  tn_litert *t = watcher->data;
  for (size_t i = 0; i < t->base.file.entry_count; i++) {
    int subgraph = (int)t->base.file.entries[i].subgraph;
    tn_graph *graph = &t->graphs[subgraph];
    if (!graph->context &&
        context->acquire_subgraph(context, subgraph, &graph->context) == TFL_OK) {
      graph->all_xnnpack = is_all_delegated(graph->context);
      context->release_subgraph(context, subgraph);
    }
  }
  return t->base.inspector.delegate.prepare(context, &t->base.inspector.delegate);
}

static void drop(void *instance) {
  tn_litert *t = instance;
  t->base.built = false;
  tn__scratch_forget(&t->base.scratch);
  for (size_t i = 0; t->graphs && i < t->base.file.entry_count; i++) {
    tn_graph *graph = &t->graphs[t->base.file.entries[i].subgraph];
    *graph =
        (tn_graph){.inputs = graph->inputs, .outputs = graph->outputs, .buffers = graph->buffers};
  }
  tn__litert_discard(&t->made);
}

/* Leaves no compiled model if LiteRT refuses. */
static tn_status compile(tn_litert *t, bool xnnpack, tn_error *error) {
  drop(t);
  tn__inspector_reset(&t->base.inspector);
  t->base.lost_delegate = t->xnnpack && !xnnpack;
  tn_compile_options options = {t->base.threads, xnnpack ? &t->base : NULL, &t->watcher};
  TN_TRY(tn__tflite_end_build(
      &t->base, tn__litert_compile(t->base.file.bytes, options, &t->made, error), error));
  t->base.built = t->made.compiled != NULL;
  if (t->base.built) {
    tn__lrt.LiteRtSetCompiledModelCancellationFunction(t->made.compiled, t,
                                                       tn__litert_before_operator);
  }
  return TN_OK;
}

/* LiteRT refuses a dimension of 0 and a rank of 0, so it is given a stand-in, which is then put
 * right. Nothing reads the shape before the next allocation. */
static tn_status resize(tn_litert *t, const tn_tflite_entry *entry, size_t index,
                        const tn_datum *value, tn_error *error) {
  const tn_tflite_port *port = &entry->inputs[index];
  tfl_context *context = t->graphs[entry->subgraph].context;
  int dims[TN_MAX_RANK];
  TN_TRY(tn__tflite_dims(&context->tensors[port->tensor], value, port->name, dims, error));
  bool stand_in = value->rank == 0 || value->count == 0;
  const tfl_ints *old = context->tensors[port->tensor].dims;
  size_t rank = value->rank ? value->rank : 1;
  for (size_t i = 0; stand_in && i < rank; i++) {
    dims[i] = i == 0 && old->size > 0 && old->data[0] == 1 ? 2 : 1;
  }
  if (tn__fault() || tn__lrt.LiteRtCompiledModelResizeInputTensorNonStrict(
                         t->made.compiled, entry->index, index, dims, rank) != LRT_OK) {
    return tn__litert_failure(t, "resize an input", error);
  }
  tfl_tensor *tensor = &context->tensors[port->tensor];
  if (stand_in) {
    tensor->dims->size = (int)value->rank;
    for (uint32_t i = 0; i < value->rank; i++) {
      tensor->dims->data[i] = (int)value->shape[i];
    }
    tensor->bytes = value->dtype == TN_STRING ? tensor->bytes : value->bytes;
  }
  return TN_OK;
}

static tn_status allocate(tn_litert *t, const tn_tflite_entry *entry, tn_error *error) {
  /* An output of too high a rank is written past the end of its layout. */
  lrt_layout *layouts = tn__alloc(entry->slot_count + 4, sizeof *layouts);
  if (!layouts) {
    return tn__no_memory(error);
  }
  tn_graph *graph = &t->graphs[entry->subgraph];
  tn__litert_claim(graph, entry);
  /* It allocates a graph with no outputs too, and then complains that there are none. */
  lrt_status done = entry->slot_count > 0 ? LRT_OK : LRT_INVALID_ARGUMENT;
  tn__tflite_begin_filling(&t->base);
  graph->allocated =
      !tn__fault() && tn__lrt.LiteRtGetCompiledModelOutputTensorLayouts(
                          t->made.compiled, entry->index, entry->slot_count, layouts, true) == done;
  tn__heap_end_filling();
  tn__free(layouts);
  return graph->allocated ? TN_OK : tn__litert_failure(t, "prepare the model", error);
}

static bool has_shape(const tn_graph *graph, const tn_tflite_port *port, const tn_datum *value) {
  return tn__tflite_same_shape(&graph->context->tensors[port->tensor], value);
}

static tn_status reshape(void *instance, const tn_call *call, tn_error *error) {
  tn_litert *t = instance;
  const tn_tflite_entry *entry = &t->base.file.entries[call->signature];
  tn_graph *graph = &t->graphs[entry->subgraph];
  for (size_t i = 0; i < entry->input_count; i++) {
    if (!has_shape(graph, &entry->inputs[i], call->inputs[i].value)) {
      graph->allocated = false;
      TN_TRY(resize(t, entry, i, call->inputs[i].value, error));
    }
  }
  return allocate(t, entry, error);
}

static tn_status try_build(tn_litert *t, const tn_call *call, bool xnnpack, tn_error *error) {
  TN_TRY(compile(t, xnnpack, error));
  return t->made.compiled ? reshape(t, call, error) : tn__litert_refusal(&t->base.file, error);
}

static bool has_shapes(const tn_litert *t, const tn_call *call) {
  const tn_tflite_entry *entry = &t->base.file.entries[call->signature];
  bool same = true;
  for (size_t i = 0; same && entry->resizable && i < entry->input_count; i++) {
    same = has_shape(&t->graphs[entry->subgraph], &entry->inputs[i], call->inputs[i].value);
  }
  return same;
}

/* Where the built-in kernels have every operator. */
static tn_status try_shapes(void *instance, const tn_call *call, tn_error *error) {
  tn_litert *t = instance;
  if (!t->xnnpack || (t->made.compiled && has_shapes(t, call))) {
    return TN_OK;
  }
  TN_TRY(compile(t, false, error));
  return t->made.compiled && !t->base.inspector.missing ? reshape(t, call, error) : TN_OK;
}

static tn_status build_for(void *instance, const tn_call *call, tn_error *error) {
  tn_litert *t = instance;
  tn_status status = try_build(t, call, t->xnnpack != NULL, error);
  if (status == TN_ENGINE_FAILED && t->xnnpack && !t->xnnpack->required) {
    status = try_build(t, call, false, error);
  }
  if (status != TN_OK) {
    drop(t);
  }
  return status;
}

static const tn_tflite_steps steps = {try_shapes, reshape, build_for, drop};

static tn_status run(void *instance, tn_call *call, tn_error *error) {
  tn_litert *t = instance;
  const tn_tflite_entry *entry = &t->base.file.entries[call->signature];
  tn_graph *graph = &t->graphs[entry->subgraph];
  if (call->setting_count > 0) {
    TN_TRY(tn__tflite_no_settings("litert", call->settings, call->setting_count, error));
  }
  if (!graph->allocated || t->base.discarded || !has_shapes(t, call)) {
    TN_TRY(tn__tflite_get_ready(&t->base, call, &graph->admitted, error));
  }
  return tn__litert_invoke(t, call, error);
}

static tn_status choose_delegates(tn_litert *t, const tn_load_options *options, tn_error *error) {
  t->xnnpack = options->delegate_count == 0 ? &tn__tflite_default_delegate : NULL;
  for (size_t i = 0; i < options->delegate_count; i++) {
    const tn_delegate *wanted = &options->delegates[i];
    if (strcmp(wanted->name, "xnnpack") == 0) {
      TN_TRY(tn__tflite_no_delegate_settings(wanted, error));
      t->xnnpack = wanted;
    } else if (strcmp(wanted->name, "cpu") != 0) {
      TN_TRY(tn__delegate_skipped(wanted, "tenure runs LiteRT on the CPU alone", error));
    }
  }
  return TN_OK;
}

static tn_status make_graphs(tn_litert *t, tn_error *error) {
  tn_arena *arena = &t->base.file.arena;
  t->graphs = tn__arena_alloc(arena, t->base.file.subgraph_count, sizeof *t->graphs);
  for (size_t i = 0; t->graphs && i < t->base.file.entry_count; i++) {
    const tn_tflite_entry *entry = &t->base.file.entries[i];
    if (!entry->found_by_name) {
      return tn__fail(error, TN_UNSUPPORTED,
                      "LiteRT needs a name of its own for each input and output, which this model "
                      "lacks. Use the tflite engine.");
    }
    tn_graph *graph = &t->graphs[entry->subgraph];
    size_t slots = entry->input_count + entry->slot_count;
    graph->inputs = tn__arena_alloc(arena, entry->input_count, sizeof *graph->inputs);
    graph->outputs = tn__arena_alloc(arena, entry->slot_count, sizeof *graph->outputs);
    graph->buffers = tn__arena_alloc(arena, slots, sizeof(lrt_buffer *));
    for (size_t slot = entry->input_count; graph->buffers && slot < slots; slot++) {
      graph->buffers[slot] = t->empty;
    }
  }
  return arena->failed ? tn__no_memory(error) : TN_OK;
}

/* Compiles, and prepares the signatures whose shapes are all known. */
static tn_status try_load(tn_litert *t, bool xnnpack, tn_error *error) {
  TN_TRY(compile(t, xnnpack, error));
  if (!t->made.compiled) {
    return tn__litert_refusal(&t->base.file, error);
  }
  if (t->base.inspector.missing) {
    return tn__operator_missing(tn__litert_title, t->base.inspector.missing, 0, error);
  }
  const tn_tflite_entry *first = &t->base.file.entries[0];
  if (!first->resizable) {
    TN_TRY(allocate(t, first, error));
    t->graphs[first->subgraph].allocated = false; /* so that the first run is admitted */
  }
  return TN_OK;
}

static tn_status load(tn_litert *t, tn_description *description, tn_error *error) {
  bool xnnpack = t->xnnpack && !t->base.file.against_xnnpack;
  t->base.wants_xnnpack = xnnpack;
  TN_TRY(tn__tflite_admit_load(&t->base, error));
  tn_status status = try_load(t, xnnpack, error);
  const char *why = xnnpack ? TN_TAKES_NO_OPERATOR : t->base.file.against_xnnpack;
  if (xnnpack && status != TN_OK && status != TN_NO_MEMORY) {
    why = "it failed to apply";
    status = try_load(t, false, error);
  }
  TN_TRY(status);
  tn__tflite_end_load(&t->base);
  const tn_tflite_entry *first = &t->base.file.entries[0];
  if (!first->resizable) {
    tn__tflite_describe_outputs(&t->base.file, 0, t->graphs[first->subgraph].context, description);
  }
  if (t->base.inspector.delegated > 0) {
    static const char *xnnpack_alone[] = {"xnnpack"};
    description->delegates = xnnpack_alone;
    description->delegate_count = 1;
    return TN_OK;
  }
  const tn_delegate *unused = t->xnnpack;
  t->xnnpack = NULL;
  t->base.wants_xnnpack = t->base.lost_delegate = false;
  return unused && unused != &tn__tflite_default_delegate ? tn__delegate_skipped(unused, why, error)
                                                          : TN_OK;
}

static tn_status create_from(const tn_build *build, tn_bytes model, void **instance,
                             tn_error *error) {
  tn_litert *t = tn__alloc(1, sizeof *t);
  if (!t) {
    return tn__no_memory(error);
  }
  *instance = t;
  t->watcher =
      (tfl_delegate){.data = t, .prepare = watch, .flags = TFL_DELEGATE_ALLOWS_DYNAMIC_TENSORS};
  TN_TRY(tn__tflite_open(&t->base, "litert", &steps, build, model, error));
  TN_TRY(choose_delegates(t, build->options, error));
  TN_TRY(tn__litert_empty_buffer(&t->empty, error));
  TN_TRY(make_graphs(t, error));
  return load(t, build->description, error);
}

static void destroy(void *instance) {
  tn_litert *t = instance;
  drop(t);
  if (t->empty) {
    tn__lrt.LiteRtDestroyTensorBuffer(t->empty);
  }
  tn__tflite_close(&t->base);
  tn__free(t);
}

static tn_status create(const tn_build *build, void **instance, tn_error *error) {
  return create_from(build, (tn_bytes){0}, instance, error);
}

static tn_status prepare(const tn_build *build, const char *folder, tn_error *error) {
  return tn__tflite_prepare((tn_tflite_maker){create_from, destroy}, build, folder, error);
}

static void forget_threads(tn_litert *t) {
  if (t->base.threads > 1) {
    tn__litert_forget_xnnpack_pool(&t->made, t->base.threads);
    if (t->made.compiled) {
      tn__tflite_forget_kernel_pools(&t->base.inspector);
    }
  }
}

static bool adopt(void *instance) {
  tn_litert *t = instance;
  forget_threads(t);
  return tn__tflite_adopt(&t->base, t->base.threads == 1);
}

static void destroy_inherited(void *instance) {
  forget_threads(instance);
  destroy(instance);
}

static const char *const libraries[] = {TN_LIBRARY("LiteRt"), NULL};

const tn_engine tn__engine_litert = {
    .name = "litert",
    .title = "LiteRT",
    .formats = TN_FORMAT_TFLITE,
    .variable = "TENURE_LITERT",
    .libraries = libraries,
#if defined(_WIN32) || defined(__APPLE__)
    .how_to_get = "tenure knows only its builds for Linux. Use the engine \"tflite\".",
#endif
    .packages = (const char *const[]){"ai_edge_litert", NULL},
    .system_libraries = libraries,
    .own_symbol = "LiteRtCreateEnvironment",
    .trim_rebuilds = true,
    .start = tn__litert_start,
    .stop = tn__litert_stop,
    .why_unprepared = tn__tflite_why_unprepared,
    .prepare = prepare,
    .create = create,
    .run = run,
    .destroy = destroy,
    .adopt = adopt,
    .destroy_inherited = destroy_inherited,
    .trim = tn__tflite_trim,
};

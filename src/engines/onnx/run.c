#include "engines/onnx/instance.h"
#include "engines/onnx/values.h"

/* The engine's wrapper around memory of ours. It serves again for as long as the same address
 * comes with the same type and shape, and is never looked through otherwise. */
typedef struct {
  OrtValue *value;
  const void *data; /* NULL if `value` is for this run only */
  tn_dtype dtype;
  uint32_t rank;
  int64_t shape[8];
  uint64_t
      shown_in; /* for an output: the workspace's `era` when it last came in the stated shape */
} binding;

/* What one run at a time needs, kept for the next. */
typedef struct tn_ort_workspace {
  struct tn_ort_workspace *next;
  atomic_bool busy;
  OrtRunOptions *options;
  tn_stop overdraft;
  binding *bindings; /* the inputs, then the outputs */
  /* The arguments of Run: the inputs that were given, then the outputs that were asked for. */
  const char **names;
  OrtValue **values;
  size_t fed;
  bool weighted; /* the last run replaced a weight */
  uint64_t era;  /* from 1; goes up whenever the inputs' shapes may differ from the last run's */
} tn_ort_workspace;

static void unbind(binding *bound) {
  if (bound->value) {
    tn__ort.ReleaseValue(bound->value);
  }
  bound->value = NULL;
  bound->data = NULL;
}

static inline bool has_same_form(const binding *bound, const tn_datum *value) {
  bool same = bound->data && bound->dtype == value->dtype && bound->rank == value->rank;
  for (uint32_t i = 0; same && i < value->rank; i++) {
    same = bound->shape[i] == value->shape[i];
  }
  return same;
}

static inline bool is_bound(const binding *bound, const tn_datum *value) {
  return bound->data == value->data && has_same_form(bound, value);
}

static tn_status rebind(binding *bound, const tn_datum *value, tn_dtype item_dtype, bool *copied,
                        tn_error *error) {
  unbind(bound);
  TN_TRY(tn__ort_value_of(value, item_dtype, &bound->value, copied, error));
  if (tn__ort_can_borrow(value) && value->rank <= TN_COUNT(bound->shape)) {
    bound->data = value->data;
    bound->dtype = value->dtype;
    bound->rank = value->rank;
    for (uint32_t i = 0; i < value->rank; i++) {
      bound->shape[i] = value->shape[i];
    }
  }
  return TN_OK;
}

/* ---- Workspaces ------------------------------------------------------------------------------ */

static tn_status take_workspace(tn_ort_instance *instance, tn_ort_workspace **taken,
                                tn_error *error) {
  for (tn_ort_workspace *workspace = instance->workspaces; workspace; workspace = workspace->next) {
    if (!atomic_load_explicit(&workspace->busy, memory_order_relaxed) &&
        !atomic_exchange_explicit(&workspace->busy, true, memory_order_acquire)) {
      *taken = workspace;
      return TN_OK;
    }
  }
  size_t ports = instance->input_count + instance->output_count;
  tn_ort_workspace *workspace =
      tn__alloc(1, sizeof *workspace + ports * (sizeof(binding) + 2 * sizeof(void *)));
  if (!workspace) {
    return tn__no_memory(error);
  }
  tn_status status = ORT_CHECK(error, CreateRunOptions, &workspace->options);
  if (status != TN_OK) {
    tn__free(workspace);
    return status;
  }
  workspace->busy = true;
  workspace->era = 1;
  workspace->bindings = (binding *)(workspace + 1);
  workspace->names = (const char **)(workspace->bindings + ports);
  workspace->values = (OrtValue **)(workspace->names + ports);
  workspace->next = instance->workspaces;
  while (!atomic_compare_exchange_weak(&instance->workspaces, &workspace->next, workspace)) {
  }
  *taken = workspace;
  return TN_OK;
}

void tn__ort_free_workspaces(tn_ort_instance *instance) {
  for (tn_ort_workspace *next, *workspace = atomic_exchange(&instance->workspaces, NULL); workspace;
       workspace = next) {
    next = workspace->next;
    for (size_t i = 0; i < instance->input_count + instance->output_count; i++) {
      unbind(&workspace->bindings[i]);
    }
    tn__ort.ReleaseRunOptions(workspace->options);
    tn__free(workspace);
  }
}

void tn__ort_overdrawn(void *instance) {
  for (tn_ort_workspace *workspace = ((tn_ort_instance *)instance)->workspaces; workspace;
       workspace = workspace->next) {
    tn__stop_request(&workspace->overdraft, TN_OVER_BUDGET);
  }
}

/* ---- One run --------------------------------------------------------------------------------- */

static tn_status bind_inputs(const tn_ort_instance *instance, tn_ort_workspace *workspace,
                             tn_call *call, tn_error *error) {
  workspace->fed = 0;
  for (size_t i = 0; i < call->input_count; i++) {
    tn_feed *feed = &call->inputs[i];
    binding *bound = &workspace->bindings[i];
    if (!feed->value) {
      workspace->era += bound->value != NULL;
      unbind(bound);
      continue;
    }
    const tn_ort_port *port = &instance->inputs[i];
    bool same_form = has_same_form(bound, feed->value);
    if (!same_form || bound->data != feed->value->data) {
      workspace->era += !same_form;
      TN_TRY(rebind(bound, feed->value, port->dtype, &feed->copied, error));
    }
    workspace->names[workspace->fed] = port->name;
    workspace->values[workspace->fed++] = bound->value;
  }
  return TN_OK;
}

/* The engine refuses a tensor that goes against the stated shape, even where that is wrong. */
static bool can_fill(const tn_ort_port *port, const tn_datum *into) {
  return port->fillable && into->dtype == port->dtype && tn__ort_can_borrow(into) &&
         tn__shape_fits(port->rank, port->shape, into);
}

/* The caller's tensor, or a new one where the shape is sure, is written in place and becomes the
 * fetch's result now. The engine allocates the other outputs. */
static tn_status bind_outputs(const tn_ort_instance *instance, tn_ort_workspace *workspace,
                              tn_call *call, tn_error *error) {
  for (size_t i = 0; i < call->output_count; i++) {
    tn_fetch *fetch = &call->outputs[i];
    const tn_ort_port *port = &instance->outputs[fetch->index];
    binding *bound = &workspace->bindings[instance->input_count + fetch->index];
    workspace->names[workspace->fed + i] = port->name;
    workspace->values[workspace->fed + i] = NULL;
    bool as_before = fetch->into && is_bound(bound, fetch->into);
    if (fetch->into) {
      fetch->result =
          as_before || can_fill(port, fetch->into) ? tn__datum_retain(fetch->into) : NULL;
    } else if (bound->shown_in == workspace->era) {
      TN_TRY(tn__fetch_tensor(fetch, port->dtype, (uint32_t)port->rank, port->shape, error));
      call->needed += fetch->result->bytes;
    }
    if (!fetch->result) {
      continue;
    }
    if (!as_before && !is_bound(bound, fetch->result)) {
      TN_TRY(rebind(bound, fetch->result, TN_DTYPE_UNKNOWN, &fetch->copied, error));
    }
    workspace->values[workspace->fed + i] = bound->value;
  }
  return TN_OK;
}

static void terminate(void *options) { tn__ort.RunOptionsSetTerminate(options); }

static OrtStatus *invoke(const tn_ort_instance *instance, tn_ort_workspace *workspace,
                         const tn_call *call, OrtRunOptions *options) {
  tn__ort.RunOptionsUnsetTerminate(options);
  tn__stop_hook(call->stop, terminate, options);
  if (instance->has_pool) {
    workspace->overdraft.word = 0;
    tn__stop_hook(&workspace->overdraft, terminate, options);
  }
  OrtStatus *failure = ORT(Run, instance->session, options, workspace->names,
                           (const OrtValue *const *)workspace->values, workspace->fed,
                           workspace->names + workspace->fed, call->output_count,
                           workspace->values + workspace->fed);
  if (instance->has_pool) {
    tn__stop_unhook(&workspace->overdraft);
  }
  tn__stop_unhook(call->stop);
  return failure;
}

static tn_status take_outputs(tn_ort_instance *instance, tn_ort_workspace *workspace, tn_call *call,
                              tn_status status, tn_error *error) {
  tn_borrower *borrower = instance->choices.region ? &instance->borrower : NULL;
  for (size_t i = 0; i < call->output_count; i++) {
    tn_fetch *fetch = &call->outputs[i];
    if (fetch->result) {
      continue;
    }
    OrtValue *value = workspace->values[workspace->fed + i];
    const tn_ort_port *port = &instance->outputs[fetch->index];
    if (status == TN_OK && borrower && port->foreseen && !fetch->into) {
      status = tn__ort_keep(&value, &instance->scratch, borrower, fetch, error);
    } else if (status == TN_OK) {
      status = tn__ort_take(value, port->fillable ? borrower : NULL, fetch, error);
    }
    if (status == TN_OK && port->foreseen &&
        tn__tensor_is(fetch->result, port->dtype, (uint32_t)port->rank, port->shape)) {
      workspace->bindings[instance->input_count + fetch->index].shown_in = workspace->era;
    }
    tn__ort.ReleaseValue(value);
  }
  return status;
}

static tn_status run_in_workspace(tn_ort_instance *instance, tn_ort_workspace *workspace,
                                  tn_call *call, OrtRunOptions *options, tn_ort_scope *scope,
                                  tn_error *error) {
  /* A weight may hold a shape, so a run that replaces one is an era of its own. */
  bool weighted = call->input_count > instance->first_weight;
  workspace->era += weighted || workspace->weighted;
  workspace->weighted = weighted;
  TN_TRY(bind_inputs(instance, workspace, call, error));
  TN_TRY(bind_outputs(instance, workspace, call, error));
  /* An output that is yet to show its shape goes uncopied, like those after it. If it is too small
   * for the pool, it must not start in the region. A steady graph has few such blocks. */
  for (size_t i = 0; i < call->output_count; i++) {
    if (!call->outputs[i].result && instance->outputs[call->outputs[i].index].foreseen) {
      scope->small_on_heap = true;
    }
  }
  OrtStatus *failure = invoke(instance, workspace, call, options);

  tn_status status = TN_OK;
  if (scope->refusal != TN_OK) {
    status = scope->refusal;
    tn__ort.ReleaseStatus(failure);
  } else if (instance->has_pool && tn__stop_reason(&workspace->overdraft) != TN_OK) {
    status = tn__fail(error, TN_OVER_BUDGET,
                      "The run needs more memory than the model's cap or the process's budget "
                      "allows. Raise that, or use a smaller input.");
    tn__ort.ReleaseStatus(failure);
  } else if (failure) {
    status = tn__ort_run_failure(instance, call, failure, error);
  }
  return take_outputs(instance, workspace, call, status, error);
}

tn_status tn__onnx_run(void *opaque, tn_call *call, tn_error *error) {
  tn_ort_instance *instance = opaque;
  OrtRunOptions *own_options = NULL;
  tn_ort_workspace *workspace = NULL;
  tn_status status = call->setting_count ? tn__ort_run_settings(call, &own_options, error) : TN_OK;
  /* An ONNX model has no state, so with no output asked for there is nothing to do. */
  if (status == TN_OK && call->output_count) {
    status = take_workspace(instance, &workspace, error);
  }
  if (workspace) {
    tn_ort_scope scope = {.region = &instance->scratch,
                          .borrower = &instance->borrower,
                          .has_pool = instance->has_pool,
                          .error = error};
    tn_ort_scope *outer = tn__ort_enter(instance->choices.region ? &scope : NULL);
    status = run_in_workspace(instance, workspace, call,
                              own_options ? own_options : workspace->options, &scope, error);
    tn__ort_enter(outer);
    for (size_t i = 0; i < call->input_count; i++) {
      if (workspace->bindings[i].value && !workspace->bindings[i].data) {
        workspace->era++;
        unbind(&workspace->bindings[i]);
      }
    }
    atomic_store_explicit(&workspace->busy, false, memory_order_release);

    call->needed += (uint64_t)scope.most_borrowed;
    size_t spare = tn__borrower_rest(&instance->borrower);
    if (!instance->choices.arena || status == TN_OVER_BUDGET || status == TN_NO_MEMORY) {
      tn__borrower_trim(&instance->borrower);
      tn__region_trim(&instance->scratch);
    } else {
      tn__ledger_set_spare(instance->borrower.ledger,
                           spare + tn__region_take_excess(&instance->scratch));
    }
  }
  if (own_options) {
    tn__ort.ReleaseRunOptions(own_options);
  }
  return status;
}

#include "engines/tflite/interpreter.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "engines/tflite/crash_guard.h"
#include "engines/tflite_shared/inherited.h"
#include "engines/tflite_shared/tensors.h"

static void TN_PRINTF(2, 0) listen(void *context, const char *format, va_list arguments) {
  tn_tflite *t = context;
  char line[sizeof t->said];
  vsnprintf(line, sizeof line, format, arguments);
  line[strcspn(line, "\n")] = 0;
  tn__log(TN_LOG_VERBOSE, "%s: %s", tn__tfl.title, line);
  snprintf(t->said + t->said_length, sizeof t->said - t->said_length, "%s%.600s",
           t->said_length ? " " : "", line);
  t->said_length = strlen(t->said);
}

static const char *words(const tn_tflite *t) {
  return t->said_length ? t->said : "no reason given";
}

/* An operator that is newer than the library is reported only by its number. */
static tn_status name_missing_builtin(const tn_tflite *t, tn_error *error) {
  static const char by_number[] = "builtin_code out of range: ";
  static const char by_name[] = "op for builtin opcode '";
  static const char version_is[] = "' version '";
  const char *number = strstr(words(t), by_number);
  const char *name = strstr(words(t), by_name);
  const char *version = name ? strstr(name, version_is) : NULL;
  if (number) {
    long code = strtol(number + strlen(by_number), NULL, 10);
    return tn__operator_missing(tn__tfl.title, tn__tflite_builtin_name((int32_t)code).text, 1,
                                error);
  }
  if (version) {
    tn_operator_name op;
    name += strlen(by_name);
    snprintf(op.text, sizeof op.text, "%.*s", (int)(version - name), name);
    long needed = strtol(version + strlen(version_is), NULL, 10);
    return tn__operator_missing(tn__tfl.title, op.text, needed > 1 ? (int)needed : 1, error);
  }
  return TN_OK;
}

tn_status tn__tflite_failure(tn_tflite *t, tn_status status, const char *doing, tn_error *error) {
  TN_TRY(name_missing_builtin(t, error));
  return tn__fail(error, status, "%s could not %s: %s", tn__tfl.title, doing, words(t));
}

static void drop(void *instance) {
  tn_tflite *t = instance;
  t->base.built = false;
  tn__scratch_forget(&t->base.scratch);
  tn__variables_free(&t->saved);
  for (size_t i = 0; t->entries && i < t->base.file.entry_count; i++) {
    if (t->entries[i].runner) {
      tn__tfl.TfLiteSignatureRunnerDelete(t->entries[i].runner);
    }
    t->entries[i] = (tn_entry_state){0};
  }
  if (t->interpreter) {
    tn__tfl.TfLiteInterpreterDelete(t->interpreter);
    t->interpreter = NULL;
  }
  for (size_t i = t->slot_count; i-- > 0;) {
    tn__tflite_delegate_delete(&t->slots[i].made);
  }
}

static bool apply(tn_tflite *t, tfl_delegate *delegate) {
  t->said_length = 0;
  return !tn__fault() &&
         tn__tfl.TfLiteInterpreterModifyGraphWithDelegate(t->interpreter, delegate) == TFL_OK;
}

static tn_status create_interpreter(tn_tflite *t, tn_error *error) {
  tfl_options *options = tn__fault() ? NULL : tn__tfl.TfLiteInterpreterOptionsCreate();
  if (!options) {
    return tn__no_memory(error);
  }
  tn__tfl.TfLiteInterpreterOptionsSetNumThreads(options, (int32_t)t->base.threads);
  tn__tfl.TfLiteInterpreterOptionsSetErrorReporter(options, listen, t);
  tn__tfl.TfLiteInterpreterOptionsEnableCancellation(options, true);
  t->said_length = 0;
  t->interpreter = tn__fault() ? NULL : tn__tfl.TfLiteInterpreterCreate(t->model, options);
  tn__tfl.TfLiteInterpreterOptionsDelete(options);
  if (t->interpreter && apply(t, &tn__tflite_crash_guard)) {
    return TN_OK;
  }
  return t->said_length ? tn__tflite_failure(t, TN_UNSUPPORTED, "load the model", error)
                        : tn__no_memory(error);
}

static tn_status resize_inputs(tn_tflite *t, const tn_call *call, tn_error *error) {
  const tn_tflite_entry *entry = &t->base.file.entries[call->signature];
  tfl_runner *runner = t->entries[call->signature].runner;
  for (size_t i = 0; i < entry->input_count; i++) {
    const tn_datum *value = call->inputs[i].value;
    const char *name = entry->inputs[i].name;
    const tfl_tensor *tensor = tn__tflite_input(t, call->signature, i);
    if (!tensor) {
      return tn__tflite_failure(t, TN_ENGINE_FAILED, "find an input", error);
    }
    if (tn__tflite_same_shape(tensor, value)) {
      continue;
    }
    if (t->base.built && t->base.file.breaks_at_resize) {
      return tn__fail(error, TN_STATEFUL,
                      "%s cannot resize a model that computes in float16 and keep its state. Reset "
                      "the model first.",
                      tn__tfl.title);
    }
    int dims[TN_MAX_RANK];
    int32_t rank = (int32_t)value->rank;
    TN_TRY(tn__tflite_dims(tensor, value, name, dims, error));
    for (size_t other = 0; other < t->base.file.entry_count; other++) {
      t->entries[other].allocated &= t->base.file.entries[other].subgraph != entry->subgraph;
    }
    t->said_length = 0;
    if (tn__fault() ||
        (runner ? tn__tfl.TfLiteSignatureRunnerResizeInputTensor(runner, name, dims, rank)
                : tn__tfl.TfLiteInterpreterResizeInputTensor(t->interpreter, (int32_t)i, dims,
                                                             rank)) != TFL_OK) {
      return tn__tflite_failure(t, TN_ENGINE_FAILED, "resize an input", error);
    }
  }
  return TN_OK;
}

static bool allocate(tn_tflite *t, tfl_runner *runner) {
  t->said_length = 0;
  return !tn__fault() &&
         (runner ? tn__tfl.TfLiteSignatureRunnerAllocateTensors(runner)
                 : tn__tfl.TfLiteInterpreterAllocateTensors(t->interpreter)) == TFL_OK;
}

static tn_status reshape(void *instance, const tn_call *call, tn_error *error) {
  tn_tflite *t = instance;
  const tn_tflite_entry *entry = &t->base.file.entries[call->signature];
  tn_entry_state *state = &t->entries[call->signature];
  if (entry->subgraph != 0 && !state->runner) {
    t->said_length = 0;
    state->runner = tn__fault()
                        ? NULL
                        : tn__tfl.TfLiteInterpreterGetSignatureRunner(t->interpreter, entry->key);
    if (!state->runner) {
      return tn__tflite_failure(t, TN_ENGINE_FAILED, "open the signature", error);
    }
  }
  if (t->base.state_written && !t->saved) {
    TN_TRY(tn__variables_save(&t->base.inspector, &t->saved, error));
  }
  for (size_t i = 0; t->saved && i < t->base.file.entry_count; i++) {
    t->entries[i].allocated = false; /* no signature may run until the state is back */
  }
  TN_TRY(resize_inputs(t, call, error));
  state->allocated = false;
  if (!allocate(t, state->runner)) {
    return tn__tflite_failure(t, TN_ENGINE_FAILED, "prepare the model for these inputs", error);
  }
  TN_TRY(tn__variables_restore(t->saved, error));
  tn__variables_free(&t->saved);
  state->allocated = true;
  return TN_OK;
}

static bool inspect_graph(tn_tflite *t) {
  tn__inspector_reset(&t->base.inspector);
  return apply(t, &t->base.inspector.delegate);
}

/* On a second interpreter. */
static tn_status try_shapes(void *instance, const tn_call *call, tn_error *error) {
  const tn_tflite *t = instance;
  tn_tflite plain = {.base = {.file = t->base.file, .threads = 1}, .model = t->model};
  plain.entries = tn__alloc(t->base.file.entry_count, sizeof *plain.entries);
  tn__inspector_init_counting(&plain.base.inspector);
  tn_status status = plain.entries ? create_interpreter(&plain, error) : tn__no_memory(error);
  /* With an operator that only a delegate has, it would refuse every shape. */
  if (status == TN_OK && inspect_graph(&plain) && !plain.base.inspector.missing) {
    status = reshape(&plain, call, error);
  }
  drop(&plain);
  tn__free(plain.entries);
  return status;
}

static bool has_free_dimension(const tn_tflite_file *file) {
  for (size_t i = 0; i < file->entry_count; i++) {
    if (file->entries[i].subgraph == 0 && file->entries[i].resizable) {
      return true;
    }
  }
  return false;
}

static bool is_xnnpack(const tn_delegate_slot *slot) {
  return strcmp(slot->wanted->name, "xnnpack") == 0;
}

static tn_status make_delegate(const tn_tflite *t, tn_delegate_slot *slot, tn_error *error) {
  if (t->base.file.against_xnnpack && is_xnnpack(slot)) {
    snprintf(slot->why, sizeof slot->why, "%s", t->base.file.against_xnnpack);
    return TN_OK;
  }
  return tn__tflite_delegate_make(slot->wanted, t->base.threads, &slot->made, slot->why,
                                  sizeof slot->why, error);
}

static tn_status allocate_at_load(tn_tflite *t, const tn_delegate_slot *suspect, tn_error *error) {
  if (allocate(t, NULL)) {
    return TN_OK;
  }
  /* A free dimension is written as 1, which the model itself may not accept. */
  t->awaits_shapes = !suspect && t->said_length && has_free_dimension(&t->base.file);
  return t->said_length ? tn__tflite_failure(t, TN_UNSUPPORTED, "prepare the model", error)
                        : tn__no_memory(error);
}

/* One try, with the delegates not yet left out. After a failure, `*suspect` is the delegate that
 * may be to blame, if there is one. */
static tn_status try_build(tn_tflite *t, const tn_call *call, tn_delegate_slot **suspect,
                           tn_error *error) {
  TN_TRY(create_interpreter(t, error));
  if (call && t->base.file.entries[call->signature].subgraph == 0) {
    TN_TRY(resize_inputs(t, call, error)); /* first, so that delegates do their work only once */
  }
  tn_status refused = call ? TN_ENGINE_FAILED : TN_UNSUPPORTED;
  size_t delegated = 0;
  for (size_t i = 0; i < t->slot_count; i++) {
    tn_delegate_slot *slot = &t->slots[i];
    slot->in_use = false;
    if (!slot->left_out) {
      TN_TRY(make_delegate(t, slot, error));
      slot->absent = !slot->made.handle;
    }
    if (!slot->made.handle) {
      slot->left_out = true;
      continue;
    }
    *suspect = slot;
    tfl_delegate *handle = slot->made.handle;
    if (!apply(t, is_xnnpack(slot) ? tn__tflite_wrap_xnnpack(&t->base, handle) : handle) ||
        !inspect_graph(t)) {
      return refused;
    }
    slot->applied = true;
    slot->in_use = slot->took_operators = t->base.inspector.delegated > delegated;
    delegated = t->base.inspector.delegated;
    snprintf(slot->why, sizeof slot->why, TN_TAKES_NO_OPERATOR);
  }
  if (!*suspect && !inspect_graph(t)) {
    return t->said_length ? tn__tflite_failure(t, refused, "read the graph", error)
                          : tn__no_memory(error);
  }
  if (t->base.inspector.missing) {
    *suspect = NULL;
    return tn__operator_missing(tn__tfl.title, t->base.inspector.missing, 0, error);
  }
  /* Some builds apply XNNPACK by themselves, at the first allocation. All that shows of it is that
   * the context's calls for delegates are set anew. */
  tfl_context *first = t->base.inspector.context_count > 0 ? t->base.inspector.contexts[0] : NULL;
  if (first) {
    first->get_node = t->base.inspector.get_node;
  }
  tn_status status = call ? reshape(t, call, error) : allocate_at_load(t, *suspect, error);
  t->has_library_delegate = !first || first->get_node != t->base.inspector.get_node;
  return status;
}

/* A delegate's absence is told once, at load, unless it is required. */
static tn_status report_delegates(tn_tflite *t, bool loading, tn_error *error) {
  t->base.lost_delegate = false;
  for (size_t i = 0; i < t->slot_count; i++) {
    tn_delegate_slot *slot = &t->slots[i];
    bool awaiting = loading && t->awaits_shapes;
    if (awaiting && slot->applied) { /* it was the shapes that failed */
      slot->in_use = slot->took_operators;
      snprintf(slot->why, sizeof slot->why, TN_TAKES_NO_OPERATOR);
    }
    bool untried = awaiting && !slot->absent && !slot->applied;
    if (slot->in_use || slot->given_up || untried) {
      continue;
    }
    if ((loading && slot->wanted != &tn__tflite_default_delegate) || slot->wanted->required) {
      TN_TRY(tn__delegate_skipped(slot->wanted, slot->why, error));
    }
    slot->given_up = loading;
    t->base.lost_delegate |= !loading && slot->left_out;
  }
  return TN_OK;
}

static tn_status build(void *instance, const tn_call *call, tn_error *error) {
  tn_tflite *t = instance;
  for (size_t i = 0; i < t->slot_count; i++) {
    t->slots[i].left_out = t->slots[i].given_up;
  }
  for (;;) {
    tn_delegate_slot *suspect = NULL;
    tn_error tried = {0};
    tn_status status = try_build(t, call, &suspect, &tried);
    suspect = t->base.weights.refused ? NULL : suspect;
    status = tn__tflite_end_build(&t->base, status, &tried);
    if (status == TN_OK) {
      t->base.built = true;
      status = report_delegates(t, !call, error);
      if (status != TN_OK) {
        drop(t);
      }
      return status;
    }
    drop(t);
    if (!suspect) {
      return !call && t->awaits_shapes ? report_delegates(t, true, error)
                                       : tn__fail(error, status, "%s", tried.message);
    }
    suspect->left_out = true;
    snprintf(suspect->why, sizeof suspect->why, "it failed to apply (%.170s)", words(t));
  }
}

const tn_tflite_steps tn__tflite_steps = {try_shapes, reshape, build, drop};

/* What may have a pool that is out of reach is never deleted. */
void tn__tflite_forget_threads(tn_tflite *t) {
  if (!t->interpreter) {
    return;
  }
  bool deletable = t->base.threads == 1 || !t->has_library_delegate;
  for (size_t i = 0; i < t->slot_count; i++) {
    deletable &= !t->slots[i].made.handle || is_xnnpack(&t->slots[i]);
  }
  if (!deletable) {
    t->interpreter = NULL;
  } else if (t->base.threads > 1) {
    tn__tflite_forget_kernel_pools(&t->base.inspector);
  }
  for (size_t i = 0; i < t->slot_count; i++) {
    tn_made_delegate *made = &t->slots[i].made;
    if (made->handle &&
        !(deletable && (t->base.threads == 1 || tn__tflite_forget_xnnpack_pool(made->handle)))) {
      made->handle = NULL;
    }
  }
}

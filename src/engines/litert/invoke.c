/* One run. LiteRT wants a buffer for every output beforehand, but an output's size may be known
 * only afterwards, and nothing tells which: a kernel may put off the shapes that follow it. So its
 * buffers are not used at all. We point the inputs at their data ourselves, and the outputs belong
 * to the interpreter, as on the classic engine. LiteRT leaves a constant output alone, so each
 * passes for one from the call until the first operator. */
#include <stdlib.h>
#include <string.h>

#include "engines/litert/instance.h"
#include "engines/tflite_shared/tensors.h"

static _Alignas(TN_ALIGNMENT) char nothing[TN_ALIGNMENT];

tn_status tn__litert_failure(tn_litert *t, const char *doing, tn_error *error) {
  char *said = NULL;
  tn__lrt.LiteRtCompiledModelGetErrorMessages(t->made.compiled, &said);
  tn__lrt.LiteRtCompiledModelClearErrors(t->made.compiled);
  for (char *end = said; end && (end = strchr(end, '\n')); end++) {
    *end = end[1] ? ' ' : '\0';
  }
  tn__error_set(error, TN_ENGINE_FAILED, "%s could not %s: %s", tn__litert_title, doing,
                said && *said ? said : "no reason given");
  free(said);
  return TN_ENGINE_FAILED;
}

tn_status tn__litert_empty_buffer(lrt_buffer **buffer, tn_error *error) {
  lrt_tensor_type type = {.element_type = TFL_TYPE_UINT8, .layout.rank = 1};
  return !tn__fault() && tn__lrt.LiteRtCreateTensorBufferFromHostMemory(&type, nothing, 0, NULL,
                                                                        buffer) == LRT_OK
             ? TN_OK
             : tn__no_memory(error);
}

void tn__litert_claim(tn_graph *graph, const tn_tflite_entry *entry) {
  for (size_t i = 0; i < entry->slot_count; i++) {
    tfl_tensor *tensor = &graph->context->tensors[entry->slots[i].tensor];
    if (tensor->allocation_type == LRT_ALLOCATION_AWAITS_BUFFER) {
      tensor->allocation_type =
          tensor->type == TFL_TYPE_STRING ? TFL_ALLOCATION_DYNAMIC : TFL_ALLOCATION_ARENA;
    }
  }
  for (size_t i = 0; i < entry->input_count; i++) {
    tfl_tensor *tensor = &graph->context->tensors[entry->inputs[i].tensor];
    tensor->allocation_type = TFL_ALLOCATION_LENT;
    tensor->data = NULL;
  }
}

/* Aligned and padded, and valid until the run ends. */
static void *make_temporary(tn_input_room *input, size_t bytes) {
  size_t room = bytes + TN_ALIGNMENT + TN_PADDING;
  char *block = input->spare;
  if (room > sizeof input->spare) {
    block = input->temporary = tn__alloc_dirty(room);
  }
  return block ? block + (TN_ALIGNMENT - (uintptr_t)block % TN_ALIGNMENT) : NULL;
}

static bool is_aligned(const tn_datum *value) { return (uintptr_t)value->data % TN_ALIGNMENT == 0; }

/* XNNPACK reads a little past the end, which is harmless within the last page. */
static bool can_lend(const tn_datum *value) {
  size_t in_page = ((uintptr_t)value->data + value->bytes - 1) % 4096;
  return is_aligned(value) && (value->owner == TN_OWNER_TENURE || in_page < 4096 - TN_PADDING);
}

static tn_status feed(tn_graph *graph, const tn_tflite_port *port, tn_feed *input,
                      tn_error *error) {
  const tn_datum *value = input->value;
  tfl_tensor *tensor = &graph->context->tensors[port->tensor];
  bool strings = value->dtype == TN_STRING;
  size_t bytes = value->bytes;
  if (strings) {
    TN_TRY(tn__tflite_packed_size(value, port->name, &bytes, error));
    tensor->bytes = bytes;
  }
  input->copied = strings || bytes == 0 || !can_lend(value);
  tensor->data = input->copied ? make_temporary(&graph->inputs[port->slot], bytes) : value->data;
  if (!tensor->data) {
    return tn__no_memory(error);
  }
  if (strings) {
    tn__tflite_pack(value, tensor->data);
  } else if (input->copied && bytes > 0) {
    memcpy(tensor->data, value->data, bytes);
  }
  return TN_OK;
}

/* XNNPACK settles every shape when the graph is allocated, and finds its outputs anew in each run.
 * So where nothing else runs, it can write straight into the result. */
static tn_status lend_result(tn_graph *graph, const tn_tflite_port *port, tn_fetch *fetch,
                             tn_error *error) {
  tfl_tensor *tensor = &graph->context->tensors[port->tensor];
  if (tensor->allocation_type != TFL_ALLOCATION_ARENA || !tensor->data || tensor->bytes == 0) {
    return TN_OK;
  }
  TN_TRY(tn__tflite_make_result(tensor, port, fetch, error));
  if (fetch->result->bytes == tensor->bytes && can_lend(fetch->result)) {
    graph->outputs[port->slot].own_data = tensor->data;
    tensor->allocation_type = TFL_ALLOCATION_LENT;
    tensor->data = fetch->result->data;
  }
  return TN_OK;
}

static void hide_outputs(tn_litert *t, tn_graph *graph, const tn_tflite_entry *entry) {
  for (size_t i = 0; i < entry->slot_count; i++) {
    tfl_tensor *tensor = &graph->context->tensors[entry->slots[i].tensor];
    tn_output_note *note = &graph->outputs[i];
    *note = (tn_output_note){note->own_data, tensor->data, tensor->type, tensor->allocation_type};
    tensor->type = TFL_TYPE_UINT8;
    tensor->allocation_type = TFL_ALLOCATION_CONSTANT;
    tensor->data = nothing;
  }
  t->hiding = true;
}

/* Last first, since a tensor may be in two slots. */
static void show_outputs(tn_litert *t) {
  const tn_tflite_entry *entry = &t->base.file.entries[t->call->signature];
  const tn_graph *graph = &t->graphs[entry->subgraph];
  for (size_t i = entry->slot_count; i-- > 0;) {
    tfl_tensor *tensor = &graph->context->tensors[entry->slots[i].tensor];
    tensor->type = graph->outputs[i].type;
    tensor->allocation_type = graph->outputs[i].allocation_type;
    tensor->data = graph->outputs[i].data;
  }
  t->hiding = false;
}

bool tn__litert_before_operator(void *instance) {
  tn_litert *t = instance;
  if (t->hiding) {
    show_outputs(t);
  }
  return t->call && tn__stop_reason(t->call->stop) != TN_OK;
}

static tn_status run_graph(tn_litert *t, tn_graph *graph, const tn_tflite_entry *entry,
                           tn_call *call, tn_error *error) {
  for (size_t i = 0; i < entry->input_count; i++) {
    TN_TRY(feed(graph, &entry->inputs[i], &call->inputs[i], error));
  }
  for (size_t i = 0; graph->all_xnnpack && i < call->output_count; i++) {
    tn_fetch *fetch = &call->outputs[i];
    TN_TRY(lend_result(graph, &entry->outputs[fetch->index], fetch, error));
  }
  t->call = call;
  t->base.state_written = t->base.file.stateful;
  hide_outputs(t, graph, entry);
  bool ran = !tn__fault() && tn__lrt.LiteRtRunCompiledModel(
                                 t->made.compiled, entry->index, entry->input_count, graph->buffers,
                                 entry->slot_count, graph->buffers + entry->input_count) == LRT_OK;
  if (t->hiding) { /* no operator ran */
    show_outputs(t);
  }
  t->call = NULL;
  return ran ? TN_OK : tn__litert_failure(t, "run the model", error);
}

static tn_status collect(const tn_graph *graph, const tn_tflite_entry *entry, tn_call *call,
                         tn_error *error) {
  for (size_t i = 0; i < call->output_count; i++) {
    tn_fetch *fetch = &call->outputs[i];
    const tn_tflite_port *port = &entry->outputs[fetch->index];
    const tfl_tensor *tensor = &graph->context->tensors[port->tensor];
    if (!fetch->result || fetch->result->data != tensor->data) {
      TN_TRY(tn__tflite_fetch(tensor, port, fetch, error));
    }
  }
  return TN_OK;
}

static void end_loans(tn_graph *graph, const tn_tflite_entry *entry) {
  for (size_t i = 0; i < entry->input_count; i++) {
    if (graph->inputs[i].temporary) {
      tn__free(graph->inputs[i].temporary);
      graph->inputs[i].temporary = NULL;
    }
  }
  for (size_t i = 0; i < entry->slot_count; i++) {
    if (graph->outputs[i].own_data) {
      tfl_tensor *tensor = &graph->context->tensors[entry->slots[i].tensor];
      tensor->allocation_type = TFL_ALLOCATION_ARENA;
      tensor->data = graph->outputs[i].own_data;
      graph->outputs[i].own_data = NULL;
    }
  }
}

tn_status tn__litert_invoke(tn_litert *t, tn_call *call, tn_error *error) {
  const tn_tflite_entry *entry = &t->base.file.entries[call->signature];
  tn_graph *graph = &t->graphs[entry->subgraph];
  tn_status status = run_graph(t, graph, entry, call, error);
  if (status == TN_OK) {
    status = collect(graph, entry, call, error);
  }
  end_loans(graph, entry);
  tn__tflite_end_run(&t->base, call, status == TN_OK);
  return status;
}

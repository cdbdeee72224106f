/* One run. LiteRT wants a buffer for every output beforehand, which it makes the tensor's memory.
 * That saves a copy where the size is known, and cannot work where it is not: for strings, for
 * sizes that depend on the data, and for empty tensors. It leaves a constant output alone, so such
 * an output passes for a constant until the first operator runs, and is copied out afterwards. */
#include <stdlib.h>
#include <string.h>

#include "engines/litert/instance.h"
#include "engines/tflite/tensors.h"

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

static void unbind(tn_graph *graph, size_t slot) {
  if (graph->buffers[slot]) {
    tn__lrt.LiteRtDestroyTensorBuffer(graph->buffers[slot]);
    graph->buffers[slot] = NULL;
  }
  graph->bindings[slot].address = NULL;
}

void tn__litert_unbind(tn_graph *graph, const tn_tflite_entry *entry) {
  for (size_t slot = 0; graph->buffers && slot < entry->input_count + entry->slot_count; slot++) {
    unbind(graph, slot);
  }
}

/* With no tensor, an empty buffer. */
static tn_status bind(tn_graph *graph, size_t slot, const tfl_tensor *tensor, void *address,
                      size_t bytes, tn_error *error) {
  tn_binding *binding = &graph->bindings[slot];
  if (graph->buffers[slot] && binding->address == address && binding->bytes == bytes) {
    return TN_OK;
  }
  unbind(graph, slot);
  lrt_tensor_type type = {.element_type = TFL_TYPE_UINT8, .layout.rank = 1};
  if (tensor) {
    type.element_type = tensor->type;
    type.layout.rank = (unsigned)tensor->dims->size;
    memcpy(type.layout.dims, tensor->dims->data, type.layout.rank * sizeof(int));
  }
  if (tn__fault() || tn__lrt.LiteRtCreateTensorBufferFromHostMemory(
                         &type, address, bytes, NULL, &graph->buffers[slot]) != LRT_OK) {
    return tn__no_memory(error);
  }
  binding->address = address;
  binding->bytes = bytes;
  return TN_OK;
}

/* Aligned and padded, and valid until the run ends. */
static void *make_temporary(tn_binding *binding, size_t bytes) {
  size_t room = bytes + TN_ALIGNMENT + TN_PADDING;
  char *block = binding->spare;
  if (room > sizeof binding->spare) {
    block = binding->temporary = tn__alloc_dirty(room);
  }
  return block ? block + (TN_ALIGNMENT - (uintptr_t)block % TN_ALIGNMENT) : NULL;
}

static bool is_aligned(const tn_datum *value) { return (uintptr_t)value->data % TN_ALIGNMENT == 0; }

/* XNNPACK reads a little past the end, which is harmless within the last page. */
static bool can_lend(const tn_datum *value) {
  size_t in_page = ((uintptr_t)value->data + value->bytes - 1) % 4096;
  return is_aligned(value) && (value->owner == TN_OWNER_TENURE || in_page < 4096 - TN_PADDING);
}

static bool has_buffer_form(const tfl_tensor *tensor) {
  return tensor->dims->size <= LRT_MAX_RANK && tensor->bytes > 0;
}

static tn_status feed_strings(tn_graph *graph, const tn_tflite_port *port, const tn_datum *value,
                              tn_error *error) {
  if (value->count == 0 && value->rank > 1) {
    return tn__fail(error, TN_UNSUPPORTED, "%s cannot take strings of the shape %s for input '%s'.",
                    tn__litert_title, tn__shape_text((int32_t)value->rank, value->shape).text,
                    port->name);
  }
  size_t bytes = 0;
  TN_TRY(tn__tflite_packed_size(value, port->name, &bytes, error));
  void *packed = make_temporary(&graph->bindings[port->slot], bytes);
  if (!packed) {
    return tn__no_memory(error);
  }
  tn__tflite_pack(value, packed);
  return bind(graph, port->slot, &graph->context->tensors[port->tensor], packed, bytes, error);
}

static tn_status feed(tn_graph *graph, const tn_tflite_port *port, tn_feed *input,
                      tn_error *error) {
  const tn_datum *value = input->value;
  tfl_tensor *tensor = &graph->context->tensors[port->tensor];
  tn_binding *binding = &graph->bindings[port->slot];
  input->copied = value->dtype == TN_STRING || value->bytes == 0 || !can_lend(value);
  if (value->dtype == TN_STRING) {
    return feed_strings(graph, port, value, error);
  }
  if (value->bytes == 0) { /* no buffer can be empty, but an input may go without one */
    return TN_OK;
  }
  void *data = value->data;
  if (input->copied) {
    data = make_temporary(binding, value->bytes);
    if (!data) {
      return tn__no_memory(error);
    }
    memcpy(data, value->data, value->bytes);
  }
  if (!binding->address || tensor->allocation_type != TFL_ALLOCATION_LENT) {
    return bind(graph, port->slot, tensor, data, value->bytes, error);
  }
  /* LiteRT has accepted a loan of this size, and leaves an input with no buffer as it finds it.
   * Moving the loan ourselves saves making a buffer, and registering it. */
  unbind(graph, port->slot);
  binding->address = tensor->data = data;
  return TN_OK;
}

static tn_fetch *fetch_for(const tn_tflite_entry *entry, tn_call *call, size_t slot) {
  for (size_t i = 0; i < call->output_count; i++) {
    if (entry->outputs[call->outputs[i].index].slot == slot) {
      return &call->outputs[i];
    }
  }
  return NULL;
}

/* The first slot, among inputs and then outputs, that has the same tensor as this output. */
static size_t first_slot_of(const tn_tflite_entry *entry, size_t output) {
  uint32_t tensor = entry->slots[output].tensor;
  for (size_t i = 0; i < entry->input_count; i++) {
    if (entry->inputs[i].tensor == tensor) {
      return i;
    }
  }
  size_t first = 0;
  while (entry->slots[first].tensor != tensor) {
    first++;
  }
  return entry->input_count + first;
}

static tn_status lend_output(tn_graph *graph, size_t slot, const tfl_tensor *tensor,
                             const tn_tflite_entry *entry, tn_fetch *fetch, tn_error *error) {
  tn_binding *binding = &graph->bindings[slot];
  if (fetch) {
    TN_TRY(tn__tflite_make_result(tensor, &entry->outputs[fetch->index], fetch, error));
    binding->lent = fetch->result->bytes == tensor->bytes && can_lend(fetch->result);
  }
  void *data =
      fetch && binding->lent ? fetch->result->data : make_temporary(binding, tensor->bytes);
  return data ? bind(graph, slot, tensor, data, tensor->bytes, error) : tn__no_memory(error);
}

static tn_status offer_output(tn_graph *graph, const tn_tflite_entry *entry, tn_call *call,
                              size_t output, tn_error *error) {
  size_t slot = entry->input_count + output;
  size_t first = first_slot_of(entry, output);
  tfl_tensor *tensor = &graph->context->tensors[entry->slots[output].tensor];
  const tn_binding *twin = &graph->bindings[first];
  if (first != slot && twin->address && !twin->disguised) {
    /* The same memory again; but LiteRT copies strings, and so needs a place for them. */
    void *data = tensor->type == TFL_TYPE_STRING
                     ? make_temporary(&graph->bindings[slot], twin->bytes)
                     : (void *)twin->address;
    return data ? bind(graph, slot, tensor, data, twin->bytes, error) : tn__no_memory(error);
  }
  bool plain = tensor->allocation_type == TFL_ALLOCATION_ARENA ||
               tensor->allocation_type == TFL_ALLOCATION_LENT;
  if (first == slot && plain && !graph->dynamic && tensor->type != TFL_TYPE_STRING &&
      has_buffer_form(tensor)) {
    return lend_output(graph, slot, tensor, entry, fetch_for(entry, call, output), error);
  }
  if (tensor->data != nothing) {
    graph->bindings[slot].hidden = *tensor;
    graph->bindings[slot].disguised = true;
    tensor->type = TFL_TYPE_UINT8;
    tensor->allocation_type = TFL_ALLOCATION_CONSTANT;
    tensor->data = nothing;
  }
  return bind(graph, slot, NULL, nothing, 0, error);
}

static void undisguise(tn_graph *graph, const tn_tflite_entry *entry) {
  for (size_t output = 0; output < entry->slot_count; output++) {
    tn_binding *binding = &graph->bindings[entry->input_count + output];
    if (binding->disguised) {
      tfl_tensor *tensor = &graph->context->tensors[entry->slots[output].tensor];
      tensor->type = binding->hidden.type;
      tensor->allocation_type = binding->hidden.allocation_type;
      tensor->data = binding->hidden.data;
      binding->disguised = false;
    }
  }
}

bool tn__litert_before_operator(void *instance) {
  tn_litert *t = instance;
  if (!t->call) {
    return false;
  }
  if (!t->begun) {
    const tn_tflite_entry *entry = &t->file.entries[t->call->signature];
    undisguise(&t->graphs[entry->subgraph], entry);
    t->begun = true;
  }
  return tn__stop_reason(t->call->stop) != TN_OK;
}

static tn_status bind_and_run(tn_litert *t, tn_graph *graph, const tn_tflite_entry *entry,
                              tn_call *call, tn_error *error) {
  for (size_t i = 0; i < entry->input_count; i++) {
    TN_TRY(feed(graph, &entry->inputs[i], &call->inputs[i], error));
  }
  for (size_t i = 0; i < entry->slot_count; i++) {
    TN_TRY(offer_output(graph, entry, call, i, error));
  }
  t->call = call;
  t->begun = false;
  t->holds_state = t->file.stateful;
  bool ran = !tn__fault() && tn__lrt.LiteRtRunCompiledModel(
                                 t->made.compiled, entry->index, entry->input_count, graph->buffers,
                                 entry->slot_count, graph->buffers + entry->input_count) == LRT_OK;
  t->call = NULL;
  return ran ? TN_OK : tn__litert_failure(t, "run the model", error);
}

static tn_status collect(const tn_graph *graph, const tn_tflite_entry *entry, tn_call *call,
                         tn_error *error) {
  for (size_t i = 0; i < call->output_count; i++) {
    tn_fetch *fetch = &call->outputs[i];
    const tn_tflite_port *port = &entry->outputs[fetch->index];
    if (!fetch->result || !graph->bindings[entry->input_count + port->slot].lent) {
      TN_TRY(tn__tflite_fetch(&graph->context->tensors[port->tensor], port, fetch, error));
    }
  }
  return TN_OK;
}

tn_status tn__litert_invoke(tn_litert *t, tn_call *call, tn_error *error) {
  const tn_tflite_entry *entry = &t->file.entries[call->signature];
  tn_graph *graph = &t->graphs[entry->subgraph];
  tn_status status = bind_and_run(t, graph, entry, call, error);
  undisguise(graph, entry);
  if (status == TN_OK) {
    status = collect(graph, entry, call, error);
  }
  for (size_t slot = 0; slot < entry->input_count + entry->slot_count; slot++) {
    tn_binding *binding = &graph->bindings[slot];
    if (binding->temporary) {
      tn__free(binding->temporary);
      binding->temporary = NULL;
    }
    binding->lent = false;
  }
  return status;
}

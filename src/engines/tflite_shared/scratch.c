#include "engines/tflite_shared/scratch.h"

#include <string.h>

tn_status tn__scratch_init(tn_scratch *scratch, tn_tflite_file *file, const tn_inspector *inspector,
                           tn_error *error) {
  *scratch = (tn_scratch){
      .file = file,
      .inspector = inspector,
      .arenas = tn__arena_alloc(&file->arena, file->subgraph_count, sizeof *scratch->arenas)};
  return scratch->arenas ? TN_OK : tn__no_memory(error);
}

typedef void (*visitor)(void *context, const tfl_tensor *tensor, bool is_result);

static void visit_list(const tfl_context *graph, const tfl_ints *list, bool are_results,
                       visitor visit, void *context) {
  for (int i = 0; list && i < list->size; i++) {
    const tfl_tensor *tensor = list->data[i] < 0 ? NULL : &graph->tensors[list->data[i]];
    if (tensor && tensor->data && tensor->bytes > 0 && !tensor->is_variable) {
      visit(context, tensor, are_results);
    }
  }
}

/* Those that a run writes. A tensor that has left the plan keeps its old pointer. */
static void visit_tensors(const tn_scratch *scratch, size_t subgraph, visitor visit,
                          void *context) {
  const tn_inspector *inspector = scratch->inspector;
  tfl_context *graph = inspector->contexts[subgraph];
  tfl_ints *plan = NULL;
  inspector->get_execution_plan(graph, &plan);
  for (int i = 0; plan && i < plan->size; i++) {
    tfl_node *node = NULL;
    tfl_registration *kernel = NULL;
    if (inspector->get_node(graph, plan->data[i], &node, &kernel) == TFL_OK) {
      visit_list(graph, node->outputs, true, visit, context);
      visit_list(graph, node->temporaries, false, visit, context);
    }
  }
  for (size_t i = 0; i < scratch->file->entry_count; i++) {
    const tn_tflite_entry *entry = &scratch->file->entries[i];
    for (size_t k = 0; entry->subgraph == subgraph && k < entry->input_count; k++) {
      const tfl_tensor *input = &graph->tensors[entry->inputs[k].tensor];
      if (input->data && input->bytes > 0 && !input->is_variable) {
        visit(context, input, false);
      }
    }
  }
}

static void widen(void *context, const tfl_tensor *tensor, bool is_result) {
  (void)is_result;
  tn_arena_use *use = context;
  char *start = tensor->data;
  if (tensor->allocation_type == TFL_ALLOCATION_ARENA) {
    use->start = use->start && use->start < start ? use->start : start;
    use->end = use->end > start + tensor->bytes ? use->end : start + tensor->bytes;
  }
  use->settled &= tensor->allocation_type != TFL_ALLOCATION_DYNAMIC;
}

void tn__scratch_note_run(tn_scratch *scratch, size_t subgraph) {
  tn_arena_use *use = &scratch->arenas[subgraph];
  tn_arena_use now = {.known = true, .settled = true};
  if (subgraph < scratch->inspector->context_count) {
    visit_tensors(scratch, subgraph, widen, &now);
    now.end = now.start == use->start && use->end > now.end ? use->end : now.end;
    *use = now;
  }
}

void tn__scratch_unsettle(tn_scratch *scratch, size_t subgraph) {
  scratch->arenas[subgraph].known = scratch->arenas[subgraph].settled = false;
}

void tn__scratch_forget(tn_scratch *scratch) {
  scratch->workspace = NULL;
  if (scratch->arenas) {
    memset(scratch->arenas, 0, scratch->file->subgraph_count * sizeof *scratch->arenas);
  }
}

uint64_t tn__scratch_bytes(const tn_scratch *scratch) {
  uint64_t bytes = scratch->workspace ? scratch->workspace->bytes : 0;
  for (size_t i = 0; i < scratch->inspector->context_count; i++) {
    const tfl_context *graph = scratch->inspector->contexts[i];
    bytes += (uint64_t)(scratch->arenas[i].end - scratch->arenas[i].start);
    for (size_t k = 0; k < graph->tensor_count; k++) {
      const tfl_tensor *tensor = &graph->tensors[k];
      bytes +=
          tensor->allocation_type == TFL_ALLOCATION_DYNAMIC && tensor->data ? tensor->bytes : 0;
    }
  }
  return bytes;
}

/* The whole pages within a block of the engine's heap. */
static size_t discard(char *start, size_t bytes) {
  size_t page = tn__page_size();
  size_t skip = -(uintptr_t)start % page;
  size_t whole = bytes > skip ? (bytes - skip) / page * page : 0;
  if (whole > 0) {
    tn__pages_forget(start + skip, whole);
  }
  return whole;
}

/* A kernel may keep weights in a dynamic tensor of its own, and a variant holds pointers. */
static void discard_dynamic(void *context, const tfl_tensor *tensor, bool is_result) {
  if (is_result && tensor->allocation_type == TFL_ALLOCATION_DYNAMIC &&
      tensor->type != TFL_TYPE_VARIANT) {
    *(uint64_t *)context += discard(tensor->data, tensor->bytes);
  }
}

uint64_t tn__scratch_discard(tn_scratch *scratch) {
  const xnn_workspace *workspace = scratch->workspace;
  uint64_t bytes = workspace ? discard(workspace->data, workspace->bytes) : 0;
  /* The arena of a subgraph that an operator calls is freed and made again behind our back. */
  for (size_t i = 0; !scratch->file->calls_a_signature && i < scratch->file->subgraph_count; i++) {
    const tn_arena_use *use = &scratch->arenas[i];
    if (use->known) {
      tn__scratch_note_run(scratch, i); /* only what the tensors say now is trusted */
      bytes += discard(use->start, (size_t)(use->end - use->start));
      visit_tensors(scratch, i, discard_dynamic, &bytes);
    }
  }
  return bytes;
}

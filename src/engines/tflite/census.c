#include "engines/tflite/census.h"

static void remember(tn_census *census, tfl_context *context) {
  for (size_t i = 0; i < census->context_count; i++) {
    if (census->contexts[i] == context) {
      return;
    }
  }
  if (census->context_count < census->capacity) {
    census->contexts[census->context_count++] = context;
  }
}

static tfl_status count(tfl_context *context, tfl_delegate *delegate) {
  tn_census *census = delegate->data;
  remember(census, context);
  tfl_ints *plan = NULL;
  if (context->get_execution_plan(context, &plan) != TFL_OK) {
    return TFL_OK;
  }
  for (int i = 0; i < plan->size; i++) {
    tfl_node *node = NULL;
    tfl_registration *kernel = NULL;
    if (context->get_node(context, plan->data[i], &node, &kernel) != TFL_OK) {
      continue;
    }
    if (node->delegate) {
      census->delegated++;
    } else if (kernel->builtin_code == OP_CUSTOM && !kernel->init && !kernel->prepare &&
               !census->missing) {
      census->missing = kernel->custom_name; /* the placeholder has only an `invoke`, which fails */
    }
  }
  return TFL_OK;
}

void tn__census_init_forgetful(tn_census *census) {
  *census = (tn_census){
      .delegate = {.data = census, .prepare = count, .flags = TFL_DELEGATE_ALLOWS_DYNAMIC_TENSORS}};
}

tn_status tn__census_init(tn_census *census, tn_tflite_file *file, tn_error *error) {
  tn__census_init_forgetful(census);
  census->contexts = tn__arena_alloc(&file->arena, file->subgraph_count, sizeof(tfl_context *));
  census->capacity = file->subgraph_count;
  return census->contexts ? TN_OK : tn__no_memory(error);
}

void tn__census_reset(tn_census *census) {
  census->delegated = 0;
  census->missing = NULL;
  census->context_count = 0;
}

const tfl_context *tn__census_context_of(const tn_census *census, const tfl_tensor *tensor,
                                         size_t index) {
  for (size_t i = 0; i < census->context_count; i++) {
    const tfl_context *context = census->contexts[i];
    if (index < context->tensor_count && &context->tensors[index] == tensor) {
      return context;
    }
  }
  return NULL;
}

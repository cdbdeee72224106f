#include "engines/tflite_shared/inspector.h"

#include "engines/tflite_shared/detector.h"

static void find_subgraphs(tn_inspector *inspector, tfl_context *context) {
  for (size_t i = inspector->context_count;
       i < inspector->capacity &&
       context->acquire_subgraph(context, (int)i, &inspector->contexts[i]) == TFL_OK;
       i++) {
    context->release_subgraph(context, (int)i);
    inspector->context_count++;
  }
}

static void note_own_kernel(tn_inspector *inspector, tfl_registration *kernel) {
  inspector->has_own_kernel = true;
  inspector->has_own_convolution |= kernel->builtin_code == OP_CONV_2D;
  inspector->has_own_product |= tn__tflite_is_product(kernel->builtin_code);
  if (kernel->builtin_code != OP_CUSTOM) {
    return;
  }
  tn__detector_mend(kernel);
  if (!kernel->init && !kernel->prepare && !inspector->missing) {
    inspector->missing =
        kernel->custom_name; /* the placeholder has only an `invoke`, which fails */
  }
}

static tfl_status count(tfl_context *context, tfl_delegate *delegate) {
  tn_inspector *inspector = delegate->data;
  find_subgraphs(inspector, context);
  inspector->get_execution_plan = context->get_execution_plan;
  inspector->get_node = context->get_node;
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
      inspector->delegated++;
    } else {
      note_own_kernel(inspector, kernel);
    }
  }
  return TFL_OK;
}

void tn__inspector_init_counting(tn_inspector *inspector) {
  *inspector = (tn_inspector){.delegate = {.data = inspector,
                                           .prepare = count,
                                           .flags = TFL_DELEGATE_ALLOWS_DYNAMIC_TENSORS}};
}

tn_status tn__inspector_init(tn_inspector *inspector, tn_tflite_file *file, tn_error *error) {
  tn__inspector_init_counting(inspector);
  inspector->contexts = tn__arena_alloc(&file->arena, file->subgraph_count, sizeof(tfl_context *));
  inspector->capacity = file->subgraph_count;
  return inspector->contexts ? TN_OK : tn__no_memory(error);
}

void tn__inspector_reset(tn_inspector *inspector) {
  inspector->delegated = 0;
  inspector->missing = NULL;
  inspector->has_own_kernel = inspector->has_own_convolution = inspector->has_own_product = false;
  inspector->context_count = 0;
}

#include "engines/tflite_shared/inherited.h"

/* Eigen's pool goes with the last kernel that counts as its user, so none that has run is freed.
 * What they hold is in the interpreter's tensors. */
static void keep_own_kernels(const tn_inspector *inspector, tfl_context *context) {
  tfl_ints *plan = NULL;
  inspector->get_execution_plan(context, &plan);
  for (int i = 0; plan && i < plan->size; i++) {
    tfl_node *node = NULL;
    tfl_registration *kernel = NULL;
    if (inspector->get_node(context, plan->data[i], &node, &kernel) == TFL_OK && !node->delegate) {
      kernel->free = NULL;
    }
  }
}

void tn__tflite_forget_kernel_pools(const tn_inspector *inspector) {
  for (size_t i = 0; i < inspector->context_count; i++) {
    tfl_context *context = inspector->contexts[i];
    keep_own_kernels(inspector, context);
    tfl_cpu_context *cpu = context->get_external_context(context, TFL_CPU_CONTEXT);
    if (cpu) {
      cpu->pools = NULL;
    }
  }
}

#include "engines/tflite_shared/detector.h"

#include <stdatomic.h>
#include <string.h>

/* A kernel is not told which library it is of, so each of the two has its own stand-in. */
static _Atomic(tfl_step) originals[2];

static tfl_status zero_and_invoke(tfl_step original, tfl_context *context, tfl_node *node) {
  for (int i = 0; i < node->outputs->size; i++) {
    const tfl_tensor *output = &context->tensors[node->outputs->data[i]];
    if (output->data) {
      memset(output->data, 0, output->bytes);
    }
  }
  return original(context, node);
}

static tfl_status invoke_first(tfl_context *context, tfl_node *node) {
  return zero_and_invoke(originals[0], context, node);
}

static tfl_status invoke_second(tfl_context *context, tfl_node *node) {
  return zero_and_invoke(originals[1], context, node);
}

void tn__detector_mend(tfl_registration *kernel) {
  static const tfl_step stand_ins[] = {invoke_first, invoke_second};
  if (!kernel->custom_name || strcmp(kernel->custom_name, "TFLite_Detection_PostProcess") != 0 ||
      !kernel->prepare) {
    return;
  }
  for (size_t i = 0; i < 2 && kernel->invoke != stand_ins[i]; i++) {
    tfl_step known = NULL;
    if (atomic_compare_exchange_strong(&originals[i], &known, kernel->invoke) ||
        known == kernel->invoke) {
      kernel->invoke = stand_ins[i];
      return;
    }
  }
}

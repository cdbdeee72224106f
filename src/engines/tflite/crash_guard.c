#include "engines/tflite/crash_guard.h"

#include <float.h>
#include <stdatomic.h>

#include "engines/tflite_shared/schema.h"
#include "os/os.h"

#define FIRST_SAFE_WITH_EMPTY_IMAGES 23

static bool is_empty_image(const tfl_context *context, const tfl_ints *operands) {
  const tfl_ints *dims = context->tensors[operands->data[0]].dims;
  return dims && dims->size == 4 && (dims->data[1] < 1 || dims->data[2] < 1);
}

static tfl_status guard(tfl_step original, tfl_context *context, tfl_node *node) {
  if (!is_empty_image(context, node->inputs)) {
    tfl_status status = original(context, node);
    if (status != TFL_OK || !is_empty_image(context, node->outputs)) {
      return status;
    }
  }
  context->report(context, "The input is too small: it leaves an image with no rows or columns.");
  return TFL_ERROR;
}

/* A kernel is not told which operator it is, so each has its own stand-in. */
#define WINDOWED(X) \
  X(OP_AVERAGE_POOL_2D) X(OP_CONV_2D) X(OP_DEPTHWISE_CONV_2D) X(OP_L2_POOL_2D) X(OP_MAX_POOL_2D)

#define DEFINE(op)                                                       \
  static _Atomic(tfl_step) original_##op;                                \
  static tfl_status guarded_##op(tfl_context *context, tfl_node *node) { \
    return guard(original_##op, context, node);                          \
  }
WINDOWED(DEFINE)

#define LIST(op) {op, &original_##op, guarded_##op},
static const struct {
  int32_t builtin;
  _Atomic(tfl_step) *original;
  tfl_step guarded;
} windowed[] = {WINDOWED(LIST)};

/* `kernel` is the node's own copy. The guard is applied again after each resize. */
static void stand_in(tfl_registration *kernel) {
  for (size_t i = 0; i < TN_COUNT(windowed); i++) {
    if (kernel->builtin_code == windowed[i].builtin && kernel->prepare &&
        kernel->prepare != windowed[i].guarded) {
      *windowed[i].original = kernel->prepare;
      kernel->prepare = windowed[i].guarded;
    }
  }
}

static tfl_status guard_windows(tfl_context *context) {
  tfl_ints *plan = NULL;
  tfl_status status = context->get_execution_plan(context, &plan);
  for (int i = 0; status == TFL_OK && i < plan->size; i++) {
    tfl_node *node = NULL;
    tfl_registration *kernel = NULL;
    status = context->get_node(context, plan->data[i], &node, &kernel);
    if (status == TFL_OK) {
      stand_in(kernel);
    }
  }
  return status;
}

static tfl_status install(tfl_context *context, tfl_delegate *delegate) {
  (void)delegate;
  for (size_t i = 0; i < context->tensor_count; i++) {
    float *scale = &context->tensors[i].scale;
    *scale = *scale > 0 && *scale < FLT_MIN ? FLT_MIN : *scale;
  }
  return tn__tfl.minor_version < FIRST_SAFE_WITH_EMPTY_IMAGES ? guard_windows(context) : TFL_OK;
}

tfl_delegate tn__tflite_crash_guard = {.prepare = install,
                                       .flags = TFL_DELEGATE_ALLOWS_DYNAMIC_TENSORS};

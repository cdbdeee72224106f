/* Invoke begins by forgetting any earlier cancel, so one that came a moment before would be lost.
 * The only way to look again from within is as a delegate that holds a tensor's data, which is
 * asked for it before an operator reads it. So the inputs are marked as held by such a delegate. */
#include "engines/tflite/cancel.h"

/* It only clears a flag, which every subgraph shares. */
static void cancel(void *interpreter) { tn__tfl.TfLiteInterpreterCancel(interpreter); }

static void unmark(tn_tflite_canceller *canceller, tfl_tensor *tensor) {
  if (tensor->delegate == &canceller->owner) {
    tensor->delegate = NULL;
    tensor->buffer_handle = TFL_NO_BUFFER;
    tensor->data_is_stale = false;
    canceller->marked--;
  }
}

static tfl_status before_reading(tfl_context *context, tfl_delegate *owner, int buffer_handle,
                                 tfl_tensor *tensor) {
  (void)context, (void)buffer_handle;
  tn_tflite_canceller *canceller = owner->data;
  unmark(canceller, tensor);
  return tn__stop_reason(canceller->call->stop) == TN_OK ? TFL_OK : TFL_ERROR;
}

void tn__tflite_cancel_begin(tn_tflite_canceller *canceller, tn_tflite *t, const tn_call *call) {
  *canceller = (tn_tflite_canceller){
      .t = t, .call = call, .owner = {.data = canceller, .copy_from_buffer = before_reading}};
  for (size_t i = 0; i < call->input_count; i++) {
    tfl_tensor *tensor = tn__tflite_input(t, call->signature, i);
    if (!tensor->delegate) {
      tensor->delegate = &canceller->owner;
      tensor->buffer_handle = 0;
      tensor->data_is_stale = true;
      canceller->marked++;
    }
  }
  tn__stop_hook(call->stop, cancel, t->interpreter);
}

void tn__tflite_cancel_end(tn_tflite_canceller *canceller) {
  const tn_call *call = canceller->call;
  tn__stop_unhook(call->stop);
  for (size_t i = 0; canceller->marked > 0 && i < call->input_count; i++) {
    unmark(canceller, tn__tflite_input(canceller->t, call->signature, i));
  }
}

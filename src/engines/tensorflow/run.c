/* One run of a session. */
#include <string.h>

#include "engines/tensorflow/model.h"
#include "engines/tensorflow/tensors.h"

/* TensorFlow turns a time-out into microseconds, and then nanoseconds, without a check. */
#define LONGEST_TIMEOUT_MS (1ULL << 40)

/* TF_SessionRun's arguments. The feeds come first in `ports` and `tensors`, then the fetches. */
typedef struct {
  tn_tf_model *model;
  tn_call *call;
  TF_Status *status;
  TF_Output *ports;
  TF_Tensor **tensors;
  const TF_Operation **targets;
  int feed_count;
  int fetch_count;
  int target_count;
} step;

static tn_status add_feeds(step *s, tn_error *error) {
  const TF_Output *inputs = s->model->signatures[s->call->signature].inputs;
  for (size_t i = 0; i < s->call->input_count; i++) {
    if (s->call->inputs[i].value) {
      unsigned type = tn__tf_value_type(tn__tf.OperationOutputType(inputs[i]));
      TN_TRY(tn__tf_feed(&s->call->inputs[i], type, &s->model->effects, &s->tensors[s->feed_count],
                         error));
      s->ports[s->feed_count++] = inputs[i];
    }
  }
  return TN_OK;
}

static tn_status add_target(step *s, const char *name, tn_error *error) {
  const tn_tf_names *declared = &s->model->options.targets;
  for (size_t i = 0; i < declared->count; i++) {
    if (strcmp(declared->items[i], name) == 0) {
      TF_Operation *operation = NULL;
      TN_TRY(tn__tf_find_operation(s->model, name, "tensorflow.target", &operation, error));
      s->targets[s->target_count++] = operation;
      return TN_OK;
    }
  }
  return tn__fail(error, TN_INVALID_ARGUMENT,
                  "A run can only choose among the targets that the model was loaded with. Add "
                  "\"%s\" to the load's tensorflow.target.",
                  name);
}

static uint64_t milliseconds_until(uint64_t deadline) {
  if (deadline == TN_NEVER) {
    return 0;
  }
  uint64_t now = tn__now();
  uint64_t left = (deadline > now ? (deadline - now) / TN_MS : 0) + 1;
  return left > LONGEST_TIMEOUT_MS ? 0 : left;
}

static tn_status run_session(step *s, tn_error *error) {
  tn_call *call = s->call;
  /* Past a time-out TensorFlow drops the answer, even of a run that went to its end. So one that
   * writes state is given a time-out only if it might otherwise never end. */
  tn_tf_effects effects = s->model->signatures[call->signature].effects;
  uint64_t deadline = effects.writes_state && !effects.may_not_end ? TN_NEVER : call->deadline;
  tn_tf_message message = tn__tf_run_config(&s->model->options, milliseconds_until(deadline));
  TF_Buffer config = tn__tf_buffer(&message);
  tn_status status =
      TN_TF_CALL(tn__tf.SessionRun(s->model->session, &config, s->ports, s->tensors, s->feed_count,
                                   s->ports + s->feed_count, s->tensors + s->feed_count,
                                   s->fetch_count, s->targets, s->target_count, NULL, s->status),
                 s->status, TN_ENGINE_FAILED, "run the model", error);
  if (status == TN_TIMED_OUT) {
    tn__stop_request(call->stop, TN_TIMED_OUT);
    if (effects.writes_state) {
      s->model->state_lost = true;
    }
  }
  return status;
}

/* TensorFlow refuses to fetch a tensor that it is fed, so such an output comes from its feed. */
static TF_Tensor **feed_at(const step *s, TF_Output port) {
  for (int i = 0; i < s->feed_count; i++) {
    if (s->ports[i].oper == port.oper && s->ports[i].index == port.index) {
      return &s->tensors[i];
    }
  }
  return NULL;
}

static tn_status take_step(step *s, tn_tf_names targets, tn_error *error) {
  tn_call *call = s->call;
  const tn_tf_ports *signature = &s->model->signatures[call->signature];
  TN_TRY(add_feeds(s, error));
  for (size_t i = 0; i < call->output_count; i++) {
    TF_Output port = signature->outputs[call->outputs[i].index];
    if (!feed_at(s, port)) {
      s->ports[s->feed_count + s->fetch_count++] = port;
    }
  }
  for (size_t i = 0; i < targets.count; i++) {
    TN_TRY(add_target(s, targets.items[i], error));
  }
  /* A run that wants no output and no target is made for the signature's effects. */
  for (size_t i = 0; call->output_count + targets.count == 0 && i < signature->output_count; i++) {
    if (!feed_at(s, signature->outputs[i])) {
      s->targets[s->target_count++] = signature->outputs[i].oper;
    }
  }
  if (s->fetch_count + s->target_count > 0) {
    TN_TRY(run_session(s, error));
  }
  TF_Tensor **next = s->tensors + s->feed_count;
  for (size_t i = 0; i < call->output_count; i++) {
    TF_Tensor **fed = feed_at(s, signature->outputs[call->outputs[i].index]);
    uint64_t shared_types = fed ? UINT64_MAX : s->model->effects.sliced_types;
    TN_TRY(tn__tf_fetch(&call->outputs[i], fed ? fed : next++, shared_types, error));
  }
  return TN_OK;
}

static tn_status run_with_targets(tn_tf_model *model, tn_call *call, tn_tf_names targets,
                                  tn_error *error) {
  size_t values = call->input_count + call->output_count;
  size_t most = values + targets.count + model->signatures[call->signature].output_count;
  TF_Output *block = tn__alloc(most, sizeof(TF_Output) + sizeof(void *));
  if (!block) {
    return tn__no_memory(error);
  }
  step s = {.model = model, .call = call, .status = tn__tf.NewStatus(), .ports = block};
  s.tensors = (TF_Tensor **)(block + values);
  s.targets = (const TF_Operation **)(s.tensors + values);
  tn_status status = take_step(&s, targets, error);
  for (size_t i = 0; i < values; i++) {
    tn__tf.DeleteTensor(s.tensors[i]);
  }
  tn__tf.DeleteStatus(s.status);
  tn__free(block);
  return status;
}

tn_status tn__tf_run(tn_tf_model *model, tn_call *call, tn_error *error) {
  if (model->state_lost) {
    return tn__fail(error, TN_STATE_LOST,
                    "A timeout stopped an earlier run while it was changing the model's state. "
                    "Reset the model to start afresh.");
  }
  tn_arena arena = {0};
  tn_tf_names targets = model->options.targets;
  tn_status status = tn__tf_read_run_options(call, &arena, &targets, error);
  if (status == TN_OK) {
    status = run_with_targets(model, call, targets, error);
  }
  tn__arena_free(&arena);
  return status;
}

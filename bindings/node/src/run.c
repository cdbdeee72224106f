#include "run.h"

#include "model.h"
#include "runtime.h"
#include "values.h"

enum {
  RUN_CANCELLABLE = 1,
  RUN_REPORT_COPIES = 2, /* the outputs are followed by a list of each input's and output's flag */
  RUN_INTO_TARGETS = 4   /* every output is the caller's own */
};

/* The weights count on from the inputs. */
static const tn_spec *spec_at(const tn_signature *signature, bool output, size_t position) {
  if (output) {
    return position < signature->output_count ? signature->outputs[position] : NULL;
  }
  if (position < signature->input_count) {
    return signature->inputs[position];
  }
  position -= signature->input_count;
  return position < signature->weight_count ? signature->weights[position] : NULL;
}

static void take_ios(call *c, tn_io *ios, size_t count, const tn_signature *signature, bool output,
                     holding how) {
  for (size_t i = 0; i < count && call_ok(c); i++) {
    size_t position = (size_t)take_integer(c);
    const tn_spec *spec = spec_at(signature, output, position);
    if (!spec) {
      call_fail(c, TN_INVALID_ARGUMENT, "There is no input or output at that position");
      return;
    }
    bool in_place = position == i && (output || position < signature->input_count);
    ios[i].name = in_place ? NULL : spec->name;
    ios[i].value = take_value(c, spec, spec->name, how);
  }
}

static napi_value make_outputs(call *c, const outcome *done) {
  napi_value result = make_array(c, NULL, 0);
  for (size_t i = 0; i < done->output_count; i++) {
    tn_value output = done->ios[done->input_count + i].value;
    napi_value rest = NULL;
    if (done->flags & RUN_INTO_TARGETS) {
      array_set(c, result, i, make_outline(c, output));
    } else {
      array_set(c, result, i,
                done->job ? make_value_in_slices(c, output, &rest) : make_value(c, output));
    }
    if (rest) {
      array_set(c, result, done->output_count + 1 + i, rest);
    }
  }
  if (done->flags & RUN_REPORT_COPIES) {
    napi_value copied = make_array(c, NULL, 0);
    for (size_t i = 0; i < done->input_count + done->output_count; i++) {
      bool is_new = i >= done->input_count && !(done->flags & RUN_INTO_TARGETS);
      array_set(c, copied, i, make_bool(c, done->ios[i].copied || is_new));
    }
    array_set(c, result, done->output_count, copied);
  }
  return result;
}

/* The caller's arrays are written only here, on their own thread, where they cannot be taken away
 * halfway. */
static napi_value finished(call *c, outcome *done) {
  if (done->flags & RUN_INTO_TARGETS) {
    napi_value number = make_number(c, (double)done->job);
    c->args = items_of(c, hook_call(c, HOOK_TARGETS, &number, 1));
    for (size_t i = 0; i < done->output_count; i++) {
      fill_array(c, take(c), done->ios[done->input_count + i].value);
    }
  }
  return make_outputs(c, done);
}

static napi_value submit(call *c, int64_t number, tn_model model, tn_run *run, uint32_t flags) {
  if (flags & RUN_CANCELLABLE) {
    tn_token_create(&run->token, &c->error);
  }
  napi_value token = make_id(c, run->token.id);
  job *running = job_create(c, number,
                            (job_plan){.convert = finished,
                                       .io_count = run->input_count + run->output_count,
                                       .flags = flags,
                                       .token = run->token});
  if (running) {
    for (size_t i = 0; i < run->output_count && (flags & RUN_INTO_TARGETS); i++) {
      job_keep(running, run->input_count + i, run->outputs[i].value);
    }
    tn_model_submit(model, run, job_complete, running, &c->error);
    job_submitted(c, running);
  }
  return token;
}

napi_value run_model(call *c) {
  int64_t number = take_integer(c);
  handle *held = take_handle(c);
  const tn_signature *signature = take_signature(c, held);
  uint32_t flags = (uint32_t)take_integer(c);
  tn_run run = {.size = sizeof run, .timeout_ms = take_duration(c, "timeout")};
  run.settings = take_settings(c, &run.setting_count);
  run.input_count = (uint32_t)take_integer(c);
  run.output_count = (uint32_t)take_integer(c);
  size_t count = run.input_count + run.output_count;
  tn_io *ios = call_alloc(c, count, sizeof *ios);
  if (!ios || !signature) {
    return NULL;
  }
  run.signature = *signature->key ? signature->key : NULL;
  run.inputs = ios;
  run.outputs = ios + run.input_count;
  take_ios(c, run.inputs, run.input_count, signature, false, number ? HOLD_COPY : HOLD_BORROW);
  take_ios(c, run.outputs, run.output_count, signature, true, number ? HOLD_BLANK : HOLD_BORROW);

  napi_value result = NULL;
  if (call_ok(c) && number) {
    result = submit(c, number, held->model, &run, flags);
  } else if (call_ok(c) && tn_model_run(held->model, &run, &c->error) == TN_OK) {
    result = make_outputs(c, &(outcome){.ios = ios,
                                        .input_count = run.input_count,
                                        .output_count = run.output_count,
                                        .flags = flags});
  }
  for (size_t i = 0; i < count; i++) {
    tn_value_release(ios[i].value);
  }
  return result;
}

napi_value run_cancel(call *c) {
  tn_token_cancel((tn_token){take_id(c)});
  return NULL;
}

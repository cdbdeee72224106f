/* Model#predict.
 *
 * Ruby unblocks a thread for every interrupt, including those that raise nothing, such as a trapped
 * signal. So a run normally goes to tenure's threads while this one waits, and is cancelled only
 * when an exception really unwinds the scope. A model that was quick last time is tried on this
 * thread instead, which saves the hand-over. An interrupt then moves the run to tenure's threads,
 * and the core allows the try only where that cannot show. TensorFlow is never tried, as it would
 * keep this thread until a run ended, however long that took. */
#include <time.h>
#include <unistd.h>

#include "job.h"

enum { QUICK_NS = 2000000 };

enum { SELF, INPUTS, OUTPUTS, SIGNATURE, AS_TENSORS, INTO, TIMEOUT, SETTINGS, COPIED, WATCHER };

typedef struct running {
  tnr_scope *scope;
  tnr_model *model;
  const tn_info *info;
  const tn_signature *signature;
  tnr_job *job;
  tn_run run;
  bool fills_tensors;
  bool *coerced; /* for each input, if the caller asked what was copied */
} running;

static uint64_t now_ns(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static const tn_spec *find_spec(const running *call, bool output, VALUE name) {
  if (SYMBOL_P(name)) {
    name = rb_sym2str(name);
  } else if (!RB_TYPE_P(name, T_STRING)) {
    tnr_raise(TN_INVALID_ARGUMENT, "A name must be a String or a Symbol, not %+" PRIsVALUE, name);
  }
  const char *text = StringValueCStr(name);
  tn_error error;
  if (output) {
    size_t position;
    tnr_check(tn_signature_find(call->signature, true, text, &position, &error), &error);
    return call->signature->outputs[position];
  }
  const tn_spec *spec;
  tnr_check(tn_signature_input(call->signature, text, &spec, &error), &error);
  return spec;
}

/* ---- Before ---- */

static void add_input(running *call, const tn_spec *spec, VALUE object) {
  if (call->run.input_count == call->job->input_count) {
    tnr_raise(TN_INVALID_ARGUMENT, "The inputs changed while they were being read");
  }
  tnr_place place;
  place.scope = call->scope;
  place.name = spec->name;
  place.lend_strings = true;
  place.lend_views = false;
  place.coerced = false;
  place.depth = 0;
  tn_value value = tnr_from_ruby(&place, object, spec);
  if (call->coerced) {
    call->coerced[call->run.input_count] = place.coerced;
  }
  call->run.inputs[call->run.input_count++] = (tn_io){.name = spec->name, .value = value};
}

static int add_named_input(VALUE name, VALUE object, VALUE call) {
  add_input((running *)call, find_spec((running *)call, false, name), object);
  return ST_CONTINUE;
}

static size_t count_inputs(const running *call, VALUE inputs) {
  if (RB_TYPE_P(inputs, T_HASH)) {
    return RHASH_SIZE(inputs);
  }
  if (!RB_TYPE_P(inputs, T_ARRAY)) {
    tnr_raise(TN_INVALID_ARGUMENT,
              "The inputs must be a Hash by name, or an Array by position, not %" PRIsVALUE,
              rb_obj_class(inputs));
  }
  size_t count = (size_t)RARRAY_LEN(inputs);
  if (count > call->signature->input_count) {
    tnr_raise(TN_INVALID_ARGUMENT,
              "An Array has one item for each input, but this has %" PRIuSIZE
              " and the model takes %" PRIuSIZE "; pass a Hash by name",
              count, call->signature->input_count);
  }
  return count;
}

static void add_inputs(running *call, VALUE inputs) {
  call->run.inputs = call->job->io;
  if (RB_TYPE_P(inputs, T_HASH)) {
    rb_hash_foreach(inputs, add_named_input, (VALUE)call);
    return;
  }
  for (size_t i = 0; i < call->job->input_count; i++) {
    add_input(call, call->signature->inputs[i], rb_ary_entry(inputs, (long)i));
  }
}

static void add_outputs(running *call, VALUE names) {
  call->run.outputs = call->job->io + call->job->input_count;
  call->run.output_count = call->job->output_count;
  for (size_t i = 0; i < call->run.output_count; i++) {
    const tn_spec *spec = NIL_P(names) ? call->signature->outputs[i]
                                       : find_spec(call, true, rb_ary_entry(names, (long)i));
    call->run.outputs[i].name = spec->name;
  }
}

/* `targets` maps each filled output's position to the caller's tensor. */
static VALUE add_targets(running *call, VALUE pairs) {
  VALUE targets = rb_ary_new();
  for (long pair = 0; pair < RARRAY_LEN(pairs); pair++) {
    const char *name = find_spec(call, true, rb_ary_entry(RARRAY_AREF(pairs, pair), 0))->name;
    VALUE tensor = rb_ary_entry(RARRAY_AREF(pairs, pair), 1);
    size_t i = 0;
    while (i < call->run.output_count && call->run.outputs[i].name != name) {
      i++;
    }
    if (i == call->run.output_count || !tnr_is_tensor(tensor)) {
      tnr_raise(TN_INVALID_ARGUMENT,
                "Output \"%s\" in into: must be among the outputs, and be given a Tenure::Tensor",
                name);
    }
    rb_check_frozen(tensor);
    call->job->given[i] = true;
    call->run.outputs[i].value = tnr_tensor_hold(call->scope, tensor);
    call->fills_tensors = true;
    rb_ary_store(targets, (long)i, tensor);
  }
  return targets;
}

/* ---- The run ---- */

static void new_token(running *call) {
  tn_error error;
  tn_token *token = tnr_scope_token(call->scope);
  tnr_check(tn_token_create(token, &error), &error);
  call->run.token = *token;
}

static void *run_here(void *context) {
  running *call = context;
  call->job->error.status = tn_model_try_run(call->model->model, &call->run, &call->job->error);
  return NULL;
}

static void cancel_here(void *call) { tn_token_cancel(((running *)call)->run.token); }

/* It leaves the interrupts themselves for later, so one that raises meets a submitted run, which is
 * cancelled and counted like any other. */
static bool ran_here(running *call, uint64_t start) {
  tn_error *error = &call->job->error;
  error->status = TN_BUSY; /* if an interrupt is waiting already */
  rb_nogvl(run_here, call, cancel_here, call, RB_NOGVL_UBF_ASYNC_SAFE | RB_NOGVL_INTR_FAIL);
  if (error->status != TN_BUSY) {
    return true;
  }
  uint64_t spent = (now_ns() - start) / 1000000;
  if (call->run.timeout_ms) {
    call->run.timeout_ms = call->run.timeout_ms > spent ? call->run.timeout_ms - spent : 1;
  }
  new_token(call);
  return false;
}

static VALUE await(VALUE call) {
  tnr_job_wait(((running *)call)->job);
  return Qnil;
}

/* The caller's tensors must not be written after it has them back, so each further interrupt
 * leads here again. */
static VALUE stop_and_await(VALUE call) {
  const running *stopped = (running *)call;
  if (atomic_load(&stopped->job->done) || stopped->job->process != getpid()) {
    return Qnil;
  }
  tn_token_cancel(stopped->run.token);
  return rb_ensure(await, call, stop_and_await, call);
}

static void run_elsewhere(running *call) {
  tnr_job *job = tnr_job_share(call->job);
  tnr_job_submitted(
      job, tn_model_submit(call->model->model, &call->run, tnr_job_complete, job, &job->error));
  if (call->fills_tensors) {
    rb_ensure(await, (VALUE)call, stop_and_await, (VALUE)call);
  } else {
    await((VALUE)call);
  }
}

static void run(running *call, VALUE watcher) {
  tnr_model *model = call->model;
  tn_error *error = &call->job->error;
  uint64_t start = now_ns();
  new_token(call);
  if (!NIL_P(watcher)) {
    rb_funcall(watcher, rb_intern("call"), 1, ULL2NUM(call->run.token.id));
  }
  bool here = model->quick && NIL_P(watcher) && ran_here(call, start);
  if (!here) {
    model->quick = false;
    run_elsewhere(call);
  }
  if (error->status == TN_OK) {
    model->quick =
        now_ns() - start < QUICK_NS && (here || strcmp(call->info->engine, "tensorflow") != 0);
  }
  if (!here || !model->quick) {
    tnr_model_weigh(model);
  }
  tnr_check(error->status, error);
}

/* ---- After ---- */

static VALUE name_of(const tn_io *io) {
  return rb_enc_interned_str_cstr(io->name, rb_utf8_encoding());
}

/* An output that becomes an Array is copied too. */
static void report_copies(const running *call, bool as_arrays, VALUE copied) {
  const tnr_job *job = call->job;
  Check_Type(copied, T_ARRAY);
  for (size_t i = 0; i < job->input_count + job->output_count; i++) {
    bool by_ruby =
        i < job->input_count ? call->coerced[i] : as_arrays && !job->given[i - job->input_count];
    if (job->io[i].name && (job->io[i].copied || by_ruby)) {
      rb_ary_push(copied, name_of(&job->io[i]));
    }
  }
}

static VALUE predict_scoped(tnr_scope *scope, const VALUE *arguments) {
  running call = {.scope = scope, .model = tnr_model_get(arguments[SELF])};
  call.info = tnr_model_info(scope, call.model);
  call.run.size = sizeof call.run;
  call.run.signature = tnr_scope_text(scope, arguments[SIGNATURE]);
  call.run.timeout_ms = tnr_duration("timeout", arguments[TIMEOUT]);
  call.run.settings = tnr_scope_settings(scope, arguments[SETTINGS], &call.run.setting_count);
  tn_error error;
  tnr_check(tn_info_signature(call.info, call.run.signature, &call.signature, &error), &error);

  VALUE names = arguments[OUTPUTS];
  call.job = tnr_job_new(scope, count_inputs(&call, arguments[INPUTS]),
                         NIL_P(names) ? call.signature->output_count : (size_t)RARRAY_LEN(names));
  if (!NIL_P(arguments[COPIED])) {
    call.coerced = tnr_scope_array(scope, call.job->input_count, sizeof *call.coerced);
  }
  add_outputs(&call, names);
  add_inputs(&call, arguments[INPUTS]);
  VALUE targets = NIL_P(arguments[INTO]) ? Qnil : add_targets(&call, arguments[INTO]);

  run(&call, arguments[WATCHER]);

  VALUE results = rb_hash_new();
  for (size_t i = 0; i < call.run.output_count; i++) {
    const tn_io *output = &call.run.outputs[i];
    VALUE result = call.job->given[i]
                       ? rb_ary_entry(targets, (long)i)
                       : tnr_to_ruby(scope, output->value, RTEST(arguments[AS_TENSORS]));
    rb_hash_aset(results, name_of(output), result);
  }
  if (call.coerced) {
    report_copies(&call, !RTEST(arguments[AS_TENSORS]), arguments[COPIED]);
  }
  return results;
}

static VALUE predict(VALUE self, VALUE inputs, VALUE outputs, VALUE signature, VALUE as_tensors,
                     VALUE into, VALUE timeout, VALUE settings, VALUE copied, VALUE watcher) {
  return tnr_scoped(predict_scoped, (VALUE[]){self, inputs, outputs, signature, as_tensors, into,
                                              timeout, settings, copied, watcher});
}

/* A token that has been released is a dead id, which does nothing. */
static VALUE cancel(VALUE module, VALUE token) {
  (void)module;
  tn_token_cancel((tn_token){NUM2ULL(token)});
  return Qnil;
}

void tnr_init_run(VALUE model_class) {
  rb_define_private_method(model_class, "run", predict, 9);
  rb_define_singleton_method(tnr_native, "cancel", cancel, 1);
}

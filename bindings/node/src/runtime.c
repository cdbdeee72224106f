#include "runtime.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_FUNCTIONS = 48, USUAL_ARGUMENTS = 32 };

typedef struct bound {
  runtime *runtime;
  entry function;
} bound;

struct runtime {
  napi_env env;
  napi_ref hooks[HOOK_COUNT];
  napi_threadsafe_function waker;
  tn_queue queue;
  tn_listener listener;
  size_t pending; /* jobs, which keep the event loop alive */
  bool closed;    /* JavaScript can no longer be called */
  bound functions[MAX_FUNCTIONS];
  size_t function_count;
};

/* ---- Calls, both ways ---- */

napi_value hook_call(call *c, hook which, const napi_value *args, size_t count) {
  napi_value function = NULL;
  napi_value result = NULL;
  if (call_ok(c) &&
      call_check(c, napi_get_reference_value(c->env, c->runtime->hooks[which], &function))) {
    call_check(c, napi_call_function(c->env, function, function, count, args, &result));
  }
  return result;
}

napi_value take_failure(call *c) {
  tn_status status = c->error.status;
  c->error.status = TN_OK;
  bool thrown = false;
  napi_value error = NULL;
  if (napi_is_exception_pending(c->env, &thrown) == napi_ok && thrown) {
    napi_get_and_clear_last_exception(c->env, &error);
    return error;
  }
  napi_value args[] = {make_text(c, tn_status_name(status)), make_text(c, c->error.message)};
  return hook_call(c, HOOK_ERROR, args, 2);
}

static napi_value enter(napi_env env, napi_callback_info info) {
  napi_value usual[USUAL_ARGUMENTS];
  size_t count = USUAL_ARGUMENTS;
  void *data = NULL;
  if (napi_get_cb_info(env, info, &count, usual, NULL, &data) != napi_ok) {
    return NULL;
  }
  const bound *target = data;
  call c;
  call_begin(&c, env, target->runtime);
  napi_value *args = count <= USUAL_ARGUMENTS ? usual : call_alloc(&c, count, sizeof *args);
  if (args && args != usual) {
    call_check(&c, napi_get_cb_info(env, info, &count, args, NULL, NULL));
  }
  c.args = (cursor){args, count};
  napi_value result = call_ok(&c) ? target->function(&c) : NULL;
  if (!call_ok(&c)) {
    result = NULL;
    napi_value error = take_failure(&c);
    if (error) {
      napi_throw(env, error);
    }
  }
  call_end(&c);
  return result;
}

napi_value runtime_function(call *c, entry function) {
  runtime *self = c->runtime;
  napi_value value = NULL;
  if (self->function_count < MAX_FUNCTIONS) {
    bound *target = &self->functions[self->function_count++];
    *target = (bound){self, function};
    call_check(c, napi_create_function(c->env, "tenure", NAPI_AUTO_LENGTH, enter, target, &value));
  }
  return value;
}

/* ---- The runtime's life ---- */

static void wake(void *context) {
  runtime *self = context;
  napi_call_threadsafe_function(self->waker, NULL, napi_tsfn_nonblocking);
}

static void drain(napi_env env, napi_value function, void *context, void *data) {
  (void)function;
  (void)data;
  if (env) {
    tn_queue_drain(((runtime *)context)->queue);
  }
}

/* After this, no other thread touches the runtime or its waker. */
static void close_runtime(void *context) {
  runtime *self = context;
  self->closed = true;
  tn_listener_remove(self->listener);
  tn_queue_detach(self->queue);
  for (int i = 0; i < HOOK_COUNT; i++) {
    if (self->hooks[i]) {
      napi_delete_reference(self->env, self->hooks[i]);
    }
  }
}

/* Hosts differ in whether this or the cleanup hook comes first. */
static void free_runtime(napi_env env, void *data, void *hint) {
  (void)hint;
  runtime *self = data;
  if (!self->closed) {
    napi_remove_env_cleanup_hook(env, close_runtime, self);
    close_runtime(self);
  }
  free(self);
}

runtime *runtime_create(call *c) {
  runtime *self = calloc(1, sizeof *self);
  if (!self) {
    call_fail(c, TN_NO_MEMORY, "Out of memory");
    return NULL;
  }
  self->env = c->env;
  if (call_check(
          c, napi_create_threadsafe_function(c->env, NULL, NULL, make_text(c, "tenure"), 0, 1, self,
                                             free_runtime, self, drain, &self->waker))) {
    call_check(c, napi_unref_threadsafe_function(c->env, self->waker));
    call_check(c, napi_add_env_cleanup_hook(c->env, close_runtime, self));
  } else {
    free(self);
    return NULL;
  }
  for (int i = 0; i < HOOK_COUNT; i++) {
    call_check(c, napi_create_reference(c->env, take(c), 1, &self->hooks[i]));
  }
  if (call_ok(c)) {
    tn_queue_create(wake, self, &self->queue, &c->error);
  }
  return call_ok(c) ? self : NULL;
}

/* Runs `deliver` as a call into JavaScript, from a drain, unless the runtime has closed. */
static void visit(runtime *self, void (*deliver)(call *c, void *message), void *message) {
  napi_handle_scope scope = NULL;
  if (self->closed || napi_open_handle_scope(self->env, &scope) != napi_ok) {
    return;
  }
  call c;
  call_begin(&c, self->env, self);
  deliver(&c, message);
  call_end(&c);
  napi_close_handle_scope(self->env, scope);
}

/* ---- Jobs ---- */

struct job {
  runtime *runtime; /* only for use from its queue, which ends before it does */
  tn_queue queue;
  job_plan plan;
  outcome outcome;
  tn_status status;
  char *message;
  tn_io ios[];
};

static char *copy_text(const char *text) {
  size_t size = strlen(text) + 1;
  char *copy = malloc(size);
  return copy ? memcpy(copy, text, size) : NULL;
}

job *job_create(call *c, int64_t number, job_plan plan) {
  job *self = call_ok(c) ? calloc(1, sizeof *self + plan.io_count * sizeof(tn_io)) : NULL;
  if (!self) {
    call_fail(c, TN_NO_MEMORY, "Out of memory");
    tn_token_release(plan.token);
    return NULL;
  }
  self->runtime = c->runtime;
  self->queue = c->runtime->queue;
  self->plan = plan;
  self->outcome = (outcome){.job = number, .ios = self->ios, .flags = plan.flags};
  return self;
}

void job_keep(job *self, size_t position, tn_value value) {
  tn_value_retain(value);
  self->ios[position].value = value;
}

static void release_values(job *self) {
  for (size_t i = 0; i < self->plan.io_count; i++) {
    tn_value_release(self->ios[i].value);
    self->ios[i].value = (tn_value){0};
  }
}

static void job_free(job *self) {
  release_values(self);
  tn_model_release(self->outcome.model);
  tn_token_release(self->plan.token);
  free(self->message);
  free(self);
}

static void settle(call *c, void *message) {
  job *self = message;
  if (--c->runtime->pending == 0) {
    napi_unref_threadsafe_function(c->env, c->runtime->waker);
  }
  napi_value none = NULL;
  napi_get_undefined(c->env, &none);
  napi_value args[] = {make_number(c, (double)self->outcome.job), none, none};
  call_fail(c, self->status, self->message ? self->message : tn_status_name(self->status));
  if (call_ok(c) && self->plan.convert) {
    args[2] = self->plan.convert(c, &self->outcome);
  }
  if (!call_ok(c)) {
    args[1] = take_failure(c);
    args[2] = none;
  }
  if (args[1]) {
    hook_call(c, HOOK_SETTLE, args, 3);
  }
}

static void job_arrive(void *context) {
  job *self = context;
  visit(self->runtime, settle, self);
  job_free(self);
}

void job_complete(void *context, const tn_result *result) {
  job *self = context;
  self->status = result->status;
  if (result->status != TN_OK) {
    self->message = copy_text(result->message);
    release_values(self);
  } else if (self->plan.loads) {
    self->outcome.model = result->model;
  } else {
    self->outcome.input_count = result->input_count;
    self->outcome.output_count = result->output_count;
    tn_result_keep(result, self->ios, NULL);
  }
  if (tn_queue_post(self->queue, job_arrive, self) != TN_OK) {
    job_free(self);
  }
}

void job_submitted(call *c, job *submitted) {
  if (!call_ok(c)) {
    job_free(submitted);
  } else if (c->runtime->pending++ == 0) {
    napi_ref_threadsafe_function(c->env, c->runtime->waker);
  }
}

/* ---- Events ---- */

static void announce(call *c, void *message) {
  const tn_event *event = message;
  napi_value args[] = {make_number(c, event->kind), make_id(c, event->model.id),
                       make_text(c, event->message), make_number(c, event->level),
                       make_number(c, (double)event->bytes)};
  hook_call(c, HOOK_EVENT, args, sizeof args / sizeof *args);
}

static void event_arrive(void *context, const tn_event *event) {
  visit(context, announce, (void *)event);
}

napi_value runtime_listen(call *c) {
  runtime *self = c->runtime;
  uint32_t kinds = (uint32_t)take_integer(c);
  tn_listener_remove(self->listener);
  self->listener = (tn_listener){0};
  if (kinds) {
    tn_listener_add_queued(kinds, self->queue, event_arrive, self, &self->listener, &c->error);
  }
  return NULL;
}

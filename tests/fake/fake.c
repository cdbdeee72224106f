#include "fake/fake.h"

#include <stdio.h>
#include <string.h>

#include "engines/registry.h"
#include "model/tenant.h"

fake_state fake;

typedef struct {
  tn_ledger *ledger;
  bool parallel, stateful, deaf, heavy, bound;
  pthread_t creator;
  _Atomic int inside;
  _Atomic int64_t scratch;
  float state;
} instance;

static void expect(bool rule) { fake.broken_rules += !rule; }

static void expect_alone(const instance *self) {
  expect(self->inside == 0 && (!self->bound || pthread_equal(self->creator, pthread_self())));
}

static tn_status start(const tn_symbols *symbols, tn_library *library, tn_error *error) {
  (void)symbols, (void)error;
  *library = (tn_library){.version = "1.0"};
  return TN_OK;
}

static bool needs_own_thread(const tn_load_options *options) { return options->delegate_count; }

static void describe(const instance *self, tn_description *description) {
  static const int64_t any_length[] = {-1};
  const tn_spec specs[] = {
      {.name = "x", .tensor_name = "x:0", .dtype = TN_FLOAT32, .rank = 1, .shape = any_length},
      {.name = "y", .dtype = TN_FLOAT32, .rank = 1, .shape = any_length},
      {.name = "twice", .dtype = TN_FLOAT32, .rank = 1, .shape = any_length}};
  tn_spec *copies = tn__arena_copy(&description->arena, specs, 3, sizeof *specs);
  tn_raw_signature signature = {"", copies, 1, copies ? copies + 1 : NULL, 2, false, 0};
  description->signatures = tn__arena_copy(&description->arena, &signature, 1, sizeof signature);
  description->signature_count = 1;
  description->parallel = self->parallel;
  description->stateful = self->stateful;
  description->basis = TN_BASIS_COUNTED;
}

static bool mentions(tn_bytes text, const char *word) {
  bool found = false;
  for (size_t at = 0; at + strlen(word) <= text.bytes; at++) {
    found |= text.data[at] == (uint8_t)*word && memcmp(text.data + at, word, strlen(word)) == 0;
  }
  return found;
}

static tn_status create(const tn_build *build, void **made, tn_error *error) {
  tn_bytes traits;
  TN_TRY(tn__source_model(build->source, &traits, error));
  instance *self = *made = tn__alloc(1, sizeof *self);
  if (!self) {
    return tn__no_memory(error);
  }
  fake.instances++;
  fake.created++;
  self->ledger = build->ledger;
  self->parallel = mentions(traits, "parallel");
  self->stateful = mentions(traits, "stateful");
  self->deaf = mentions(traits, "deaf");
  self->heavy = mentions(traits, "heavy");
  self->bound = needs_own_thread(build->options);
  self->creator = pthread_self();
  while (fake.stall_create && !tn__stop_reason(build->stop)) {
    sleep_ms(1);
  }
  if (fake.fail_create || tn__stop_reason(build->stop) || tn__fault()) {
    return tn__fail(error, TN_BAD_MODEL, "Failed on cue.");
  }
  if (self->heavy) {
    TN_TRY(tn__ledger_admit(self->ledger, 4 << 20, error));
    tn__ledger_add(self->ledger, TN_WEIGHTS, 4 << 20);
  }
  describe(self, build->description);
  return TN_OK;
}

static void set_flag(void *flag) { *(_Atomic bool *)flag = true; }

static tn_status compute(instance *self, tn_call *call, tn_error *error) {
  const tn_datum *x = call->inputs[0].value;
  int64_t growth = self->heavy ? (int64_t)x->count * 1024 - self->scratch : 0;
  if (growth > 0) {
    TN_TRY(tn__ledger_admit(self->ledger, (uint64_t)growth, error));
    tn__ledger_add(self->ledger, TN_SCRATCH, growth);
    self->scratch += growth;
  }
  for (size_t i = 0; i < call->output_count && !fake.forget_outputs; i++) {
    tn_fetch *fetch = &call->outputs[i];
    TN_TRY(tn__fetch_tensor(fetch, TN_FLOAT32, 1, x->shape, error));
    for (size_t j = 0; j < x->count; j++) {
      float value = ((const float *)x->data)[j];
      ((float *)fetch->result->data)[j] = fetch->index ? 2 * value : value + 1 + self->state;
    }
  }
  if (fake.fail_run || tn__fault()) {
    return tn__fail(error, TN_ENGINE_FAILED, "Failed on cue.");
  }
  if (self->stateful) {
    self->state++;
  }
  return TN_OK;
}

static tn_status run(void *context, tn_call *call, tn_error *error) {
  instance *self = context;
  _Atomic bool stopped = false;
  if (!self->parallel || self->bound) {
    expect_alone(self);
  }
  self->inside++;
  fake.inside++;
  fake.runs++;
  tn__stop_hook(call->stop, set_flag, &stopped);
  while (fake.stall && (self->deaf || !stopped)) {
    sleep_ms(1);
  }
  tn__stop_unhook(call->stop);
  tn_status status = stopped && !self->deaf ? tn__fail(error, TN_ENGINE_FAILED, "Stopped.")
                                            : compute(self, call, error);
  fake.inside--;
  self->inside--;
  return status;
}

static void trim(void *context) {
  instance *self = context;
  expect_alone(self);
  tn__ledger_add(self->ledger, TN_SCRATCH, -atomic_exchange(&self->scratch, 0));
  fake.trims++;
}

static void destroy(void *context) {
  expect_alone(context);
  fake.destroying++;
  while (fake.stall_destroy) {
    sleep_ms(1);
  }
  tn__free(context);
  fake.destroying--;
  fake.instances--;
}

static const tn_engine fake_engine = {.name = "fake",
                                      .title = "The fake engine",
                                      .fork_proof = true,
                                      .start = start,
                                      .needs_own_thread = needs_own_thread,
                                      .create = create,
                                      .run = run,
                                      .trim = trim,
                                      .trim_rebuilds = true,
                                      .destroy = destroy};

static int first_threads;

__attribute__((constructor)) static void count_first_threads(void) {
#ifdef __SANITIZE_THREAD__
  first_threads = 2; /* its own starts later */
#else
  first_threads = thread_count();
#endif
}

bool threads_have_ended(void) { return thread_count() <= first_threads; }

static long blocks_before;

int fake_setup(void **state) {
  (void)state;
  tn__engine_plug(&fake_engine);
  fake.stall = fake.stall_create = fake.stall_destroy = false;
  fake.fail_create = fake.fail_run = fake.forget_outputs = false;
  fake.created = fake.trims = fake.runs = fake.broken_rules = 0;
  blocks_before = tn__live_blocks();
  return 0;
}

int fake_teardown(void **state) {
  (void)state;
  fake.stall = fake.stall_create = fake.stall_destroy = false;
  assert_ok(tn_set_budget(0, 0, &last_error));
  assert_true(tn__pool_wait_until_idle(tn__after_ms(10000)));
  assert_int_equal(fake.broken_rules, 0);
  assert_int_equal(fake.instances, 0);
  assert_int_equal(tn__live_blocks(), blocks_before);
  assert_int_equal(tn__ledger_total(NULL), 0);
  return 0;
}

tn_load_options fake_options(const char *traits) {
  return (tn_load_options){.size = sizeof(tn_load_options),
                           .bytes = {.data = traits, .bytes = strlen(traits) + 1},
                           .engine = "fake"};
}

tn_model load_fake(const char *traits) {
  tn_load_options options = fake_options(traits);
  tn_model model;
  assert_ok(tn_model_load(&options, &model, &last_error));
  return model;
}

tn_status load_path(const char *path, const char *engine, tn_model *model) {
  tn_load_options options = {.size = sizeof options, .path = path, .engine = engine};
  return tn_model_load(&options, model, &last_error);
}

tn_model load_made(const char *file) {
  char relative[64];
  snprintf(relative, sizeof relative, "made/%s", file);
  tn_model model;
  assert_ok(load_path(dev_path(relative).text, NULL, &model));
  return model;
}

static tn_status make_ones(size_t count, tn_value *ones) {
  static const float one = 1;
  tn_tensor_options options = {.size = sizeof options,
                               .dtype = TN_FLOAT32,
                               .rank = 1,
                               .shape = (int64_t[]){(int64_t)count},
                               .buffer.data = &one,
                               .strides = (int64_t[]){0}};
  return tn_tensor_create(&options, ones, &last_error);
}

static float take_first(tn_value tensor) {
  tn_value_info info = {.size = sizeof info};
  float first = tn_value_get(tensor, &info, NULL) == TN_OK ? *(float *)info.data : -1;
  tn_value_release(tensor);
  return first;
}

tn_status run_fake(tn_model model, size_t count, float *y) {
  tn_io input = {0};
  tn_io output = {0};
  TN_TRY(make_ones(count, &input.value));
  tn_status status = run_model(model, &input, 1, &output, 1);
  tn_value_release(input.value);
  *y = take_first(output.value);
  return status;
}

tn_status run_once(tn_model model) {
  float y = 0;
  return run_fake(model, 1, &y);
}

tn_status suspend_it(tn_model model) { return tn_model_suspend(model, 0, NULL); }

tn_status dispose_it(tn_model model) {
  tn_model_dispose(model, 0);
  return TN_OK;
}

static void *make_call(void *context) {
  side_call *side = context;
  side->status = side->call(side->model);
  side->done = true;
  return NULL;
}

void start_call(side_call *side, tn_status (*call)(tn_model), tn_model model) {
  *side = (side_call){.call = call, .model = model};
  assert_int_equal(pthread_create(&side->thread, NULL, make_call, side), 0);
}

tn_status finish_call(side_call *side) {
  wait_until(side->done);
  pthread_join(side->thread, NULL);
  return side->status;
}

int turn_count(tn_model model) {
  tn_tenant *tenant = tn__tenant_pin(model);
  int count = 0;
  assert_non_null(tenant);
  tn__lock(&tenant->gate.lock);
  for (const tn_link *link = tenant->gate.turns.first; link; link = link->next) {
    count++;
  }
  for (const tn_link *link = tenant->gate.deferred.first; link; link = link->next) {
    count++;
  }
  tn__unlock(&tenant->gate.lock);
  tn__tenant_unpin(tenant);
  return count;
}

void record_outcome(void *context, const tn_result *result) {
  static _Atomic int completions;
  outcome *recorded = context;
  recorded->status = result->status;
  recorded->model = result->model;
  recorded->y = result->output_count ? take_first(result->outputs[0].value) : -1;
  recorded->position = completions++;
  recorded->calls++;
}

tn_status submit_fake(tn_model model, tn_token token, uint64_t timeout_ms, outcome *result) {
  tn_io input = {.name = "x"};
  tn_io output = {.name = "y"};
  tn_run asked = {.size = sizeof asked,
                  .inputs = &input,
                  .input_count = 1,
                  .outputs = &output,
                  .output_count = 1,
                  .timeout_ms = timeout_ms,
                  .token = token};
  TN_TRY(make_ones(1, &input.value));
  tn_status status = tn_model_submit(model, &asked, record_outcome, result, &last_error);
  tn_value_release(input.value);
  return status;
}

void count_call(void *counter) { ++*(_Atomic int *)counter; }

void wait_at(void *a_turnstile) {
  turnstile *place = a_turnstile;
  place->arrivals++;
  while (!place->open) {
    sleep_ms(1);
  }
}

tn_memory memory_of(tn_model model) {
  tn_memory memory = {.size = sizeof memory};
  assert_ok(tn_model_memory(model, &memory, &last_error));
  return memory;
}

/* Seeded random calls from several threads, checked against a simple model of the states. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "fake/fake.h"

enum { THREADS = 4, SHARED = 3, KEPT_VALUES = 4 };

#define require(condition) \
  ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), abort()))

/* A model that every thread uses. Its answers are bounded by what has begun and ended so far. */
typedef struct shared_model {
  struct shared_model *older;
  tn_model model;
  _Atomic bool closing, closed, ever_held;
  _Atomic int freed; /* releases of its bytes, which go last */
} shared_model;

static shared_model *_Atomic shared[SHARED];
static _Atomic int pending, adopted, released;
static long steps;

/* One thread's own stateful model and values, of which everything is known. */
typedef struct {
  uint64_t seed;
  tn_model model;
  bool alive, loaded, held;
  int holds, runs;
  tn_value values[KEPT_VALUES];
  int references[KEPT_VALUES];
  tn_queue queue;
  shared_model *made;
} actor;

static unsigned pick(actor *self, unsigned choices) { return next_random(&self->seed) % choices; }

static tn_model load_any(actor *self, tn_load_options options) {
  options.delegates = &(tn_delegate){.name = "gpu"};
  options.delegate_count = pick(self, 4) == 0;
  options.idle_ms = pick(self, 3);
  tn_model model;
  require(tn_model_load(&options, &model, NULL) == TN_OK);
  return model;
}

/* So that other disposers come meanwhile. */
static void free_slowly(void *freed) {
  tn__yield();
  count_call(freed);
}

static void close_shared(actor *self, shared_model *subject) {
  bool waits = pick(self, 2);
  subject->closing = true;
  (waits ? tn_model_dispose : tn_model_abandon)(subject->model, pick(self, 2));
  require(!waits || subject->freed == 1);
  subject->closed = true;
}

static void replace_shared(actor *self, unsigned slot) {
  shared_model *fresh = calloc(1, sizeof *fresh);
  static _Alignas(16) const char traits[2][16] = {"parallel", "heavy"};
  tn_load_options options = fake_options(traits[pick(self, 2)]);
  options.bytes.owner = TN_OWNER_ADOPTED;
  options.bytes.release = free_slowly;
  options.bytes.context = &fresh->freed;
  fresh->model = load_any(self, options);
  fresh->older = self->made;
  self->made = fresh;
  shared_model *old = atomic_exchange(&shared[slot], fresh);
  if (old) {
    close_shared(self, old);
  }
}

static void finished(void *context, const tn_result *result) {
  const shared_model *subject = context;
  tn_status status = result->status;
  require(status == TN_OK || status == TN_CANCELLED || status == TN_TIMED_OUT ||
          (status == TN_DISPOSED && subject->closing) ||
          (status == TN_SUSPENDED && subject->ever_held));
  for (size_t i = 0; i < result->output_count; i++) {
    require(status != TN_OK || *(float *)look_at(result->outputs[i].value).data == 6);
    tn_value_release(result->outputs[i].value);
  }
  pending--;
}

static tn_status submit_run(actor *self, shared_model *subject) {
  static const float five = 5;
  tn_io input = {0};
  tn_io output = {0};
  tn_tensor_options options = {.size = sizeof options, .dtype = TN_FLOAT32, .rank = 1};
  options.shape = (int64_t[]){1};
  options.buffer = (tn_buffer){&five, 4, TN_OWNER_ADOPTED, count_call, &released, self->queue};
  adopted++;
  require(tn_tensor_create(&options, &input.value, NULL) == TN_OK);
  tn_run run = {sizeof run, NULL, &input, 1, &output, 1, pick(self, 3), {0}, NULL, 0};
  require(pick(self, 2) || tn_token_create(&run.token, NULL) == TN_OK);
  pending++;
  tn_status status = tn_model_submit(subject->model, &run, finished, subject, NULL);
  pending -= status != TN_OK;
  tn_token_cancel(pick(self, 2) ? run.token : (tn_token){next_random(&self->seed)});
  tn_token_release(run.token);
  tn_value_release(input.value);
  return status;
}

static tn_status submit_action(actor *self, shared_model *subject) {
  pending++;
  tn_action action = TN_ACTION_TRIM + pick(self, 4);
  tn_status status = tn_model_submit_action(subject->model, action, 0, finished, subject, NULL);
  pending -= status != TN_OK;
  return status;
}

static tn_status read_about(tn_model model) {
  tn_info *info = NULL;
  void *recipe = NULL;
  size_t bytes = 0;
  tn_memory memory = {.size = sizeof memory};
  tn_model listed[4];
  tn_model_list(listed, 4);
  require(tn_process_memory(&memory, NULL) == TN_OK);
  tn_model_info(model, &info, NULL);
  tn_model_recipe(model, &recipe, &bytes, NULL);
  tn_free(info);
  tn_free(recipe);
  return tn_model_memory(model, &memory, NULL);
}

static void step_shared(actor *self) {
  unsigned slot = pick(self, SHARED);
  shared_model *subject = shared[slot];
  bool was_closed = subject->closed;
  float y = 2;
  tn_status status = TN_OK;
  switch (pick(self, 12)) {
    case 0:
      if (pick(self, 2)) {
        close_shared(self, subject); /* while others can still find it, and close it too */
      }
      replace_shared(self, slot);
      return;
    case 1:
      subject->ever_held = true;
      status = tn_model_suspend(subject->model, pick(self, 2) ? TN_SUSPEND_HOLD : 0, NULL);
      break;
    case 2:
    case 3:
      status = tn_model_resume(subject->model, pick(self, 2) ? TN_RESUME_LAZY : 0, NULL);
      break;
    case 4:
      require(tn_model_trim(TN_ALL_MODELS, NULL) == TN_OK);
      return;
    case 5:
      status = read_about(subject->model);
      break;
    case 6:
      status = submit_action(self, subject);
      break;
    case 7:
    case 8:
      status = submit_run(self, subject);
      break;
    default:
      status = run_fake(subject->model, 1 + pick(self, 3), &y);
  }
  require(was_closed ? status == TN_DISPOSED
                     : (status == TN_OK && y == 2) || (status == TN_DISPOSED && subject->closing) ||
                           (status == TN_SUSPENDED && subject->ever_held));
}

static void step_own(actor *self) {
  tn_status alive = self->alive ? TN_OK : TN_DISPOSED;
  uint32_t flags = 2 * pick(self, 4);
  float y = 0;
  switch (pick(self, 10)) {
    case 0:
      tn_model_dispose(self->model, 0);
      self->model = pick(self, 4) ? load_any(self, fake_options("stateful")) : (tn_model){0};
      self->alive = self->loaded = self->model.id;
      self->model.id =
          self->alive ? self->model.id : next_random(&self->seed) | 1ULL << 60 | 1ULL << 55;
      self->held = false;
      self->holds = 1;
      self->runs = 0;
      break;
    case 1:
      if (self->alive && self->loaded && !(flags & TN_SUSPEND_DROP_STATE)) {
        require(tn_model_suspend(self->model, flags, NULL) == TN_STATEFUL);
        break;
      }
      require(tn_model_suspend(self->model, flags, NULL) == alive);
      self->held |= (flags & TN_SUSPEND_HOLD) != 0;
      self->loaded = false;
      self->runs = 0;
      break;
    case 2:
      require(tn_model_resume(self->model, 0, NULL) == alive);
      self->held = false;
      self->loaded = true;
      break;
    case 3:
      require(tn_model_reset(self->model, NULL) == alive);
      self->runs = 0;
      break;
    case 4:
      require(tn_model_retain(self->model, NULL) == alive);
      self->holds++;
      break;
    case 5:
      tn_model_release(self->model);
      self->alive = self->alive && --self->holds > 0;
      break;
    default:
      require(run_fake(self->model, 1, &y) == (self->alive && self->held ? TN_SUSPENDED : alive));
      require(!self->alive || self->held || y == (float)(2 + self->runs++));
      self->loaded |= !self->held;
  }
}

static void step_value(actor *self) {
  unsigned slot = pick(self, KEPT_VALUES);
  int *references = &self->references[slot];
  if (*references == 0 && pick(self, 2)) {
    self->values[slot] = make_tensor(TN_INT8, SHAPE(pick(self, 9)), NULL);
    *references = 1;
  } else if (pick(self, 3) == 0) {
    require(tn_value_retain(self->values[slot]) == (*references ? TN_OK : TN_DISPOSED));
    *references += *references > 0;
  } else {
    tn_value_release(self->values[slot]);
    *references -= *references > 0;
  }
  tn_value_release((tn_value){self->model.id});
  tn_queue_drain(self->queue);
}

static void listen(void *context, const tn_event *event) {
  (void)context, read_about(event->model);
}

static void *act(void *context) {
  actor *self = context;
  tn_listener listener = {0};
  for (long step = 0; step < steps; step++) {
    static void (*const kinds[])(actor *) = {step_shared, step_shared, step_own, step_value};
    kinds[pick(self, 4)](self);
    if (pick(self, 200) == 0) {
      tn_listener_remove(listener);
      require(pick(self, 2) || tn_listener_add(7, listen, NULL, &listener, NULL) == TN_OK);
    }
  }
  tn_listener_remove(listener);
  tn_model_dispose(self->model, 0);
  for (int i = 0; i < KEPT_VALUES; i++) {
    while (self->references[i]-- > 0) {
      tn_value_release(self->values[i]);
    }
  }
  return NULL;
}

TEST(random_calls_agree_with_the_model) {
  static actor actors[THREADS];
  pthread_t threads[THREADS];
  const char *seed = getenv("TENURE_SEED");
  steps = getenv("TENURE_LONG") ? 500000 : 6000;
  for (unsigned i = 0; i < THREADS; i++) {
    actors[i].seed = (seed ? strtoull(seed, NULL, 10) : 1) * THREADS + i;
    assert_ok(tn_queue_create(NULL, NULL, &actors[i].queue, &last_error));
    replace_shared(&actors[i], i % SHARED);
  }
  for (int i = 0; i < THREADS; i++) {
    assert_int_equal(pthread_create(&threads[i], NULL, act, &actors[i]), 0);
  }
  for (int i = 0; i < THREADS; i++) {
    pthread_join(threads[i], NULL);
  }
  wait_until(pending == 0);
  for (int i = 0; i < THREADS; i++) {
    tn_queue_detach(actors[i].queue);
    for (shared_model *made = actors[i].made, *older; made; made = older) {
      older = made->older;
      if (!made->closed) {
        tn_model_dispose(made->model, 0);
      }
      wait_until(made->freed == 1);
      free(made);
    }
  }
  assert_int_equal(released, adopted);
}

int main(void) {
  const struct CMUnitTest tests[] = {fake_test(random_calls_agree_with_the_model)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}

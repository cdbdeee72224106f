/* What dispose, trim, suspend and the budget give back, by the operating system's figures. */
#include <pthread.h>
#include <semaphore.h>
#include <sys/stat.h>

#include "suite/suite.h"

/* 100 MiB of scratch in the model of that name. */
#define HUGE_INPUT 25600

static double mib_since(int64_t baseline) { return (double)(resident_bytes() - baseline) / MIB; }

/* After one cycle of a small model, so that the engine's own footprint is left out. */
static int64_t baseline(void) {
  tn_model model = load("scratch");
  assert_gives(model, FLOATS(1), 1024);
  tn_model_dispose(model, 0);
  return resident_bytes();
}

/* ---- One life of the engine's large model, whose steps may be taken on any thread --------------
 */

static struct {
  test_path path;
  uint32_t threads;
  tn_model model;
  tn_io input;
  tn_status status;
  tn_error error;
} life;

static void step_load(void) {
  tn_load_options options = options_for(life.path.text);
  options.threads = life.threads;
  life.status = tn_model_load(&options, &life.model, &life.error);
}

static void step_run(void) {
  for (int i = 0; i < 2 && life.status == TN_OK; i++) {
    tn_io output = {0};
    life.status = run_model(life.model, &life.input, 1, &output, 1);
    life.error = last_error;
    release_all(&output, 1);
  }
}

static void step_dispose(void) { tn_model_dispose(life.model, 0); }

static void step_suspend(void) { life.status = tn_model_suspend(life.model, 0, &life.error); }

static void begin_life(uint32_t threads) {
  release_all(&life.input, 1);
  life.path = dev_path(engine->memory_model);
  life.threads = threads;
  life.input.value =
      strstr(life.path.text, "ocr")    ? make_tensor(TN_FLOAT32, SHAPE(1, 3, 960, 960), NULL)
      : strstr(life.path.text, "pose") ? make_tensor(TN_FLOAT32, SHAPE(1, 256, 256, 3), NULL)
                                       : make_tensor(TN_FLOAT32, SHAPE(1, 512), NULL);
  tn_value_info input = look_at(life.input.value);
  memset(input.data, 0, input.bytes);
}

/* A thread that stays, as a host's would, and so keeps its part of the C heap. */
typedef struct {
  pthread_t thread;
  sem_t go;
  sem_t done;
  void (*step)(void);
} helper;

static void *serve(void *context) {
  helper *self = context;
  while (sem_wait(&self->go) == 0) {
    self->step();
    sem_post(&self->done);
  }
  return NULL;
}

static void take_step(void (*step)(void), int thread) {
  static helper helpers[3];
  if (thread < 0) {
    step();
  } else {
    helper *chosen = &helpers[thread];
    if (!chosen->step) {
      sem_init(&chosen->go, 0, 0);
      sem_init(&chosen->done, 0, 0);
      assert_int_equal(pthread_create(&chosen->thread, NULL, serve, chosen), 0);
    }
    chosen->step = step;
    sem_post(&chosen->go);
    sem_wait(&chosen->done);
  }
  last_error = life.error;
  assert_ok(life.status);
}

/* Returns the MiB that are left after `end`. */
static double live(uint32_t threads, bool on_main, void (*end)(void), double *held) {
  begin_life(threads);
  int64_t before = baseline();
  take_step(step_load, on_main ? -1 : 0);
  take_step(step_run, on_main ? -1 : 1);
  *held = mib_since(before);
  take_step(end, on_main ? -1 : 2);
  double left = mib_since(before);
  print_message("%u thread(s): held %.1f MiB, left %.2f\n", threads, *held, left);
  assert_true(*held > 50);
  return left;
}

static void assert_dispose_returns_it(bool on_main) {
  for (uint32_t threads = 1; threads <= 2; threads++) {
    double held = 0;
    double left = live(threads, on_main, step_dispose, &held);
    assert_at_most(left, held * (1 - engine->returned_share));
  }
}

TEST(dispose_returns_the_memory_on_the_main_thread) { assert_dispose_returns_it(true); }

TEST(dispose_returns_the_memory_across_three_other_threads) { assert_dispose_returns_it(false); }

TEST(a_suspended_model_holds_next_to_nothing) {
  for (int on_main = 0; on_main < 2; on_main++) {
    double held = 0;
    assert_at_most(live(1 + on_main, on_main, step_suspend, &held), engine->residue_mib);
    take_step(step_run, -1);
    step_dispose();
  }
}

/* ---- Scratch and outputs ----------------------------------------------------------------------
 */

TEST(trim_returns_the_scratch_of_a_huge_input) {
  int64_t before = baseline();
  tn_model model = load("scratch");
  assert_gives(model, FLOATS(1), 1024);
  double idle = mib_since(before);
  tn_value_release(run_one(model, ramp(SHAPE(HUGE_INPUT))));
  assert_ok(tn_model_trim(model, &last_error));
  assert_at_most(mib_since(before), idle + 5);
  assert_gives(model, FLOATS(2), 1025);
}

TEST(the_scratch_of_a_huge_input_goes_back_unasked) {
  /* The smaller size is one that the C library keeps, rather than unmaps. */
  for (int64_t size = HUGE_INPUT; size >= HUGE_INPUT / 4; size /= 4) {
    tn_model model = load("scratch");
    assert_gives(model, FLOATS(1), 1024);
    int64_t before = resident_bytes();
    tn_value_release(run_one(model, ramp(SHAPE(size))));
    tn_value_release(run_one(model, ramp(SHAPE(size))));
    for (int i = 0; i < 2000 && mib_since(before) > 10; i++) {
      assert_gives(model, FLOATS(2), 1025);
      sleep_ms(2);
    }
    assert_at_most(mib_since(before), 10);
  }
}

static void idle_until_within(double mib, int64_t before) {
  tn_set_idle_trim(20);
  for (int i = 0; i < 1000 && mib_since(before) > mib; i++) {
    sleep_ms(5);
  }
  tn_set_idle_trim(10000);
  assert_at_most(mib_since(before), mib);
}

TEST(idle_scratch_goes_back_with_no_call) {
  tn_model model = load("scratch");
  assert_gives(model, FLOATS(1), 1024);
  int64_t before = resident_bytes();
  tn_value_release(run_one(model, ramp(SHAPE(HUGE_INPUT / 4))));
  idle_until_within(3, before);
  assert_gives(model, FLOATS(2), 1025);
}

TEST(a_kept_output_holds_only_its_own_bytes) {
  int64_t before = baseline();
  tn_model model = load("scratch");
  tn_value kept = run_one(model, ramp(SHAPE(HUGE_INPUT)));
  tn_model_dispose(model, 0);
  assert_at_most(mib_since(before), engine->residue_mib);
  assert_true(((float *)look_at(kept).data)[HUGE_INPUT - 1] == HUGE_INPUT - 1 + 1023);
  tn_value_release(kept);
}

/* ---- Limits -----------------------------------------------------------------------------------
 */

static void run_big(tn_model model) {
  tn_value y = run_one(model, ramp(SHAPE(1, 512)));
  assert_true(((float *)look_at(y).data)[33] == 1);
  tn_value_release(y);
}

TEST(the_reported_bytes_are_near_the_measured_ones) {
  int64_t before = baseline();
  tn_model model = load("big");
  run_big(model);
  double measured = mib_since(before);
  double reported = (double)memory_of(model).total.now / MIB;
  assert_at_most(reported, measured * 1.1);
  assert_at_most(measured, reported * 1.1);
}

TEST(a_model_larger_than_its_cap_is_refused_and_leaves_nothing) {
  int64_t before = baseline();
  test_path path = made("big");
  tn_load_options options = options_for(path.text);
  options.memory_cap = 32 << 20;
  tn_model model;
  assert_fails(tn_model_load(&options, &model, &last_error), TN_OVER_BUDGET, "cap");
  assert_at_most(mib_since(before), engine->residue_mib);
}

TEST(models_take_turns_under_a_budget) {
  int64_t before = baseline();
  tn_model models[5] = {load("big")};
  run_big(models[0]);
  double budget = 2.6 * mib_since(before);
  assert_ok(tn_set_budget((uint64_t)(budget * MIB), 0, &last_error));
  uint64_t seed = 1;
  for (size_t i = 1; i < 10; i++) {
    if (i < COUNT(models)) {
      models[i] = load("big");
    }
    run_big(models[i < COUNT(models) ? i : next_random(&seed) % COUNT(models)]);
    assert_at_most(mib_since(before), budget * 1.1);
  }
}

/* Wine makes a megabyte of each new thread resident, so tests/windows/test_memory.c stands in. */
#ifdef _WIN32
#define LIGHT_THREADS (~0U)
#else
#define LIGHT_THREADS 0
#endif

int main(int argc, char **argv) {
  const suite_case cases[] = {
      CASE(dispose_returns_the_memory_on_the_main_thread, LIGHT_THREADS),
      CASE(dispose_returns_the_memory_across_three_other_threads, LIGHT_THREADS),
      CASE(a_suspended_model_holds_next_to_nothing, LIGHT_THREADS),
      CASE(trim_returns_the_scratch_of_a_huge_input, 0),
      CASE(the_scratch_of_a_huge_input_goes_back_unasked, 0),
      CASE(idle_scratch_goes_back_with_no_call, 0),
      CASE(a_kept_output_holds_only_its_own_bytes, 0),
      CASE(the_reported_bytes_are_near_the_measured_ones, 0),
      CASE(a_model_larger_than_its_cap_is_refused_and_leaves_nothing, 0),
      CASE(models_take_turns_under_a_budget, 0),
  };
  return run_suite(argc, argv, cases, COUNT(cases));
}

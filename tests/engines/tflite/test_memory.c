/* Both engines' memory, by the operating system's figures. */
#include <pthread.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "engines/tflite/lite.h"

#define POSE "pose_landmark_heavy"
#define HUGE_INPUT 32768 /* 128 MiB of scratch */

typedef struct {
  const char *engine;
  tn_model model;
  tn_io input;
  tn_status status;
} job;

static int64_t baseline(const char *engine) {
  tn_model model = load_on(engine, "batch");
  assert_ok(try_floats(model, SHAPE(1, 3), NULL, NULL));
  tn_model_dispose(model, 0);
  return resident_bytes();
}

static void *load_pose(void *context) {
  job *j = context;
  j->status = try_load(j->engine, POSE, (tn_load_options){0}, &j->model);
  return NULL;
}

static void *run_pose(void *context) {
  job *j = context;
  tn_io outputs[5] = {0};
  j->status = run_model(j->model, &j->input, 1, outputs, 5);
  release_all(outputs, 5);
  return NULL;
}

static void *trim(void *context) {
  job *j = context;
  j->status = tn_model_trim(j->model, NULL);
  return NULL;
}

static void *dispose(void *context) {
  tn_model_dispose(((job *)context)->model, 0);
  return NULL;
}

static int64_t step(void *(*action)(void *), job *j, bool elsewhere) {
  pthread_t thread;
  if (elsewhere) {
    assert_int_equal(pthread_create(&thread, NULL, action, j), 0);
    pthread_join(thread, NULL);
  } else {
    action(j);
  }
  assert_int_equal(j->status, TN_OK);
  return resident_bytes();
}

static void pose_gives_its_memory_back(void **engine) {
  struct stat file;
  assert_int_equal(stat(lite_path(POSE).text, &file), 0);
  job j = {.engine = *engine, .input.value = make_tensor(TN_FLOAT32, SHAPE(1, 256, 256, 3), NULL)};
  for (int elsewhere = 0; elsewhere < 2; elsewhere++) {
    int64_t before = baseline(*engine);
    step(load_pose, &j, elsewhere);
    int64_t held = step(run_pose, &j, elsewhere) - before;
    int64_t trimmed = step(trim, &j, elsewhere) - before;
    step(run_pose, &j, elsewhere);
    int64_t left = step(dispose, &j, elsewhere) - before;
    print_message("held %.1f MiB, trimmed %.1f, left %.2f\n", (double)held / MIB,
                  (double)trimmed / MIB, (double)left / MIB);
    assert_at_most(2 * file.st_size, held);
    assert_at_most(trimmed, (double)file.st_size + 0.1 * (double)held);
    assert_at_most(left, 0.01 * (double)held);
  }
  release_all(&j.input, 1);
}

/* Loaded plainly, it has 27 MiB of file, 53 of packed weights and 27 of scratch. */
static void a_prepared_pose_holds_only_its_scratch(void **engine) {
  tn_model_dispose(load_prepared(*engine, POSE), 0);
  job j = {.engine = *engine, .input.value = make_tensor(TN_FLOAT32, SHAPE(1, 256, 256, 3), NULL)};
  int64_t before = baseline(*engine);
  j.model = load_prepared(*engine, POSE);
  for (int round = 0; round < 2; round++) {
    int64_t held = step(run_pose, &j, false) - before;
    int64_t mapped = mapped_bytes(scratch_path("cache").text);
    int64_t trimmed = step(trim, &j, false) - before;
    print_message("held %.1f MiB and mapped %.1f, trimmed %.2f\n", (double)held / MIB,
                  (double)mapped / MIB, (double)trimmed / MIB);
    assert_at_most(held, 32 * MIB);
    assert_in_range(mapped, 50 << 20, 66 << 20); /* the packed weights, and little of the model */
    assert_at_most(trimmed, MIB);
  }
  step(dispose, &j, false);
  release_all(&j.input, 1);
}

static void trim_undoes_one_huge_input(void **engine) {
  int64_t before = baseline(*engine);
  tn_model model = load_on(*engine, "scratch");
  assert_ok(try_floats(model, SHAPE(HUGE_INPUT), NULL, NULL));
  int64_t held = resident_bytes() - before;
  assert_ok(tn_model_trim(model, &last_error));
  int64_t trimmed = resident_bytes() - before;
  print_message("held %.1f MiB, trimmed %.2f\n", (double)held / MIB, (double)trimmed / MIB);
  assert_at_most(100 * MIB, held);
  assert_at_most(trimmed, 0.1 * (double)held);
  assert_gives(model, SHAPE(1), (float[]){1}, FLOATS(1024));
  tn_model_dispose(model, 0);
}

/* The small input in between leaves the scratch at its largest, but hides its size. */
static void trim_takes_a_stateful_models_scratch_and_leaves_its_state(void **engine) {
  const char *const names[] = {"counts_in_xnnpack", "counts_in_the_arena"};
  for (size_t i = 0; i < 2; i++) {
    int64_t before = baseline(*engine);
    tn_model model = load_on(*engine, names[i]);
    float count = 5;
    for (int round = 0; round < 2; round++) {
      count++;
      assert_gives(model, SHAPE(8192, 1), NULL, FLOATS(8192 * count));
      if (round == 0) {
        count++;
        assert_gives(model, SHAPE(2, 1), NULL, FLOATS(2 * count));
      }
      int64_t held = resident_bytes() - before;
      assert_ok(tn_model_trim(model, &last_error));
      int64_t trimmed = resident_bytes() - before;
      print_message("held %.1f MiB, trimmed %.2f\n", (double)held / MIB, (double)trimmed / MIB);
      assert_at_most(30 * MIB, held);
      assert_at_most(trimmed, 0.05 * (double)held);
      tn_memory memory = {.size = sizeof memory};
      assert_ok(tn_model_memory(model, &memory, &last_error));
      assert_at_most(memory.total.now, 0.05 * (double)held);
    }
    assert_gives(model, SHAPE(8192, 1), NULL, FLOATS(8192 * (count + 1)));
    tn_model_dispose(model, 0);
  }
}

static long faults(void) {
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_minflt;
}

static void a_cap_refuses_before_pages_are_touched(void **engine) {
  tn_model model;
  assert_ok(try_load(*engine, "scratch", (tn_load_options){.memory_cap = 32 << 20}, &model));
  int64_t before = resident_bytes();
  long faults_before = faults();
  assert_fails(try_floats(model, SHAPE(HUGE_INPUT), NULL, NULL), TN_OVER_BUDGET, "");
  assert_at_most(faults() - faults_before, 256);
  assert_at_most(resident_bytes() - before, MIB);
  assert_ok(try_floats(model, SHAPE(2048), NULL, NULL));
  tn_model_dispose(model, 0);
}

static void a_run_that_the_system_cannot_hold_is_an_error(void **engine) {
  tn_model model = load_on(*engine, "scratch");
  struct rlimit usual;
  getrlimit(RLIMIT_DATA, &usual);
  setrlimit(RLIMIT_DATA, &(struct rlimit){1 << 30, usual.rlim_max});
  tn_status status = try_floats(model, SHAPE(1 << 20), NULL, NULL);
  setrlimit(RLIMIT_DATA, &usual);
  assert_fails(status, TN_NO_MEMORY, "the system refuses");
  assert_gives(model, SHAPE(1), (float[]){1}, FLOATS(1024));
  tn_model_dispose(model, 0);
}

static void a_budget_counts_what_a_rebuild_takes(void **engine) {
  tn_model model = load_on(*engine, POSE);
  assert_ok(tn_model_trim(model, &last_error));
  assert_ok(tn_set_budget(70 << 20, 0, &last_error));
  long faults_before = faults();
  tn_status status = try_floats(model, SHAPE(1, 256, 256, 3), NULL, NULL);
  assert_int_equal(tn_set_budget(0, 0, NULL), TN_OK);
  assert_fails(status, TN_OVER_BUDGET, "");
  assert_at_most(faults() - faults_before, 1024);
  tn_model_dispose(model, 0);
}

/* Each signature has scratch of its own, which stays after its run. */
static void a_budget_for_one_signature_lets_two_take_turns(void **engine) {
  const char *const keys[] = {"neg", "abs", "neg"};
  tn_model model = load_on(*engine, "two_resizable");
  tn_io input = {.value = make_tensor(TN_FLOAT32, SHAPE(4 << 20), NULL)};
  tn_status status = tn_set_budget(40 << 20, 0, &last_error);
  for (size_t i = 0; status == TN_OK && i < 3; i++) {
    tn_run run = {.size = sizeof run, .signature = keys[i], .inputs = &input, .input_count = 1};
    status = tn_model_run(model, &run, &last_error);
  }
  assert_int_equal(tn_set_budget(0, 0, NULL), TN_OK);
  assert_ok(status);
  release_all(&input, 1);
  tn_model_dispose(model, 0);
}

/* Its last layer would need 512 MiB at the input's size. */
static void a_cap_allows_for_strides(void **engine) {
  tn_model model;
  assert_ok(try_load(*engine, "strided", (tn_load_options){.memory_cap = 64 << 20}, &model));
  assert_ok(try_floats(model, SHAPE(1, 1024, 1024, 4), NULL, NULL));
  assert_fails(try_floats(model, SHAPE(1, 2048, 2048, 4), NULL, NULL), TN_OVER_BUDGET, "");
  tn_model_dispose(model, 0);
}

static void a_load_leaves_what_it_does_not_write_out_of_memory(void **engine) {
  static const char *const names[] = {"enlarging", "large_arena"};
  for (size_t i = 0; i < 2; i++) {
    int64_t before = baseline(*engine);
    tn_model model = load_on(*engine, names[i]);
    assert_delegates(model, "xnnpack");
    assert_at_most(resident_bytes() - before, 12 * MIB);
    tn_model_dispose(model, 0);
  }
}

/* Each failure leaves words in the engine, and each new shape makes its delegate start again. */
static void failures_and_resizes_leave_memory_flat(void **engine) {
  tn_model fails = load_on(*engine, "fails");
  tn_model batch = load_on(*engine, "batch");
  tn_io inputs[] = {{.name = "index", .value = make_tensor(TN_INT32, SHAPE(1), (int32_t[]){-100})},
                    {.name = "x", .value = make_tensor(TN_FLOAT32, SHAPE(4), NULL)}};
  int64_t before = 0;
  for (int round = 0; round < 10000; round++) {
    before = round == 100 ? resident_bytes() : before;
    assert_fails(run_model(fails, inputs, 2, NULL, 0), TN_ENGINE_FAILED, "GATHER");
    assert_ok(try_floats(batch, SHAPE(round % 3, 3), NULL, NULL));
  }
  assert_at_most(resident_bytes() - before, MIB / 2);
  release_all(inputs, 2);
  tn_model_dispose(fails, 0);
  tn_model_dispose(batch, 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      ON_BOTH(pose_gives_its_memory_back),
      ON_BOTH(a_prepared_pose_holds_only_its_scratch),
      ON_BOTH(trim_undoes_one_huge_input),
      ON_BOTH(trim_takes_a_stateful_models_scratch_and_leaves_its_state),
      ON_BOTH(a_cap_refuses_before_pages_are_touched),
      ON_BOTH(a_run_that_the_system_cannot_hold_is_an_error),
      ON_BOTH(a_budget_counts_what_a_rebuild_takes),
      ON_BOTH(a_budget_for_one_signature_lets_two_take_turns),
      ON_BOTH(a_cap_allows_for_strides),
      ON_BOTH(a_load_leaves_what_it_does_not_write_out_of_memory),
      ON_BOTH(failures_and_resizes_leave_memory_flat),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

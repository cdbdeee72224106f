/* A forked child runs or disposes a model whose threads stayed in the parent. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "engines/tflite/api.h"
#include "engines/tflite/lite.h"

#define POSE SHAPE(1, 256, 256, 3)

static void *sleep_for_ever(void *unused) {
  pause();
  return unused;
}

/* Of what the model took. The child's own threads take over the descriptors of the model's, so a
 * join of one of those would hang. */
static int percent_returned(const char *engine, const char *name, const char *delegate,
                            uint32_t threads, uint32_t rank, const int64_t *shape) {
  tn_model_dispose(load_on(engine, "batch"), 0);
  int64_t baseline = resident_bytes();
  tn_model model;
  tn_load_options options = {
      .threads = threads, .delegates = &(tn_delegate){.name = delegate}, .delegate_count = 1};
  assert_ok(try_load(engine, name, options, &model));
  assert_ok(try_floats(model, rank, shape, NULL, NULL));
  sleep_ms(100); /* until the pools' threads are asleep */
  pid_t child = fork();
  if (child == 0) {
    alarm(60);
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    for (uint32_t i = 0; i < 3 * threads; i++) {
      pthread_create(&(pthread_t){0}, NULL, sleep_for_ever, NULL);
    }
    int64_t before = resident_bytes();
    tn_model_dispose(model, 0);
    int64_t percent = (before - resident_bytes()) * 100 / (before - baseline);
    bool works = try_load(engine, name, options, &model) == TN_OK &&
                 try_floats(model, rank, shape, NULL, NULL) == TN_OK;
    tn_model_dispose(model, 0);
    _exit(works && percent > 0 ? (int)percent : 0);
  }
  int status;
  assert_int_equal(waitpid(child, &status, 0), child);
  assert_true(WIFEXITED(status));
  print_message("%s with %s, threads %u: %d%% of %.0f MiB went back\n", name, delegate, threads,
                WEXITSTATUS(status), (double)(resident_bytes() - baseline) / MIB);
  assert_ok(try_floats(model, rank, shape, NULL, NULL));
  tn_model_dispose(model, 0);
  return WEXITSTATUS(status);
}

static void weights_go_back(void **engine) {
  assert_at_most(95, percent_returned(*engine, "pose_landmark_heavy", "xnnpack", 1, POSE));
  assert_at_most(95, percent_returned(*engine, "pose_landmark_heavy", "xnnpack", 4, POSE));
}

static void scratch_goes_back(void **engine) {
  assert_at_most(95, percent_returned(*engine, "scratch", "xnnpack", 4, SHAPE(32768)));
}

/* These run on the pools of ruy and Eigen. */
static void the_built_in_kernels_memory_goes_back(void **engine) {
  assert_at_most(95, percent_returned(*engine, "pose_landmark_lite", "cpu", 4, POSE));
}

static int64_t unshared_bytes(void) {
  char line[256];
  long kib = -1;
  FILE *figures = fopen("/proc/self/smaps_rollup", "r");
  while (kib < 0 && fgets(line, sizeof line, figures)) {
    kib = strncmp(line, "Private_Dirty:", 14) == 0 ? strtol(line + 14, NULL, 10) : -1;
  }
  fclose(figures);
  return (int64_t)kib * 1024;
}

static void assert_same_answer(tn_model model, tn_value expected) {
  assert_gives(model, POSE, NULL, look_at(expected).count, look_at(expected).data);
}

/* Of Pose's 107 MiB, 27 are scratch. */
static void a_child_shares_the_weights_that_its_parent_packed(void **engine) {
  for (uint32_t threads = 1; threads <= 3; threads += 2) {
    tn_model model;
    tn_value expected;
    tn_load_options options = {.threads = threads, .cache = TN_CACHE_OFF};
    assert_ok(try_load(*engine, "pose_landmark_heavy", options, &model));
    assert_ok(try_floats(model, POSE, NULL, &expected));
    pid_t child = fork(); /* while the pool's threads may still be awake */
    if (child == 0) {
      alarm(120);
      setenv("CMOCKA_TEST_ABORT", "1", 1);
      int64_t before = unshared_bytes();
      for (int round = 0; round < 2; round++) {
        assert_same_answer(model, expected);
        assert_at_most(unshared_bytes() - before, 40 * MIB);
        assert_ok(tn_model_trim(model, &last_error));
      }
      tn_model_dispose(model, 0);
      _exit(0);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    assert_same_answer(model, expected);
    tn_value_release(expected);
    tn_model_dispose(model, 0);
  }
}

static tfl_status (*real_allocate)(tfl_interpreter *interpreter);

static tfl_status take_nothing(tfl_context *context, tfl_delegate *delegate) {
  (void)context, (void)delegate;
  return TFL_OK;
}

static tfl_status apply_and_allocate(tfl_interpreter *interpreter) {
  static tfl_delegate own = {.prepare = take_nothing, .flags = TFL_DELEGATE_ALLOWS_DYNAMIC_TENSORS};
  tn__tfl.TfLiteInterpreterModifyGraphWithDelegate(interpreter, &own);
  return real_allocate(interpreter);
}

/* Its pool would be out of reach. */
static void an_interpreter_with_a_delegate_of_the_librarys_own_is_left(void **state) {
  (void)state;
  assert_ok(tn_engine_start("tflite", NULL, NULL, &last_error));
  real_allocate = tn__tfl.TfLiteInterpreterAllocateTensors;
  tn__tfl.TfLiteInterpreterAllocateTensors = apply_and_allocate;
  int percent = percent_returned("tflite", "pose_landmark_lite", "cpu", 4, POSE);
  tn__tfl.TfLiteInterpreterAllocateTensors = real_allocate;
  assert_in_range(percent, 1, 80);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      ON_BOTH(weights_go_back),
      ON_BOTH(scratch_goes_back),
      ON_BOTH(a_child_shares_the_weights_that_its_parent_packed),
      ON_BOTH(the_built_in_kernels_memory_goes_back),
      cmocka_unit_test(an_interpreter_with_a_delegate_of_the_librarys_own_is_left),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

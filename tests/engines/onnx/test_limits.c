/* The region as a model's user meets it. */
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "helpers.h"
#include "os/os.h"

enum { CAP = 32 << 20 };

/* ThreadSanitizer cannot see how the engine's pools synchronize, nor let a forked child have one.
 */
#ifdef __SANITIZE_THREAD__
#define THREADS 1
#else
#define THREADS 3
#endif

static void a_run_over_the_cap_leaves_the_model_usable(void **state) {
  (void)state;
  test_path path = onnx_path("fill");
  tn_setting parallel = {"onnx.execution", "parallel"};
  for (uint32_t way = 0; way < 3; way++) {
    tn_load_options options = {.path = path.text,
                               .memory_cap = CAP,
                               .threads = way ? THREADS : 1,
                               .settings = &parallel,
                               .setting_count = way == 2};
    tn_model model;
    tn_value y;
    assert_ok(try_load(options, &model));
    for (int round = 0; round < 3; round++) {
      take_logs();
      assert_fails(try_run(model, int64_of(CAP / 4 + 1), &y), TN_OVER_BUDGET, "cap");
      assert_true(*take_logs() < '2'); /* no warning or error of the engine's about our refusal */
      assert_at_most(memory_of(model).scratch.now, 1 << 20);
      check_floats(run_one(model, int64_of(CAP / 16)), 1);
    }
    if (way < 2) {
      assert_at_most(memory_of(model).scratch.peak, CAP / 2.0);
    }
    tn_model_dispose(model, 0);
  }
}

static void an_absurd_request_is_an_error(void **state) {
  (void)state;
  tn_model model = load("fill");
  tn_value y;
  assert_fails(try_run(model, int64_of((int64_t)1 << 50), &y), TN_NO_MEMORY, "memory");
  check_floats(run_one(model, int64_of(1)), 1);
  tn_model_dispose(model, 0);
}

static void excess_goes_back_when_the_input_does_not_show_it(void **state) {
  (void)state;
  tn_model model = load("fill");
  for (int i = 0; i < 40; i++) {
    check_floats(run_one(model, int64_of(1 << 21)), 1);
    assert_true(memory_of(model).scratch.now >= 8 << 20);
  }
  for (int i = 0; i < 3; i++) {
    check_floats(run_one(model, int64_of(10)), 1);
  }
  assert_at_most(memory_of(model).scratch.now, 1 << 20);
  tn_model_dispose(model, 0);
}

static void a_forked_child_frees_outputs_and_runs_with_threads(void **state) {
  (void)state;
  test_path path = onnx_path("identity_float32");
  tn_model model;
  assert_ok(try_load((tn_load_options){.path = path.text, .threads = THREADS}, &model));
  tn_value kept = run_one(model, make_tensor(TN_FLOAT32, SHAPE(1 << 20), NULL));
  pid_t child = fork();
  if (child == 0) {
    alarm(60);
    tn_value y;
    tn_value_release(kept);
    bool right = try_run(model, FLOATS(7), &y) == TN_OK && *(float *)look_at(y).data == 7;
    tn_model_dispose(model, 0);
    _exit(right && tn_shutdown(1000) == TN_OK ? 0 : 1);
  }
  int status;
  assert_int_equal(waitpid(child, &status, 0), child);
  assert_int_equal(status, 0);
  tn_value_release(kept);
  tn_model_dispose(model, 0);
}

static tn_status cycle(const char *name, tn_io *inputs, size_t input_count, size_t output_count) {
  test_path path = onnx_path(name);
  tn_model model;
  tn_io outputs[4] = {0};
  tn_status status = try_load((tn_load_options){.path = path.text, .threads = THREADS}, &model);
  if (status == TN_OK) {
    status = run_model(model, inputs, input_count, outputs, output_count);
    release_all(outputs, output_count);
    tn_model_dispose(model, 0);
  }
  return status;
}

static void sweep(const char *name, tn_io *inputs, size_t input_count, size_t output_count) {
  assert_ok(cycle(name, inputs, input_count, output_count));
  long blocks = tn__live_blocks();
  bool failed = true;
  for (long nth = 2; failed; nth++) {
    tn__fault_arm(nth / 2, nth % 2);
    tn_status status = cycle(name, inputs, input_count, output_count);
    failed = tn__fault_disarm();
    assert_true(failed || status == TN_OK);
    assert_int_equal(tn__live_blocks(), blocks);
  }
  release_all(inputs, input_count);
}

static void every_request_may_fail(void **state) {
  (void)state;
  sweep("twice", (tn_io[]){{.value = make_tensor(TN_FLOAT32, SHAPE(1 << 18), NULL)}}, 1, 4);
  sweep("classifier", (tn_io[]){{.value = make_tensor(TN_FLOAT32, SHAPE(1, 4), NULL)}}, 1, 2);
  sweep("exclaim", (tn_io[]){{.value = make_tensor(TN_STRING, SHAPE(1), &(tn_string){"a", 1})}}, 1,
        1);
  sweep("everywhere",
        (tn_io[]){{.value = make_tensor(TN_FLOAT32, SHAPE(2048), NULL)},
                  {.value = make_tensor(TN_BOOL, 0, NULL, (bool[]){true})}},
        2, 1);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_run_over_the_cap_leaves_the_model_usable),
      cmocka_unit_test(an_absurd_request_is_an_error),
      cmocka_unit_test(excess_goes_back_when_the_input_does_not_show_it),
      cmocka_unit_test(a_forked_child_frees_outputs_and_runs_with_threads),
      cmocka_unit_test(every_request_may_fail),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

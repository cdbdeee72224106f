/* Each path many times over, by the operating system's figure. */
#include <stdlib.h>

#include "helpers.h"

static tn_model model;
static tn_io inputs[2];

/* The limit is under 3 bytes a call in the long form. */
static void check_flat(void (*call)(void), int quick_count) {
  int count = getenv("TENURE_LONG") ? 100000 : quick_count;
  for (int i = 0; i < 200; i++) {
    call();
  }
  int64_t before = resident_bytes();
  for (int i = 0; i < count; i++) {
    call();
  }
  assert_at_most(resident_bytes() - before, count < 10000 ? 64 << 10 : 256 << 10);
  release_all(inputs, 2);
  tn_model_dispose(model, 0);
}

static tn_status run_with(size_t input_count, size_t output_count, const tn_setting *settings,
                          size_t count) {
  tn_io outputs[4] = {0};
  tn_run run = {sizeof run,
                NULL,
                inputs,
                input_count,
                outputs,
                output_count,
                .settings = settings,
                .setting_count = count};
  tn_status status = tn_model_run(model, &run, &last_error);
  release_all(outputs, output_count);
  return status;
}

static void fail_inside(void) { assert_int_equal(run_with(2, 1, NULL, 0), TN_ENGINE_FAILED); }

static void runs_that_fail_in_the_engine(void **state) {
  (void)state;
  model = load("fails");
  inputs[0].value = make_tensor(TN_INT32, SHAPE(1), (int32_t[]){-100});
  inputs[1].value = FLOATS(1, 2, 3, 4);
  check_flat(fail_inside, 100000);
}

static void pass_the_cap(void) { assert_int_equal(run_with(1, 1, NULL, 0), TN_OVER_BUDGET); }

static void runs_over_the_cap(void **state) {
  (void)state;
  test_path path = onnx_path("fill");
  assert_ok(try_load((tn_load_options){.path = path.text, .memory_cap = 32 << 20}, &model));
  inputs[0].value = int64_of(1 << 26);
  check_flat(pass_the_cap, 20000);
}

static void give_settings(void) {
  assert_int_equal(run_with(1, 1, SETTINGS({"onnx.log_id", "x"}, {"onnx.terminate", "true"})),
                   TN_CANCELLED);
  assert_int_equal(run_with(1, 1, SETTINGS({"onnx.config.a", "b"}, {"onnx.log_level", "9"})),
                   TN_INVALID_ARGUMENT);
  assert_ok(run_with(1, 1, SETTINGS({"onnx.log_id", "x"})));
}

static void runs_with_settings(void **state) {
  (void)state;
  model = load("exclaim");
  inputs[0].value = make_tensor(TN_STRING, SHAPE(1), &(tn_string){"more than a short string", 24});
  check_flat(give_settings, 100000);
}

static void classify(void) { assert_ok(run_with(1, 2, NULL, 0)); }

static void runs_that_give_maps(void **state) {
  (void)state;
  model = load("classifier");
  inputs[0].value = make_tensor(TN_FLOAT32, SHAPE(2, 4), NULL);
  check_flat(classify, 20000);
}

static void describe(void) {
  tn_info *info;
  tn_model fresh = load("metadata");
  assert_ok(tn_model_info(fresh, &info, &last_error));
  tn_free(info);
  tn_model_dispose(fresh, 0);
  tn_model_dispose(load("map"), 0);
}

static void fail_to_load(void) {
  tn_model none;
  assert_int_equal(try_load_with("missing_op", NULL, 0, &none), TN_UNSUPPORTED);
  assert_int_equal(try_load_with("sparse", NULL, 0, &none), TN_UNSUPPORTED);
  assert_int_equal(try_load_with("past_the_end", NULL, 0, &none), TN_BAD_MODEL);
  assert_int_equal(try_load_with("fill", SETTINGS({"onnx.no", "1"}), &none), TN_INVALID_ARGUMENT);
}

static void loads_that_describe_a_model(void **state) { (void)state, check_flat(describe, 2000); }

static void loads_that_fail(void **state) { (void)state, check_flat(fail_to_load, 2000); }

int main(int argc, char **argv) {
  cmocka_set_test_filter(argc > 1 ? argv[1] : NULL);
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(runs_that_fail_in_the_engine), cmocka_unit_test(runs_over_the_cap),
      cmocka_unit_test(runs_with_settings),           cmocka_unit_test(runs_that_give_maps),
      cmocka_unit_test(loads_that_describe_a_model),  cmocka_unit_test(loads_that_fail),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

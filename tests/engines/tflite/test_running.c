/* Signatures, and stopping a run. */
#include <time.h>

#include "engines/tflite/api.h"
#include "engines/tflite/lite.h"

static void runs_every_signature(void **state) {
  (void)state;
  const struct {
    const char *key;
    float y[2];
  } cases[] = {
      {"square", {9, 16}}, {"serving_default", {4, 5}}, {"double", {6, 8}}, {"square", {9, 16}}};
  tn_model model = load_on(NULL, "signatures");
  tn_info *info;
  assert_ok(tn_model_info(model, &info, &last_error));
  assert_string_equal(info->engine, "tflite");
  tn_free(info);
  tn_io input = {.name = "x", .value = make_tensor(TN_FLOAT32, SHAPE(2), (float[]){3, 4})};
  for (size_t i = 0; i < 8; i++) {
    tn_io output = {.name = "y"};
    tn_run run = {.size = sizeof run,
                  .signature = cases[i % 4].key,
                  .inputs = &input,
                  .input_count = 1,
                  .outputs = &output,
                  .output_count = 1};
    assert_ok(tn_model_run(model, &run, &last_error));
    assert_floats(output.value, 2, cases[i % 4].y);
    release_all(&output, 1);
    if (i == 3) {
      assert_ok(tn_model_trim(model, &last_error));
    }
  }
  release_all(&input, 1);
  tn_model_dispose(model, 0);
}

static void resizes_in_a_later_signature(void **state) {
  (void)state;
  const char *const engines[] = {"tflite", "litert"};
  for (size_t e = 0; e < 2; e++) {
    tn_model model = load_on(engines[e], "two_resizable");
    for (int64_t i = 0; i < 8; i++) {
      int64_t count = 3 - i / 2;
      tn_io input = {.value = make_tensor(TN_FLOAT32, 1, &count, (float[]){-1, 2, -3})};
      tn_io output = {0};
      tn_run run = {.size = sizeof run,
                    .signature = i % 2 ? "abs" : "neg",
                    .inputs = &input,
                    .input_count = 1,
                    .outputs = &output,
                    .output_count = 1};
      assert_ok(tn_model_run(model, &run, &last_error));
      assert_floats(output.value, (size_t)count, (float[]){1, i % 2 ? 2 : -2, 3});
      release_all(&input, 1);
      release_all(&output, 1);
    }
    tn_model_dispose(model, 0);
  }
}

static void a_deadline_stops_a_run(void **state) {
  (void)state;
  tn_model model = load_on("tflite", "slow");
  tn_io input = {.value = make_tensor(TN_INT32, SHAPE(1), (int32_t[]){INT32_MAX})};
  tn_io output = {0};
  tn_run run = {.size = sizeof run, .inputs = &input, .input_count = 1, .timeout_ms = 200};
  assert_fails(tn_model_run(model, &run, &last_error), TN_TIMED_OUT, "");
  *(int32_t *)look_at(input.value).data = 3;
  assert_ok(run_model(model, &input, 1, &output, 1));
  assert_floats(output.value, FLOATS(3));
  release_all(&input, 1);
  release_all(&output, 1);
  tn_model_dispose(model, 0);
}

static tn_token token;
static tfl_status (*real_invoke)(tfl_interpreter *interpreter);

static tfl_status cancel_and_invoke(tfl_interpreter *interpreter) {
  tn_token_cancel(token);
  return real_invoke(interpreter);
}

static void a_cancel_at_the_last_moment_is_not_lost(void **state) {
  (void)state;
  tn_model model = load_on("tflite", "slow");
  tn_io input = {.value = make_tensor(TN_INT32, SHAPE(1), (int32_t[]){3})};
  tn_io output = {0};
  assert_ok(tn_token_create(&token, &last_error));
  tn_run run = {.size = sizeof run, .inputs = &input, .input_count = 1, .token = token};
  real_invoke = tn__tfl.TfLiteInterpreterInvoke;
  tn__tfl.TfLiteInterpreterInvoke = cancel_and_invoke;
  tn_status status = tn_model_run(model, &run, &last_error);
  tn__tfl.TfLiteInterpreterInvoke = real_invoke;
  assert_fails(status, TN_CANCELLED, "");
  assert_ok(run_model(model, &input, 1, &output, 1));
  assert_floats(output.value, FLOATS(3));
  release_all(&input, 1);
  release_all(&output, 1);
  tn_token_release(token);
  tn_model_dispose(model, 0);
}

static void *cancel_soon(void *unused) {
  nanosleep(&(struct timespec){.tv_nsec = 300000000}, NULL);
  tn_token_cancel(token);
  return unused;
}

/* A whole run is nearly 2 * 10^12 multiplications, which take a core over half a minute. */
static void stops_a_graph_that_xnnpack_has_all_of(void **engine) {
  const char *const names[] = {"long_fixed_chain", "long_chain"};
  tn_io inputs[] = {{.name = "x", .value = make_tensor(TN_FLOAT32, SHAPE(1, 2048, 1024), NULL)},
                    {.name = "w", .value = make_tensor(TN_FLOAT32, SHAPE(1, 1024, 1024), NULL)}};
  ((float *)look_at(inputs[1].value).data)[0] = 1;
  for (size_t i = 0; i < 2; i++) {
    tn_model model = load_on(*engine, names[i]);
    assert_delegates(model, "xnnpack");
    clock_t before = clock();
    tn_run run = {.size = sizeof run, .inputs = inputs, .input_count = 2, .timeout_ms = 300};
    assert_fails(tn_model_run(model, &run, &last_error), TN_TIMED_OUT, "");

    pthread_t thread;
    assert_ok(tn_token_create(&token, &last_error));
    run = (tn_run){.size = sizeof run, .inputs = inputs, .input_count = 2, .token = token};
    assert_int_equal(pthread_create(&thread, NULL, cancel_soon, NULL), 0);
    tn_status status = tn_model_run(model, &run, &last_error);
    pthread_join(thread, NULL);
    tn_token_release(token);
    assert_fails(status, TN_CANCELLED, "");
    assert_at_most((double)(clock() - before) / CLOCKS_PER_SEC, 8);

    if (i == 1) { /* still in its stages */
      tn_io output = {0};
      tn_value_release(inputs[0].value);
      inputs[0].value = make_tensor(TN_FLOAT32, SHAPE(1, 1, 1024), NULL);
      assert_ok(run_model(model, inputs, 2, &output, 1));
      assert_memory_equal(look_at(output.value).data, ((float[]){800, 1}), 2 * sizeof(float));
      release_all(&output, 1);
    }
    tn_model_dispose(model, 0);
  }
  release_all(inputs, 2);
}

static void reads_weights_that_follow_the_graph(void **state) {
  (void)state;
  tn_model model = load_on("tflite", "appended");
  assert_delegates(model, "xnnpack");
  assert_gives(model, SHAPE(2), (float[]){1, 2}, FLOATS(4, 5));
  tn_model_dispose(model, 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(runs_every_signature),
      cmocka_unit_test(resizes_in_a_later_signature),
      cmocka_unit_test(a_deadline_stops_a_run),
      cmocka_unit_test(a_cancel_at_the_last_moment_is_not_lost),
      ON_BOTH(stops_a_graph_that_xnnpack_has_all_of),
      cmocka_unit_test(reads_weights_that_follow_the_graph),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

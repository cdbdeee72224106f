/* What is particular to the .tflite format, on both of its engines. */
#include <string.h>

#include "engines/tflite/lite.h"
#include "os/os.h"

static void keeps_a_variable_tensor_through_resize_and_trim(void **state) {
  (void)state;
  tn_model model = load_on("tflite", "running_sum");
  assert_true(is_stateful(model));
  assert_gives(model, SHAPE(1, 2, 1), (float[]){1, 2}, FLOATS(1, 3));
  assert_gives(model, SHAPE(1, 3, 1), (float[]){1, 1, 1}, FLOATS(4, 5, 6));
  assert_ok(tn_model_trim(model, &last_error));
  assert_gives(model, SHAPE(1, 1, 1), (float[]){4}, FLOATS(10));
  assert_ok(tn_model_reset(model, &last_error));
  assert_gives(model, SHAPE(1, 1, 1), (float[]){4}, FLOATS(4));
  tn_model_dispose(model, 0);
}

static void a_variable_that_is_only_initialized_is_not_state(void **engine) {
  tn_model model = load_on(*engine, "set_once");
  assert_false(is_stateful(model));
  for (int i = 0; i < 2; i++) {
    assert_gives(model, SHAPE(1), (float[]){1}, FLOATS(6));
    assert_gives(model, SHAPE(1), (float[]){2}, FLOATS(7));
    assert_ok(tn_model_trim(model, &last_error));
  }
  tn_model_dispose(model, 0);
}

static void a_variable_may_change_its_size(void **engine) {
  static const float many[4096] = {7};
  const char *const names[] = {"remembers_any_length", "remembers_any_rank"};
  for (size_t i = 0; i < TN_COUNT(names); i++) {
    tn_model model = load_on(*engine, names[i]);
    assert_gives(model, SHAPE(1), (float[]){1}, FLOATS(6));
    assert_gives(model, SHAPE(3), (float[]){2, 3, 4}, FLOATS(2));
    assert_gives(model, SHAPE(4096), many, FLOATS(3));
    assert_gives(model, SHAPE(1), (float[]){1}, FLOATS(8));
    tn_model_dispose(model, 0);
  }
  tn_model model = load_on("litert", "remembers_one");
  assert_delegates(model, "xnnpack");
  tn_model_dispose(model, 0);
}

static void gives_outputs_that_no_operator_of_their_own_writes(void **engine) {
  tn_model model = load_on(*engine, "odd_outputs");
  const int64_t lengths[] = {2, 2, 0, 3, 1, 0, 0, 2};
  for (size_t i = 0; i < sizeof lengths / sizeof *lengths; i++) {
    const float x[] = {(float)i, 20, 30};
    const float y[] = {(float)i + 1, 21, 31};
    size_t count = (size_t)lengths[i];
    tn_io input = {.value = make_tensor(TN_FLOAT32, 1, &lengths[i], x)};
    tn_io outputs[] = {{.name = "same"}, {.name = "constant"}, {.name = "y"}, {.name = "y_again"}};
    assert_ok(run_model(model, &input, 1, outputs, 4));
    assert_ptr_not_equal(look_at(outputs[0].value).data, look_at(input.value).data);
    release_all(&input, 1);
    assert_floats(outputs[0].value, count, x);
    assert_floats(outputs[1].value, FLOATS(7, 8));
    for (size_t output = 2; output < 4; output++) {
      assert_floats(outputs[output].value, count, y);
    }
    release_all(outputs, 4);
  }
  tn_model_dispose(model, 0);
}

static void strings_change_length_and_count(void **engine) {
  const tn_string words[] = {{"a\0b", 3}, {"", 0}, {"a much longer string than the first", 35}};
  const struct {
    size_t first;
    int64_t count;
  } runs[] = {{0, 1}, {2, 1}, {1, 1}, {0, 3}, {0, 0}, {1, 2}};
  const char *const names[] = {"same_strings", "identity_string"};
  for (size_t m = 0; m < 2; m++) {
    tn_model model = load_on(*engine, names[m]);
    for (size_t i = 0; i < sizeof runs / sizeof *runs; i++) {
      const tn_string *fed = &words[runs[i].first];
      tn_io input = {.value = make_tensor(TN_STRING, 1, &runs[i].count, fed)};
      tn_io output = {0};
      assert_ok(run_model(model, &input, 1, &output, 1));
      assert_true(input.copied && output.copied);
      tn_value_info got = look_at(output.value);
      assert_int_equal(got.count, runs[i].count);
      for (int64_t k = 0; k < runs[i].count && runs[i].first + (size_t)k < TN_COUNT(words); k++) {
        const tn_string *word = (const tn_string *)got.data + k;
        assert_int_equal(word->length, fed[k].length);
        assert_memory_equal(word->data, fed[k].data, word->length);
      }
      release_all(&input, 1);
      release_all(&output, 1);
    }
    tn_model_dispose(model, 0);
  }
}

static void takes_any_rank_where_the_file_has_none(void **engine) {
  tn_model model = load_on(*engine, "any_rank");
  assert_gives(model, SHAPE(1, 2), (float[]){1, 2}, FLOATS(2, 3));
  assert_gives(model, 0, NULL, (float[]){5}, FLOATS(6));
  assert_gives(model, SHAPE(1), (float[]){7}, FLOATS(8));
  assert_fails(try_floats(model, SHAPE(1, 1, 1, 1, 1, 1, 1), NULL, NULL), TN_UNSUPPORTED,
               "at most 6");
  assert_gives(model, SHAPE(1, 1, 1, 1, 1, 1), (float[]){8}, FLOATS(9));
  tn_model_dispose(model, 0);
}

static void loads_a_model_that_refuses_the_shape_in_its_file(void **engine) {
  tn_model model = load_on(*engine, "rows_of_four");
  assert_delegates(model, "xnnpack");
  for (int i = 0; i < 2; i++) {
    assert_fails(try_floats(model, SHAPE(3), NULL, NULL), TN_ENGINE_FAILED, "RESHAPE");
    assert_gives(model, SHAPE(4), (float[]){1, 2, 3, 4}, FLOATS(1, 2, 3, 4));
  }
  tn_model_dispose(model, 0);
}

static void names_a_missing_operator_at_load(void **engine) {
  const char *const cases[][2] = {{"missing_op", "custom operator NoSuchOp"},
                                  {"late_custom", "FlexLate. It is one of TensorFlow's own"},
                                  {"future_version", "operator ABS, version 99"},
                                  {"future_operator", "operator number 900"}};
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    tn_model model;
    assert_fails(try_load(*engine, cases[i][0], (tn_load_options){0}, &model), TN_UNSUPPORTED,
                 cases[i][1]);
  }
}

static void describes_quantization_by_channel(void **engine) {
  tn_model model = load_on(*engine, "per_channel");
  tn_info *info;
  assert_ok(tn_model_info(model, &info, &last_error));
  const tn_spec *x = info->default_signature->inputs[0];
  assert_int_equal(x->scale_count, 2);
  assert_int_equal(x->quantized_dimension, 1);
  assert_memory_equal(x->scales, ((float[]){0.5F, 2}), 2 * sizeof(float));
  tn_free(info);
  tn_model_dispose(model, 0);
}

static void uses_xnnpack_unless_told_not_to(void **engine) {
  tn_model model = load_on(*engine, "unsigned");
  assert_delegates(model, "xnnpack");
  tn_model_dispose(model, 0);

  tn_delegate delegate = {.name = "cpu"};
  tn_load_options options = {.delegates = &delegate, .delegate_count = 1};
  assert_ok(try_load(*engine, "unsigned", options, &model));
  assert_delegates(model, "");
  assert_gives(model, SHAPE(2), (float[]){1, 2}, FLOATS(3, 4));
  tn_model_dispose(model, 0);

  model = load_on(*engine, "identity_string");
  assert_delegates(model, "");
  tn_model_dispose(model, 0);
  delegate = (tn_delegate){.name = "xnnpack", .required = true};
  assert_fails(try_load(*engine, "identity_string", options, &model), TN_UNSUPPORTED, "xnnpack");
}

static void refuses_settings_that_it_does_not_have(void **engine) {
  tn_model model;
  tn_setting setting = {strcmp(*engine, "tflite") == 0 ? "tflite.speed" : "litert.speed", "1"};
  tn_load_options options = {.settings = &setting, .setting_count = 1};
  assert_fails(try_load(*engine, "add", options, &model), TN_INVALID_ARGUMENT, ".speed");
  tn_delegate delegate = {.name = "xnnpack", .settings = &setting, .setting_count = 1};
  options = (tn_load_options){.delegates = &delegate, .delegate_count = 1};
  assert_fails(try_load(*engine, "add", options, &model), TN_INVALID_ARGUMENT, ".speed");
}

static void resizes_fixed_dimensions_only_when_told_to(void **engine) {
  static const float ones[] = {1, 1, 1, 1, 1, 1};
  tn_model model = load_on(*engine, "fixed_batch");
  assert_fails(try_floats(model, SHAPE(2, 3), ones, NULL), TN_INVALID_ARGUMENT, "tflite.resize");
  tn_model_dispose(model, 0);

  tn_setting setting = {"tflite.resize", "true"};
  tn_load_options options = {.settings = &setting, .setting_count = 1};
  assert_ok(try_load(*engine, "fixed_batch", options, &model));
  assert_gives(model, SHAPE(2, 3), ones, FLOATS(6, 6));
  assert_gives(model, SHAPE(1, 3), ones, FLOATS(6));
  tn_model_dispose(model, 0);

  assert_ok(try_load(*engine, "strided", options, &model));
  assert_fails(try_floats(model, SHAPE(8, 8, 4), NULL, NULL), TN_ENGINE_FAILED, "CONV_2D");
  assert_ok(try_floats(model, SHAPE(2, 8, 8, 4), NULL, NULL));
  tn_model_dispose(model, 0);

  assert_ok(try_load(*engine, "remembers_one", options, &model));
  assert_gives(model, SHAPE(4096), NULL, FLOATS(6));
  assert_gives(model, SHAPE(1), ones, FLOATS(1));
  tn_model_dispose(model, 0);
}

static void a_signature_with_no_outputs_gives_the_graphs(void **state) {
  (void)state;
  tn_model model = load_on(NULL, "empty_signature");
  assert_gives(model, SHAPE(1, 3), (float[]){1, 1, 1}, FLOATS(6));
  tn_model_dispose(model, 0);
}

static void knows_a_custom_operators_shapes_from_the_load(void **engine) {
  const struct {
    int32_t rank;
    int64_t shape[3];
  } expected[] = {{3, {1, 2, 4}}, {2, {1, 2}}, {2, {1, 2}}, {1, {1}}};
  tn_model model = load_on(*engine, "detect");
  tn_info *info;
  assert_ok(tn_model_info(model, &info, &last_error));
  for (size_t i = 0; i < TN_COUNT(expected); i++) {
    const tn_spec *output = info->default_signature->outputs[i];
    assert_int_equal(output->rank, expected[i].rank);
    assert_memory_equal(output->shape, expected[i].shape, (size_t)output->rank * sizeof(int64_t));
  }
  tn_free(info);
  tn_model_dispose(model, 0);
}

static void a_detector_gives_zeros_past_its_count(void **engine) {
  tn_model model = load_on(*engine, "detect");
  for (int count = 2; count > 0; count--) {
    float scores[] = {0, 2, 0, count == 2 ? 1 : -1};
    tn_io inputs[] = {{.name = "offsets", .value = make_tensor(TN_FLOAT32, SHAPE(1, 2, 4), NULL)},
                      {.name = "scores", .value = make_tensor(TN_FLOAT32, SHAPE(1, 2, 2), scores)}};
    tn_io outputs[] = {{.name = "boxes"}, {.name = "confidences"}, {.name = "count"}};
    assert_ok(run_model(model, inputs, 2, outputs, 3));
    float second = (float)count - 1;
    assert_floats(outputs[0].value,
                  FLOATS(0, 0, 0.5F, 0.5F, second / 2, second / 2, second, second));
    assert_floats(outputs[1].value, FLOATS(2, second));
    assert_floats(outputs[2].value, FLOATS((float)count));
    release_all(inputs, 2);
    release_all(outputs, 3);
  }
  tn_model_dispose(model, 0);
}

static void an_image_too_small_gives_an_answer_or_an_error(void **engine) {
  const tn_delegate delegates[] = {{.name = "xnnpack"}, {.name = "cpu"}};
  for (size_t i = 0; i < TN_COUNT(delegates); i++) {
    tn_model model;
    tn_load_options options = {.delegates = &delegates[i], .delegate_count = 1};
    assert_ok(try_load(*engine, "shrinking", options, &model));
    for (int64_t size = 0; size < 100; size++) {
      tn_status status = try_floats(model, SHAPE(1, size / 10, size % 10, 1), NULL, NULL);
      assert_true(status == TN_OK || status == TN_ENGINE_FAILED);
      assert_gives(model, SHAPE(1, 10, 10, 1), NULL, FLOATS(10));
    }
    tn_model_dispose(model, 0);
  }
}

static void takes_a_subnormal_scale(void **engine) {
  tn_model model = load_on(*engine, "subnormal_scale");
  assert_gives(model, SHAPE(2), (float[]){3, 4}, FLOATS(3, 4));
  tn_model_dispose(model, 0);
}

static void runs_a_variable_tensor_beside_a_recent_operator(void **state) {
  (void)state;
  tn_model model = load_on(NULL, "running_sum_then_dense");
  assert_gives(model, SHAPE(1, 1, 1), (float[]){127}, FLOATS(127, 254));
  assert_gives(model, SHAPE(1, 1, 1), (float[]){127}, FLOATS(254, 508));
  tn_model_dispose(model, 0);
}

static void a_resize_that_would_erase_state_waits_for_a_reset(void **state) {
  (void)state;
  tn_model model = load_on("tflite", "state_like_input");
  assert_gives(model, SHAPE(1), (float[]){5}, FLOATS(5));
  for (int i = 0; i < 2; i++) {
    assert_fails(try_floats(model, SHAPE(2), NULL, NULL), TN_STATEFUL, "Reset the model");
  }
  assert_ok(tn_model_reset(model, &last_error));
  assert_gives(model, SHAPE(2), (float[]){1, 2}, FLOATS(1, 2));
  assert_gives(model, SHAPE(2), (float[]){2, 1}, FLOATS(2, 2));
  tn_model_dispose(model, 0);
}

static void a_file_that_no_engine_runs_gets_each_ones_reason(void **state) {
  (void)state;
  tn_model model;
  assert_fails(try_load(NULL, "missing_op", (tn_load_options){0}, &model), TN_UNSUPPORTED,
               "TFLite 2.");
  assert_contains(last_error.message, "\nLiteRT");
}

static void a_signature_that_does_not_fit_is_passed_over(void **state) {
  (void)state;
  tn_model model = load_on("tflite", "stale_signature");
  assert_gives(model, SHAPE(2), (float[]){1, 2}, FLOATS(4, 5));
  tn_model_dispose(model, 0);
  assert_fails(try_load("litert", "stale_signature", (tn_load_options){0}, &model), TN_UNSUPPORTED,
               "Use the tflite engine");
}

static void the_classic_engine_reports_its_copies(void **state) {
  (void)state;
  tn_model model = load_on("tflite", "batch");
  tn_io input = {.value = make_tensor(TN_FLOAT32, SHAPE(2, 3), NULL)};
  tn_io output = {0};
  assert_ok(run_model(model, &input, 1, &output, 1));
  assert_true(input.copied && output.copied);
  release_all(&input, 1);
  release_all(&output, 1);
  tn_model_dispose(model, 0);
}

/* Fails the nth step of one run. Returns whether there were that many. */
static bool run_with_fault(tn_model model, tn_value x, long nth, tn_status *status) {
  tn_io input = {.value = x};
  tn_io output = {0};
  tn__fault_arm(nth, false);
  *status = run_model(model, &input, 1, &output, 1);
  bool fired = tn__fault_disarm();
  release_all(&input, 1);
  release_all(&output, 1);
  return fired;
}

static void a_resize_that_fails_anywhere_leaves_the_model_usable(void **engine) {
  const char *const names[] = {"positives", "identity_float32", "rows_of_four"};
  for (size_t i = 0; i < TN_COUNT(names); i++) {
    tn_model model = load_on(*engine, names[i]);
    bool fired = true;
    for (long nth = 1; fired; nth++) {
      tn_status status;
      fired = run_with_fault(model, make_tensor(TN_FLOAT32, SHAPE(8), NULL), nth, &status);
      assert_true(fired || status == TN_OK);
      assert_gives(model, SHAPE(4), (float[]){1, 2, 3, 4}, FLOATS(1, 2, 3, 4));
    }
    tn_model_dispose(model, 0);
  }
}

static void a_resize_that_fails_anywhere_keeps_the_state(void **state) {
  (void)state;
  tn_model model = load_on("tflite", "running_sum");
  assert_gives(model, SHAPE(1, 1, 1), (float[]){5}, FLOATS(5));
  bool fired = true;
  for (long nth = 1; fired; nth++) {
    tn_status status;
    fired =
        run_with_fault(model, make_tensor(TN_FLOAT32, SHAPE(1, 1000 * nth, 1), NULL), nth, &status);
    assert_gives(model, SHAPE(1, 1, 1), (float[]){0}, FLOATS(5));
  }
  tn_model_dispose(model, 0);
}

/* An argument is a pattern for the tests to run. */
int main(int count, char **arguments) {
  cmocka_set_test_filter(count > 1 ? arguments[1] : NULL);
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(keeps_a_variable_tensor_through_resize_and_trim),
      ON_BOTH(a_variable_that_is_only_initialized_is_not_state),
      ON_BOTH(a_variable_may_change_its_size),
      ON_BOTH(gives_outputs_that_no_operator_of_their_own_writes),
      ON_BOTH(strings_change_length_and_count),
      ON_BOTH(takes_any_rank_where_the_file_has_none),
      ON_BOTH(loads_a_model_that_refuses_the_shape_in_its_file),
      ON_BOTH(names_a_missing_operator_at_load),
      ON_BOTH(describes_quantization_by_channel),
      ON_BOTH(uses_xnnpack_unless_told_not_to),
      ON_BOTH(a_resize_that_fails_anywhere_leaves_the_model_usable),
      cmocka_unit_test(a_resize_that_fails_anywhere_keeps_the_state),
      ON_BOTH(refuses_settings_that_it_does_not_have),
      ON_BOTH(resizes_fixed_dimensions_only_when_told_to),
      cmocka_unit_test(a_signature_with_no_outputs_gives_the_graphs),
      ON_BOTH(knows_a_custom_operators_shapes_from_the_load),
      ON_BOTH(a_detector_gives_zeros_past_its_count),
      ON_BOTH(an_image_too_small_gives_an_answer_or_an_error),
      ON_BOTH(takes_a_subnormal_scale),
      cmocka_unit_test(runs_a_variable_tensor_beside_a_recent_operator),
      cmocka_unit_test(a_resize_that_would_erase_state_waits_for_a_reset),
      cmocka_unit_test(a_file_that_no_engine_runs_gets_each_ones_reason),
      cmocka_unit_test(a_signature_that_does_not_fit_is_passed_over),
      cmocka_unit_test(the_classic_engine_reports_its_copies),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

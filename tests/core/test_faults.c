/* Fails every allocation, mapping, thread and engine call in turn, once and from then on, through
 * a model's whole life. Each gives a clean error, and leaves nothing alive. */
#include <stdio.h>
#include <string.h>

#include "core/fake.h"
#include "core/pool.h"

typedef struct {
  tn_load_options options;
  tn_dtype dtype;
  int64_t shape[2];
  uint32_t rank;
  const void *data;
  size_t bytes;
  const void *expected;
} subject;

static _Atomic int adopted, released;

static bool succeeded(tn_status status) {
  assert_true(status == TN_OK || (last_error.status == status && strlen(last_error.message) > 8));
  last_error.status = TN_OK;
  return status == TN_OK;
}

static void check_and_release(const subject *test, tn_value output) {
  if (output.id && test->expected) {
    assert_memory_equal(look_at(output).data, test->expected, test->bytes);
  }
  tn_value_release(output);
}

static void note_result(void *context, const tn_result *result) {
  outcome *noted = context;
  noted->model.id = result->output_count ? result->outputs[0].value.id : result->model.id;
  noted->status = result->status;
  noted->calls++;
}

static void finish(outcome *submitted) {
  assert_true(tn__pool_wait_until_idle(tn__after_ms(60000)));
  assert_int_equal(submitted->calls, 1);
}

/* Whether the blocking run succeeded. */
static bool run_both_ways(const subject *test, tn_model model) {
  tn_tensor_options options = {sizeof options, test->dtype, test->rank, test->shape, {0}, 0, 0, 0};
  options.buffer =
      (tn_buffer){test->data, test->bytes, TN_OWNER_ADOPTED, count_call, &released, {0}};
  tn_io input = {0};
  tn_io output = {0};
  tn_run run = {sizeof run, NULL, &input, 1, &output, 1, 0, {0}, NULL, 0};
  adopted++;
  if (!succeeded(tn_tensor_create(&options, &input.value, &last_error))) {
    return false;
  }
  bool ran = succeeded(tn_model_run(model, &run, &last_error));
  assert_int_equal(ran, output.value.id != 0);
  check_and_release(test, output.value);

  outcome submitted = {0};
  output.value.id = 0;
  run.timeout_ms = 60000;
  succeeded(tn_token_create(&run.token, &last_error));
  if (succeeded(tn_model_submit(model, &run, note_result, &submitted, &last_error))) {
    finish(&submitted);
    check_and_release(test, (tn_value){submitted.model.id});
  }
  tn_token_release(run.token);
  tn_value_release(input.value);
  return ran;
}

static void describe_and_copy(tn_model model, bool load_the_copy) {
  tn_info *info = NULL;
  char *json = NULL;
  tn_load_options options = {.size = sizeof options};
  void *recipe = NULL;
  outcome copy = {0};
  if (succeeded(tn_model_info(model, &info, &last_error))) {
    succeeded(tn_info_json(info, &json, &last_error));
  }
  if (succeeded(tn_model_recipe(model, &recipe, &options.recipe_bytes, &last_error)) &&
      load_the_copy) {
    options.recipe = recipe;
    if (succeeded(tn_model_submit_load(&options, note_result, &copy, &last_error))) {
      finish(&copy);
      tn_model_dispose(copy.model, 0);
    }
  }
  tn_free(info);
  tn_free(json);
  tn_free(recipe);
}

/* Whether any fault fired. */
static bool live(const subject *test, long nth, bool lasting) {
  tn_model model;
  tn__fault_arm(nth, lasting);
  if (!succeeded(tn_model_load(&test->options, &model, &last_error))) {
    assert_int_equal(model.id, 0);
    assert_true(tn__fault_disarm());
    return true;
  }
  describe_and_copy(model, !test->options.path);
  run_both_ways(test, model);
  succeeded(tn_model_trim(model, &last_error));
  run_both_ways(test, model);
  succeeded(tn_model_suspend(model, 0, &last_error));
  succeeded(tn_model_resume(model, 0, &last_error));
  bool fired = false;
  if (!lasting) {
    fired = tn__fault_disarm();
    assert_true(run_both_ways(test, model));
  }
  outcome disposal = {0};
  if (succeeded(tn_model_submit_action(model, TN_ACTION_DISPOSE, 0, note_result, &disposal,
                                       &last_error))) {
    finish(&disposal);
  }
  tn_model_dispose(model, 0);
  return tn__fault_disarm() || fired;
}

static void sweep(const subject *test) {
  live(test, 0, false); /* so that the engine's own start is not counted below */
  long blocks = tn__live_blocks();
  int files = open_file_count();
  long nth = 0;
  for (bool fired = true; fired;) {
    nth++;
    fired = live(test, nth, false);
    fired |= live(test, nth, true);
    assert_int_equal(tn__live_blocks(), blocks);
    assert_int_equal(released, adopted);
    assert_int_equal(open_file_count(), files);
    assert_int_equal(tn_model_list(NULL, 0) + child_count(), 0);
  }
  assert_true(nth > 20);
  print_message("%ld points of failure\n", nth - 1);
}

TEST(the_core_alone) {
  subject test = {fake_options("heavy"), TN_FLOAT32, {1}, 1, (float[]){1}, 4, (float[]){2}};
  test.options.delegates = &(tn_delegate){"gpu", false, &(tn_setting){"a", "b"}, 1};
  test.options.delegate_count = 1;
  test.options.idle_ms = 60000;
  sweep(&test);
}

static void sweep_engine(const char *engine, const char *ending, uint32_t flags) {
  subject tests[] = {
      {{0}, TN_FLOAT32, {1, 3}, 2, (float[]){1, 2, 3}, 12, (float[]){3, 5, 7}},
      {{0}, TN_STRING, {1}, 1, &(tn_string){"text", 4}, sizeof(tn_string), NULL},
  };
  static const char *const names[] = {"batch", "identity_string"};
  for (size_t i = 0; i < (flags ? 1 : TN_COUNT(tests)); i++) {
    char relative[64];
    snprintf(relative, sizeof relative, "made/%s.%s", names[i], ending);
    test_path path = dev_path(relative);
    tests[i].options = (tn_load_options){.size = sizeof(tn_load_options),
                                         .path = path.text,
                                         .engine = engine,
                                         .threads = 1,
                                         .flags = flags};
    sweep(&tests[i]);
  }
}

TEST(onnx) { sweep_engine("onnx", "onnx", 0); }
TEST(tflite) { sweep_engine("tflite", "tflite", 0); }
TEST(litert) { sweep_engine("litert", "tflite", 0); }
TEST(tensorflow) { sweep_engine("tensorflow", "savedmodel", 0); }
TEST(isolated) { sweep_engine("tflite", "tflite", TN_LOAD_ISOLATE); }

int main(int count, char **arguments) {
  const struct CMUnitTest tests[] = {
      fake_test(the_core_alone), cmocka_unit_test(onnx),       cmocka_unit_test(tflite),
      cmocka_unit_test(litert),  cmocka_unit_test(tensorflow), cmocka_unit_test(isolated),
  };
  if (count > 1) {
    cmocka_set_test_filter(arguments[1]);
  }
  return cmocka_run_group_tests(tests, NULL, NULL);
}

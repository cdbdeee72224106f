/* Fails every allocation, mapping, thread and engine call in turn, once and from then on, through
 * a model's whole life. Each gives a clean error, and leaves nothing alive. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "describe/names.h"
#include "fake/fake.h"
#include "sched/pool.h"
#include "value/dlpack.h"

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

static tn_buffer adopt(const void *data, size_t bytes) {
  adopted++;
  return (tn_buffer){data, bytes, TN_OWNER_ADOPTED, count_call, &released, {0}};
}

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
  options.buffer = adopt(test->data, test->bytes);
  tn_io input = {0};
  tn_io output = {0};
  tn_run run = {sizeof run, NULL, &input, 1, &output, 1, 0, {0}, NULL, 0};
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

/* Without a run beforehand, so that the first page of each kind of handle is refused too. */
static void sweep_call(bool (*attempt)(void)) {
  long blocks = tn__live_blocks();
  int files = open_file_count();
  long nth = 0;
  for (bool fired = true; fired;) {
    nth++;
    for (int lasting = false; lasting <= true; lasting++) {
      tn__fault_arm(nth, lasting);
      bool done = attempt();
      fired = tn__fault_disarm();
      assert_true(done || fired);
      assert_int_equal(tn__live_blocks(), blocks);
      assert_int_equal(released, adopted);
      assert_int_equal(open_file_count(), files);
    }
  }
  assert_true(nth > 1);
}

static void note_deletion(tn_dlpack *source) { released += source != NULL; }

static bool import_strided(void) {
  tn_dlpack source = {.major = 1,
                      .deleter = note_deletion,
                      .data = "a-b",
                      .device_type = TN_DL_CPU,
                      .rank = 1,
                      .bits = 8,
                      .lanes = 1,
                      .shape = (int64_t[]){2},
                      .strides = (int64_t[]){2}};
  tn_value tensor;
  adopted++;
  bool done = succeeded(tn_tensor_from_dlpack((void *)&source, (tn_queue){0}, &tensor, E));
  tn_value_release(tensor);
  return done;
}

static bool make_values(void) {
  tn_tensor_options options = {.size = sizeof options, .dtype = TN_INT8, .flags = TN_TENSOR_SHARED};
  tn_io values[3] = {0};
  tn_dlpack *exported = NULL;
  bool done =
      succeeded(tn_tensor_create(&options, &values[0].value, E)) &&
      succeeded(tn_tensor_convert(values[0].value, TN_BOOL, &values[1].value, E)) &&
      succeeded(tn_value_create(TN_KIND_SEQUENCE, &values[1].value, 1, &values[2].value, E)) &&
      succeeded(tn_tensor_to_dlpack(values[1].value, (void *)&exported, E));
  if (done) {
    exported->deleter(exported);
  }
  release_all(values, 3);
  return done;
}

static void ignore_event(void *context, const tn_event *event) { (void)context, (void)event; }

static bool listen_and_post(void) {
  tn_listener listener = {0};
  tn_queue queue = {0};
  bool done = succeeded(tn_listener_add(TN_EVENT_LOG, ignore_event, NULL, &listener, E)) &&
              succeeded(tn_queue_create(NULL, NULL, &queue, E)) &&
              tn_queue_post(queue, count_call, &released) == TN_OK;
  adopted += done;
  tn_listener_remove(listener);
  tn_queue_detach(queue);
  return done;
}

static bool load_and_dispose(const tn_load_options *options) {
  tn_model model;
  bool done = succeeded(tn_model_load(options, &model, E));
  tn_model_dispose(model, 0);
  return done;
}

static bool load_adopted_bytes(void) {
  static _Alignas(16) const char bytes[] = "";
  tn_load_options options = fake_options("");
  options.bytes = adopt(bytes, 1);
  return load_and_dispose(&options);
}

static bool describe_the_engine(void) {
  tn_engine_info *info;
  bool done = succeeded(tn_engine_start("fake", NULL, &info, E));
  tn_free(info);
  return done;
}

TEST(calls_that_need_no_run) {
  sweep_call(import_strided);
  sweep_call(make_values);
  sweep_call(listen_and_post);
  sweep_call(load_adopted_bytes);
  sweep_call(describe_the_engine);
}

/* Small things share blocks. Each length of name moves the end of a block to another of them. */
static tn_load_options padded;

static bool load_padded(void) { return load_and_dispose(&padded); }

TEST(every_place_where_a_recipe_needs_another_block) {
  static char name[1100];
  test_path path = scratch_path("model");
  write_file(path.text, "", 0);
  for (size_t length = 0; length < 1024; length += 16) {
    tn_model model;
    void *recipe;
    memset(name, 'n', length);
    padded =
        (tn_load_options){.size = sizeof padded, .path = path.text, .name = name, .engine = "fake"};
    sweep_call(load_padded);
    assert_ok(tn_model_load(&padded, &model, E));
    padded = (tn_load_options){.size = sizeof padded};
    assert_ok(tn_model_recipe(model, &recipe, &padded.recipe_bytes, E));
    tn_model_dispose(model, 0);
    padded.recipe = recipe;
    sweep_call(load_padded);
    tn_free(recipe);
  }
}

static int output_count;

static bool order_outputs(void) {
  tn_spec specs[64];
  for (int i = 0; i < output_count; i++) {
    specs[i] = (tn_spec){.name = "y", .rank = 1, .optional = true};
  }
  tn_raw_signature signatures[] = {
      {"a", NULL, 0, specs, output_count / 2, true, 0},
      {"b", NULL, 0, specs + output_count / 2, (output_count + 1) / 2, true, 0}};
  tn_description description = {.signatures = signatures, .signature_count = 2};
  bool done = succeeded(tn__order_signatures(&description, TN_ORDER_NAME, &(tn_info){0}, E));
  for (int i = 0; done && i < output_count; i++) {
    assert_string_equal(specs[i].type, "optional<unknown>");
    assert_string_equal(specs[i].dim_names[0], "");
  }
  tn__arena_free(&description.arena);
  return done;
}

TEST(every_place_where_a_description_needs_another_block) {
  for (output_count = 0; output_count <= 64; output_count++) {
    sweep_call(order_outputs);
  }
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
  bool is_slow = flags || (strcmp(engine, "tensorflow") == 0 && !getenv("TENURE_LONG"));
  for (size_t i = 0; i < (is_slow ? 1 : TN_COUNT(tests)); i++) {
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
#ifdef _WIN32 /* which has neither of the others */
#define QUICKEST_TO_START "tflite"
#else
#define QUICKEST_TO_START "litert"
TEST(litert) { sweep_engine("litert", "tflite", 0); }
TEST(tensorflow) { sweep_engine("tensorflow", "savedmodel", 0); }
#endif
TEST(isolated) { sweep_engine(QUICKEST_TO_START, "tflite", TN_LOAD_ISOLATE); }

int main(int count, char **arguments) {
  const struct CMUnitTest tests[] = {
      fake_test(calls_that_need_no_run),
      fake_test(every_place_where_a_recipe_needs_another_block),
      fake_test(every_place_where_a_description_needs_another_block),
      fake_test(the_core_alone),
      cmocka_unit_test(onnx),
      cmocka_unit_test(tflite),
#ifndef _WIN32
      cmocka_unit_test(litert),
      cmocka_unit_test(tensorflow),
#endif
      cmocka_unit_test(isolated),
  };
  if (count > 1) {
    cmocka_set_test_filter(arguments[1]);
  }
  return cmocka_run_group_tests(tests, NULL, NULL);
}

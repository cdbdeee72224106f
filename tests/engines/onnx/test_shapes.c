/* Which shapes and weights a run takes, and outputs that are not as the model states. What is taken
 * and refused is as in onnxruntime 1.32. Each test runs in process, and isolated. */
#include <stdio.h>

#include "helpers.h"

#define IOS(...) (tn_io[]){__VA_ARGS__}, sizeof((tn_io[]){__VA_ARGS__}) / sizeof(tn_io)

static uint32_t flags;

static tn_model open_model(const char *name) {
  tn_model model;
  assert_ok(try_load((tn_load_options){.path = onnx_path(name).text, .flags = flags}, &model));
  return model;
}

/* Releases the inputs, and gives the first output. */
static tn_io feed(tn_model model, tn_io *inputs, size_t count) {
  tn_io output = {0};
  assert_ok(run_model(model, inputs, count, &output, 1));
  release_all(inputs, count);
  return output;
}

static void refuse(tn_model model, tn_io *inputs, size_t count, const char *words) {
  assert_fails(run_model(model, inputs, count, &(tn_io){0}, 1), TN_INVALID_ARGUMENT, words);
  release_all(inputs, count);
}

static void a_scalar_takes_any_shape(void **state) {
  (void)state;
  tn_model model = open_model("rate");
  tn_value x = make_tensor(TN_FLOAT32, SHAPE(1, 2), (float[]){1, 2});
  check_floats(feed(model, IOS({.value = x}, {.value = int64_of(8)})).value, 8, 16);
  refuse(model, IOS({.value = FLOATS(1, 2)}), "was given float32 [2], but needs float32 [?, ?].");
  refuse(model, IOS({"sr", FLOATS(8), 0}), "but needs int64");
  tn_model_dispose(model, 0);

  model = open_model("scalar");
  for (int i = 0; i < 2; i++) {
    check_floats(run_one(model, make_tensor(TN_FLOAT32, 0, NULL, &(float){1})), 2);
  }
  check_floats(run_one(model, FLOATS(1, 2)), 2, 3);
  tn_model_dispose(model, 0);
}

static void a_sequences_items_take_any_shape(void **state) {
  (void)state;
  tn_model model = open_model("pairs");
  tn_value item = FLOATS(1, 2, 3), sequence;
  assert_ok(tn_value_create(TN_KIND_SEQUENCE, &item, 1, &sequence, &last_error));
  tn_value_release(item);
  check_bytes(run_one(model, sequence), TN_INT64, &(int64_t){1}, sizeof(int64_t));
  tn_model_dispose(model, 0);
}

static void a_weight_is_fed_only_by_name(void **state) {
  (void)state;
  tn_model model = open_model("weight_first");
  tn_info *info;
  assert_ok(tn_model_info(model, &info, &last_error));
  assert_int_equal(info->default_signature->input_count, 1);
  assert_int_equal(info->default_signature->weight_count, 1);
  assert_string_equal(info->default_signature->weights[0]->name, "gain");
  tn_free(info);
  for (int round = 0; round < 2; round++) {
    check_floats(feed(model, IOS({.value = FLOATS(1, 2)}, {"gain", FLOATS(10), 0})).value, 10, 20);
    check_floats(run_one(model, FLOATS(1, 2)), 2, 4);
    check_floats(feed(model, IOS({"gain", FLOATS(3), 0}, {"x", FLOATS(1, 2), 0})).value, 3, 6);
    check_floats(feed(model, IOS({.value = FLOATS(1, 2)}, {.name = "gain"})).value, 2, 4);
    assert_ok(tn_model_suspend(model, 0, &last_error));
  }
  refuse(model, IOS({.value = FLOATS(1, 2)}, {.value = FLOATS(10)}), "Too many inputs");
  refuse(model, IOS({"gain", FLOATS(1), 0}), "\"x\" is missing");
  refuse(model, IOS({"gain", FLOATS(1, 2), 0}), "\"gain\" was given float32 [2]");
  refuse(model, IOS({"gian", FLOATS(1), 0}), "may replace are \"gain\".");
  tn_model_dispose(model, 0);

  model = open_model("old_weights");
  check_floats(run_one(model, FLOATS(1, 2)), 2, 4);
  refuse(model, IOS({"gain", FLOATS(1), 0}), "no input \"gain\"");
  tn_model_dispose(model, 0);
}

static void a_wrong_stated_shape_costs_no_second_run(void **state) {
  (void)state;
  float draws[4];
  FILE *file = fopen(ONNX_MODELS "/noisy.draws", "rb");
  assert_non_null(file);
  assert_int_equal(fread(draws, sizeof(float), 4, file), 4);
  fclose(file);
  tn_model model = open_model("noisy");
  for (int i = 0; i < 4; i++) {
    tn_io x = {.value = i == 2 ? FLOATS(1, 2, 3) : FLOATS(1, 2)};
    tn_io outputs[2] = {0};
    assert_ok(run_model(model, &x, 1, outputs, 2));
    assert_int_equal(look_at(outputs[0].value).count, look_at(x.value).count);
    check_floats(outputs[1].value, draws[i]);
    release_all(outputs, 1);
    release_all(&x, 1);
  }
  tn_model_dispose(model, 0);
}

static void a_shape_that_goes_by_values_is_never_assumed(void **state) {
  (void)state;
  tn_model kept = open_model("kept");
  tn_model tiled = open_model("tiled");
  tn_model weighted = open_model("tiled_by_weight");
  for (int round = 0; round < 2; round++) {
    for (int i = 0; i < 2; i++) {
      check_floats(run_one(kept, FLOATS(1, 2)), 1, 2);
      check_floats(run_one(tiled, FLOATS(1, 5)), 1, 5);
      tn_io inputs[] = {{.value = FLOATS(1, 5)}, {"times", round ? int64_of(1) : (tn_value){0}, 0}};
      check_floats(feed(weighted, inputs, round ? 2 : 1).value, 1, 5);
    }
    check_floats(run_one(kept, FLOATS(-1, 2)), 2);
    check_floats(run_one(tiled, FLOATS(2, 5)), 2, 5, 2, 5);
    check_floats(feed(weighted, IOS({.value = FLOATS(1, 5)}, {"times", int64_of(2), 0})).value, 1,
                 5, 1, 5);
  }
  tn_model_dispose(kept, 0);
  tn_model_dispose(tiled, 0);
  tn_model_dispose(weighted, 0);
}

static void a_shape_that_has_been_shown_is_written_in_place(void **state) {
  (void)state;
  tn_model model = open_model("reshaped");
  for (int round = 0; round < 2; round++) {
    for (int i = 0; i < 3; i++) {
      tn_io y = feed(model, IOS({.value = FLOATS(1, 2)}));
      assert_int_equal(y.copied, flags != 0);
      assert_true(i == 0 || flags || look_at(y.value).owner == TN_OWNER_TENURE);
      check_floats(y.value, -1, -2);
    }
    check_floats(run_one(model, FLOATS(1, 2, 3)), -1, -2, -3);
  }
  tn_model_dispose(model, 0);
}

static void a_first_output_of_a_stated_shape_is_not_copied_and_is_the_callers(void **state) {
  (void)state;
  tn_model model = open_model("fixed");
  tn_io x = {.value = FLOATS(7)}, first[4] = {0}, second[4] = {0};
  assert_ok(run_model(model, &x, 1, first, 4));
  for (int i = 0; i < 4; i++) {
    assert_true(flags || !first[i].copied);
    *(float *)look_at(first[i].value).data = 9;
  }
  assert_ok(run_model(model, &x, 1, second, 4));
  tn_model_dispose(model, 0);
  assert_true(((float *)look_at(first[1].value).data)[8191] == 7);
  check_floats(first[0].value, 9, 7);
  check_floats(first[2].value, 9, 4);
  check_floats(first[3].value, 9, -4);
  check_floats(second[2].value, 3, 4);
  check_floats(second[3].value, -3, -4);
  release_all(second, 2);
  release_all(&first[1], 1);
  release_all(&x, 1);
}

static int isolate(void **state) {
  (void)state;
  flags = TN_LOAD_ISOLATE;
  return 0;
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_scalar_takes_any_shape),
      cmocka_unit_test(a_sequences_items_take_any_shape),
      cmocka_unit_test(a_weight_is_fed_only_by_name),
      cmocka_unit_test(a_wrong_stated_shape_costs_no_second_run),
      cmocka_unit_test(a_shape_that_goes_by_values_is_never_assumed),
      cmocka_unit_test(a_shape_that_has_been_shown_is_written_in_place),
      cmocka_unit_test(a_first_output_of_a_stated_shape_is_not_copied_and_is_the_callers),
  };
  int failed = cmocka_run_group_tests(tests, NULL, NULL);
  return failed + cmocka_run_group_tests(tests, isolate, NULL);
}

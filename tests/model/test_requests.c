/* Checking a run against what a real model declares: containers, outputs, and very many inputs. */
#include <stdio.h>
#include <string.h>

#include "fake/fake.h"

/* What a test makes is released as it ends. */
static tn_io made[32];
static size_t made_count;

static tn_value kept(tn_value value) { return made[made_count++].value = value; }

static void finish(tn_model model) {
  release_all(made, made_count);
  made_count = 0;
  tn_model_dispose(model, 0);
}

static tn_value zeros(tn_dtype dtype, int64_t count) {
  return kept(make_tensor(dtype, SHAPE(count), NULL));
}

static tn_value container(tn_kind kind, tn_value first, tn_value second) {
  tn_value value;
  assert_ok(
      tn_value_create(kind, (tn_value[]){first, second}, kind == TN_KIND_NONE ? 0 : 2, &value, E));
  return kept(value);
}

static tn_value none(void) { return container(TN_KIND_NONE, (tn_value){0}, (tn_value){0}); }

/* With no tn_error too, since these messages are built from one another. */
static void refused(tn_model model, tn_io *inputs, size_t input_count, tn_io *outputs,
                    size_t output_count, const char *words) {
  tn_run run = {sizeof run, NULL, inputs, input_count, outputs, output_count, 0, {0}, NULL, 0};
  assert_refused(tn_model_run(model, &run, E), words);
  assert_int_equal(tn_model_run(model, &run, NULL), TN_INVALID_ARGUMENT);
}

#define IOS(...) (tn_io[]){__VA_ARGS__}, sizeof((tn_io[]){__VA_ARGS__}) / sizeof(tn_io)
#define NO_IOS NULL, 0

TEST(a_sequences_wrong_item_is_named) {
  tn_model model = load_made("sequence.onnx");
  tn_value good = zeros(TN_FLOAT32, 2);
  tn_value mixed = container(TN_KIND_SEQUENCE, good, zeros(TN_INT8, 3));
  refused(model, IOS({.value = mixed}), NO_IOS,
          "Input \"x\" at item 1 was given int8 [3], but needs float32 [?].");
  refused(model, IOS({.value = good}), NO_IOS,
          "was given float32 [2], but needs sequence<float32>.");
  refused(model, IOS({"last", mixed, 0}), NO_IOS, "was given a sequence, but needs float32 [?].");
  refused(model, IOS({"last", none(), 0}), NO_IOS, "was given an empty optional");
  finish(model);
}

TEST(a_maps_keys_and_values_are_checked) {
  tn_model model = load_made("map.onnx");
  tn_value floats = zeros(TN_FLOAT32, 1);
  tn_value integers = zeros(TN_INT64, 1);
  refused(model, IOS({.value = container(TN_KIND_MAP, integers, floats)}), NO_IOS,
          "was given map<int64,float32>, but needs map<string,float32>.");
  refused(model, IOS({.value = container(TN_KIND_MAP, zeros(TN_STRING, 1), integers)}), NO_IOS,
          "was given map<string,int64>");
  refused(model, IOS({.value = floats}), NO_IOS, "needs map<string,float32>");
  finish(model);
}

TEST(a_zero_id_leaves_an_input_out) {
  tn_model model = load_made("optional.onnx");
  tn_io has = {.name = "has", .value = kept(make_tensor(TN_BOOL, 0, NULL, &(bool){true}))};
  assert_ok(run_model(model, IOS({.name = "x"}), &has, 1));
  assert_false(*(bool *)look_at(has.value).data);
  finish(model);
  model = load_made("any_rank.onnx");
  refused(model, IOS({.name = "x"}), NO_IOS, "is missing. It needs float32 of any shape.");
  finish(model);
}

static tn_value view_of(void *data, tn_dtype dtype, uint32_t rank, const int64_t *shape,
                        uint32_t flags) {
  tn_tensor_options options = {
      .size = sizeof options, .dtype = dtype, .rank = rank, .shape = shape, .flags = flags};
  options.buffer = (tn_buffer){.data = data, .bytes = 8, .owner = TN_OWNER_BORROWED};
  tn_value view;
  assert_ok(tn_tensor_create(&options, &view, E));
  return kept(view);
}

TEST(outputs_may_adjoin_but_not_overlap) {
  tn_model model = load_made("twelve.onnx");
  float room[6] = {1, 2};
  tn_io at[5];
  for (int i = 0; i < 5; i++) {
    at[i] = (tn_io){.value = view_of(room + i, TN_FLOAT32, SHAPE(1, 2), 0)};
  }
  refused(model, IOS(at[0]), IOS(at[1]), "shares memory with an input");
  refused(model, IOS(at[0]), IOS(at[3], at[2]), "another output has that memory");
  refused(model, IOS(at[0]),
          IOS({.value = view_of(room + 2, TN_FLOAT32, SHAPE(1, 2), TN_TENSOR_READ_ONLY)}),
          "read-only");
  refused(model, IOS(at[0]), IOS({.value = zeros(TN_INT8, 2)}),
          "Output \"output_0\" was given int8 [2]");
  refused(model, IOS(at[0]), IOS({.value = zeros(TN_FLOAT32, 2)}), "needs float32 [1, 2]");
  tn_io outputs[] = {{0}, at[4], at[2]};
  assert_ok(run_model(model, IOS(at[0]), outputs, 3));
  kept(outputs[0].value);
  assert_memory_equal(room, ((float[]){1, 2, 103, 104, 102, 103}), sizeof room);
  finish(model);
}

TEST(an_output_may_not_overlap_an_item_of_an_input) {
  tn_model model = load_made("sequence.onnx");
  int64_t room[2] = {0};
  tn_io last = {.value = zeros(TN_FLOAT32, 0)};
  tn_io x = {.value = container(TN_KIND_SEQUENCE, zeros(TN_FLOAT32, 1),
                                view_of(room, TN_FLOAT32, SHAPE(2), 0))};
  refused(model, IOS(x, last), IOS({"length", view_of(room, TN_INT64, 0, NULL, 0), 0}),
          "shares memory with an input");
  refused(model, IOS(x, last), IOS({"y", x.value, 0}), "Output \"y\" cannot go into");
  assert_ok(
      run_model(model, IOS(x, last), IOS({"length", view_of(room + 1, TN_INT64, 0, NULL, 0), 0})));
  assert_int_equal(room[1], 3);
  finish(model);
}

TEST(strings_cannot_be_filled_in_but_an_empty_tensor_can) {
  tn_model model = load_made("identity_string.onnx");
  refused(model, IOS({.value = zeros(TN_STRING, 1)}), IOS({.value = zeros(TN_STRING, 1)}),
          "only a tensor of numbers");
  finish(model);
  model = load_made("identity_float32.onnx");
  tn_io empty = {.value = zeros(TN_FLOAT32, 0)};
  assert_ok(run_model(model, IOS(empty), IOS(empty)));
  finish(model);
}

TEST(a_runs_setting_must_name_its_engine) {
  tn_model model = load_made("identity_float32.onnx");
  tn_run run = {.size = sizeof run, .settings = &(tn_setting){"tag", "a"}, .setting_count = 1};
  assert_refused(tn_model_run(model, &run, E), "engine's name");
  finish(model);
}

/* In ONNX's format: y is the sum of the float32 inputs "A", "B" and so on, of any shape. */
static tn_model load_sum_of(int count) {
#define FLOAT32 "\x12\x04\x0A\x02\x08\x01"
  static const char head[] = "\x08\x09\x42\x02\x10\x0D"; /* the versions */
  char graph[1024];
  char bytes[1100];
  int at = sprintf(graph, "\x0A%c\x12\x01y\x22\x03Sum", 8 + 3 * count);
  for (int i = 0; i < count; i++) {
    at += sprintf(graph + at, "\x0A\x01%c", 'A' + i);
  }
  for (int i = 0; i < count; i++) {
    at += sprintf(graph + at, "\x5A\x09\x0A\x01%c" FLOAT32, 'A' + i);
  }
  at += sprintf(graph + at, "\x12\x01g\x62\x09\x0A\x01y" FLOAT32);
  at = sprintf(bytes, "%s\x3A%c%c%s", head, at | 0x80, at >> 7, graph);
  tn_load_options options = {.size = sizeof options, .bytes = {.data = bytes, .bytes = (size_t)at}};
  tn_model model;
  assert_ok(tn_model_load(&options, &model, E));
  return model;
}

TEST(a_model_may_have_more_inputs_than_a_run_has_room_for_in_itself) {
  enum { COUNT = 26 };
  tn_model model = load_sum_of(COUNT);
  tn_io inputs[COUNT];
  tn_io y = {0};
  for (int i = 0; i < COUNT; i++) {
    inputs[i] = (tn_io){.value = kept(make_tensor(TN_FLOAT32, 0, NULL, &(float){(float)i}))};
  }
  refused(model, inputs, COUNT - 1, &y, 1, "Input \"Z\" is missing");
  refused(model, IOS({.name = "a"}), &y, 1, "\"W\", \"X\", and more.");
  refused(model, inputs, COUNT, IOS({0}, {0}),
          "Too many outputs were given. The model has 1: \"y\".");
  tn__fault_arm(1, false);
  assert_fails(run_model(model, inputs, COUNT, &y, 1), TN_NO_MEMORY, "");
  assert_true(tn__fault_disarm());
  assert_ok(run_model(model, inputs, COUNT, &y, 1));
  assert_true(*(float *)look_at(kept(y.value)).data == 325);
  finish(model);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      fake_test(a_sequences_wrong_item_is_named),
      fake_test(a_maps_keys_and_values_are_checked),
      fake_test(a_zero_id_leaves_an_input_out),
      fake_test(outputs_may_adjoin_but_not_overlap),
      fake_test(an_output_may_not_overlap_an_item_of_an_input),
      fake_test(strings_cannot_be_filled_in_but_an_empty_tensor_can),
      fake_test(a_runs_setting_must_name_its_engine),
      fake_test(a_model_may_have_more_inputs_than_a_run_has_room_for_in_itself),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

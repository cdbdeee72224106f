/* What is copied, what is shared, and the values that only TensorFlow has. */
#include "settings.h"

#define MANY 4096

static tn_value borrow(const float *data, int64_t count) {
  tn_tensor_options options = {
      .size = sizeof options,
      .dtype = TN_FLOAT32,
      .rank = 1,
      .shape = &count,
      .buffer = {.data = data, .bytes = (size_t)count * sizeof *data, .owner = TN_OWNER_BORROWED}};
  tn_value tensor;
  assert_ok(tn_tensor_create(&options, &tensor, &last_error));
  return tensor;
}

static void assert_crossing(const char *name, tn_value input, bool copied_in, bool copied_out) {
  tn_io x = {.value = input};
  tn_io y = {0};
  assert_ok(run_model(load(name), &x, 1, &y, 1));
  assert_int_equal(x.copied, copied_in);
  assert_int_equal(y.copied, copied_out);
  assert_int_equal(look_at(y.value).owner, copied_out ? TN_OWNER_TENURE : TN_OWNER_ENGINE);
  release_all(&x, 1);
  release_all(&y, 1);
}

TEST(copies_are_made_only_where_needed_and_are_reported) {
  static _Alignas(64) const float data[MANY + 1];
  assert_crossing("scratch", ramp(SHAPE(MANY)), false, false);
  assert_crossing("scratch", borrow(data, MANY), false, false);
  assert_crossing("scratch", borrow(data + 1, MANY), true, false);
  assert_crossing("scratch", borrow(data, 2), false, true);
  assert_crossing("identity_float32", borrow(data, MANY), false, true);
  assert_crossing("exclaim", make_tensor(TN_STRING, SHAPE(1), &(tn_string){"a", 1}), true, true);
}

TEST(a_slice_is_copied_so_that_the_whole_can_go) {
  assert_crossing("head", ramp(SHAPE(1 << 20)), false, true);
}

TEST(a_variable_never_keeps_the_callers_buffer) {
  static _Alignas(64) float data[MANY] = {5};
  tn_model model = load("remember");
  assert_gives(model, borrow(data, MANY), 0);
  data[0] = 6;
  tn_value previous = run_one(model, FLOATS(1));
  assert_true(*(float *)look_at(previous).data == 5);
  tn_value_release(previous);
}

TEST(an_output_never_shares_a_variable) {
  tn_model model = load_set("big", SETTINGS({"tensorflow.fetch", "Variable/Read/ReadVariableOp"}));
  for (int i = 0; i < 2; i++) {
    tn_io weight = {0};
    assert_ok(run_model(model, NULL, 0, &weight, 1));
    tn_value_info tensor = look_at(weight.value);
    assert_int_equal(tensor.count, 512 * 512);
    assert_true(*(float *)tensor.data == 0);
    *(float *)tensor.data = 99;
    release_all(&weight, 1);
  }
}

TEST(a_resource_cannot_leave) {
  tn_model model = load_set("unset.pb", SETTINGS({"tensorflow.fetch", "v"}));
  tn_io handle = {0};
  assert_fails(run_model(model, NULL, 0, &handle, 1), TN_UNSUPPORTED, "resource");
}

TEST(any_rank_up_to_the_limit) {
  tn_model model = load("any_rank");
  int64_t shape[TN_MAX_RANK];
  for (uint32_t rank = 0; rank <= TN_MAX_RANK; rank++) {
    for (uint32_t i = 0; i < rank; i++) {
      shape[i] = i < 2 ? 2 : 1;
    }
    tn_value y = run_one(model, ramp(rank, shape));
    check_shape(y, rank, shape, __FILE__, __LINE__);
    tn_value_release(y);
  }
}

TEST(packed_and_quantized_types_and_an_input_with_a_default) {
  tn_model model = load_set("rare.pb", SETTINGS({"tensorflow.fetch", "widened,same,next,int4"}));
  const uint8_t nibbles[] = {0xF1, 0x08};
  tn_io inputs[] = {{.name = "int4:0", .value = make_tensor(TN_INT4, SHAPE(3), nibbles)},
                    {.name = "qint8:0", .value = make_tensor(TN_INT8, SHAPE(2), (int8_t[]){-7, 9})},
                    {.name = "usual:0", .value = FLOATS(1)}};
  for (size_t given = 2; given <= 3; given++) {
    tn_io outputs[4] = {0};
    assert_ok(run_model(model, inputs, given, outputs, 4));
    assert_memory_equal(look_at(outputs[0].value).data, ((int8_t[]){1, -1, -8}), 3);
    assert_memory_equal(look_at(outputs[1].value).data, ((int8_t[]){-7, 9}), 2);
    assert_floats(outputs[2].value, given == 2 ? 6.0F : 2.0F);
    assert_int_equal(look_at(outputs[3].value).dtype, TN_INT4);
    assert_memory_equal(look_at(outputs[3].value).data, nibbles, 2);
    release_all(outputs, 4);
  }
  release_all(inputs, 3);
}

TEST(a_sparse_tensor_comes_as_its_parts) {
  tn_io x = {.value = FLOATS(0, 7, 0, 8)};
  tn_io parts[] = {{.name = "y.values"}, {.name = "y.indices"}, {.name = "y.dense_shape"}};
  assert_ok(run_model(load("sparse"), &x, 1, parts, 3));
  assert_floats(parts[0].value, 7, 8);
  assert_memory_equal(look_at(parts[1].value).data, ((int64_t[]){1, 3}), 2 * sizeof(int64_t));
  assert_int_equal(*(int64_t *)look_at(parts[2].value).data, 4);
  release_all(parts, 3);
  release_all(&x, 1);
}

int main(int argc, char **argv) {
  const suite_case cases[] = {
      CASE(copies_are_made_only_where_needed_and_are_reported, 0),
      CASE(a_slice_is_copied_so_that_the_whole_can_go, 0),
      CASE(a_variable_never_keeps_the_callers_buffer, 0),
      CASE(an_output_never_shares_a_variable, 0),
      CASE(a_resource_cannot_leave, 0),
      CASE(any_rank_up_to_the_limit, 0),
      CASE(packed_and_quantized_types_and_an_input_with_a_default, 0),
      CASE(a_sparse_tensor_comes_as_its_parts, 0),
  };
  return run_on_tensorflow(argc, argv, cases, COUNT(cases));
}

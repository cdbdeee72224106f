#include <stdlib.h>
#include <string.h>

#include "helpers.h"

static tn_value container(tn_kind kind, tn_value *items, size_t count) {
  tn_value value;
  assert_ok(tn_value_create(kind, items, count, &value, &last_error));
  for (size_t i = 0; i < count; i++) {
    tn_value_release(items[i]);
  }
  return value;
}

static tn_value item(tn_value value, size_t index) {
  assert_true(index < look_at(value).count);
  assert_ok(tn_value_retain(look_at(value).items[index]));
  return look_at(value).items[index];
}

static void check_types(tn_model model, const char *input, const char *last_output) {
  tn_info *info;
  assert_ok(tn_model_info(model, &info, &last_error));
  const tn_signature *signature = info->default_signature;
  assert_string_equal(signature->inputs[0]->type, input);
  assert_string_equal(signature->outputs[signature->output_count - 1]->type, last_output);
  tn_free(info);
}

static void sequences_go_in_and_out(void **state) {
  (void)state;
  tn_model model = load("sequence");
  check_types(model, "sequence<float32>", "int64");
  for (size_t count = 0; count < 2; count++) {
    tn_value first = count ? FLOATS(1, 2) : (tn_value){0};
    tn_io in[] = {{.value = container(TN_KIND_SEQUENCE, &first, count)}, {.value = FLOATS(3)}};
    tn_io out = {0};
    assert_ok(run_model(model, in, 2, &out, 1));
    release_all(in, 2);
    assert_int_equal(look_at(out.value).count, count + 1);
    if (count) {
      check_floats(item(out.value, 0), 1, 2);
    }
    check_floats(item(out.value, count), 3);
    release_all(&out, 1);
  }
  tn_model_dispose(model, 0);
}

static void a_map_goes_in(void **state) {
  (void)state;
  tn_model model = load("map");
  check_types(model, "map<string,float32>", "float32");
  tn_value items[] = {make_tensor(TN_STRING, SHAPE(2), (tn_string[]){{"c", 1}, {"a", 1}}),
                      FLOATS(3, 1)};
  check_floats(run_one(model, container(TN_KIND_MAP, items, 2)), 1, 0, 3);
  tn_model_dispose(model, 0);
}

static void a_classifier_gives_a_sequence_of_maps(void **state) {
  (void)state;
  tn_model model = load("classifier");
  check_types(model, "float32", "sequence<map<int64,float32>>");
  float irises[] = {5.1F, 3.5F, 1.4F, 0.2F, 6.3F, 3.3F, 6, 2.5F};
  tn_io in = {.value = make_tensor(TN_FLOAT32, SHAPE(2, 4), irises)}, out[2] = {0};
  assert_ok(run_model(model, &in, 1, out, 2));
  tn_model_dispose(model, 0);
  check_bytes(out[0].value, TN_INT64, (int64_t[]){0, 2}, 16);
  for (size_t row = 0; row < 2; row++) {
    tn_value map = look_at(out[1].value).items[row];
    assert_int_equal(look_at(map).kind, TN_KIND_MAP);
    check_bytes(item(map, 0), TN_INT64, (int64_t[]){0, 1, 2}, 24);
    assert_true(((float *)look_at(look_at(map).items[1]).data)[row * 2] > 0.9);
  }
  release_all(&in, 1);
  release_all(&out[1], 1);
}

static void optionals_may_be_empty_or_left_out(void **state) {
  (void)state;
  tn_model model = load("optional");
  check_types(model, "optional<float32>", "optional<float32>");
  tn_io in[] = {{.value = FLOATS(1, 2)}, {.value = container(TN_KIND_NONE, NULL, 0)}};
  for (size_t i = 0; i < 3; i++) {
    tn_io out[2] = {0};
    assert_ok(run_model(model, in + i, i < 2, out, 2));
    check_bytes(out[0].value, TN_BOOL, (bool[]){i == 0}, 1);
    if (i == 0) {
      check_floats(out[1].value, 1, 2);
    } else {
      assert_int_equal(look_at(out[1].value).kind, TN_KIND_NONE);
      release_all(&out[1], 1);
    }
  }
  release_all(in, 2);
  tn_model_dispose(model, 0);
}

static void narrow_types_cross_as_bits(void **state) {
  (void)state;
  static const struct {
    const char *model;
    int since;
    tn_dtype from, to;
    uint8_t x[3], y[3];
    float wide[3];
  } cases[] = {
      {"float8", 18, TN_FLOAT8_E4M3FN, TN_FLOAT8_E5M2, {56, 64, 184}, {60, 64, 188}, {1, 2, -1}},
      {"int4", 31, TN_INT4, TN_UINT4, {0x21, 0x07}, {0x21, 0x07}, {1, 2, 7}},
      {"int2", 31, TN_INT2, TN_UINT2, {0x11}, {0x11}, {1, 0, 1}},
      {"e8m0",
       31,
       TN_FLOAT8_E8M0FNU,
       TN_FLOAT8_E8M0FNU,
       {127, 128, 126},
       {127, 128, 126},
       {1, 2, .5F}},
  };
  for (size_t i = 0; i < 4 && engine_at_least(cases[i].since); i++) {
    tn_model model = load(cases[i].model);
    tn_io in = {.value = make_tensor(cases[i].from, SHAPE(3), cases[i].x)}, out[2] = {0};
    assert_ok(run_model(model, &in, 1, out, 2));
    check_bytes(out[0].value, TN_FLOAT32, cases[i].wide, sizeof cases[i].wide);
    check_bytes(out[1].value, cases[i].to, cases[i].y, look_at(in.value).bytes);
    release_all(&in, 1);
    tn_model_dispose(model, 0);
  }
}

static void the_stated_shape_may_be_wrong(void **state) {
  (void)state;
  tn_model model = load("wrong_shape");
  check_floats(run_one(model, FLOATS(1, 2)), -1, -2);
  check_floats(run_one(model, FLOATS(1, 2, 3)), -1, -2, -3);
  check_floats(run_one(model, FLOATS(4)), -4);
  tn_io in = {.value = FLOATS(1, 2, 3)}, out = {.value = FLOATS(0, 0, 0)};
  assert_ok(run_model(model, &in, 1, &out, 1));
  check_floats(out.value, -1, -2, -3);
  out.value = FLOATS(0, 0);
  assert_fails(run_model(model, &in, 1, &out, 1), TN_INVALID_ARGUMENT, "y");
  release_all(&in, 1);
  release_all(&out, 1);
  tn_model_dispose(model, 0);
}

static void an_output_may_be_an_input_or_a_weight(void **state) {
  (void)state;
  const char *names[] = {"passthrough", "constant"};
  const float wanted[][2] = {{1, 2}, {3, 4}};
  for (int i = 0; i < 4; i++) {
    tn_model model = load(names[i / 2]);
    tn_io in = {.value = FLOATS(1, 2)}, out = {.value = i % 2 ? FLOATS(0, 0) : (tn_value){0}};
    assert_ok(run_model(model, &in, 1, &out, 1));
    memset(look_at(in.value).data, 0, 8);
    tn_model_dispose(model, 0);
    check_bytes(out.value, TN_FLOAT32, wanted[i / 2], 8);
    release_all(&in, 1);
  }
}

static void an_output_may_be_listed_twice(void **state) {
  (void)state;
  tn_model model = load("repeated");
  tn_io in = {.value = FLOATS(1, 2)}, out[2] = {{.value = FLOATS(0, 0)}};
  assert_ok(run_model(model, &in, 1, out, 2));
  check_floats(out[0].value, -1, -2);
  check_floats(out[1].value, -1, -2);
  release_all(&in, 1);
  tn_model_dispose(model, 0);
}

static tn_value borrow(const void *data, uint32_t rank, const int64_t *shape, size_t bytes) {
  tn_tensor_options options = {sizeof options, TN_FLOAT32, rank, shape,
                               .buffer = {data, bytes, .owner = TN_OWNER_BORROWED}};
  tn_value value;
  assert_ok(tn_tensor_create(&options, &value, &last_error));
  return value;
}

static void one_address_may_come_with_another_shape(void **state) {
  (void)state;
  tn_model model = load("any_rank");
  float data[] = {1, 2, 3, 4, 5, 6};
  const int64_t shapes[][3] = {{2, 3}, {3, 2}, {3, 2, 1}};
  for (int i = 0; i < 3; i++) {
    uint32_t rank = i < 2 ? 2 : 3;
    tn_value y = run_one(model, borrow(data, rank, shapes[i], sizeof data));
    assert_int_equal(look_at(y).rank, rank);
    assert_memory_equal(look_at(y).shape, shapes[i], rank * sizeof(int64_t));
    check_bytes(y, TN_FLOAT32, data, sizeof data);
    data[0]++;
  }
  tn_model_dispose(model, 0);
}

static void only_a_misaligned_input_is_copied(void **state) {
  (void)state;
  tn_model model = load("denoted");
  _Alignas(8) char bytes[16];
  for (int offset = 0; offset <= 4; offset++) {
    for (int again = 0; again < 2; again++) {
      memcpy(bytes + offset, (float[]){1, (float)again + 1}, 8);
      tn_io in = {.value = borrow(bytes + offset, SHAPE(1, 2), 8)}, out = {0};
      assert_ok(run_model(model, &in, 1, &out, 1));
      assert_int_equal(in.copied, offset % 4 != 0);
      check_floats(out.value, -1, -(float)again - 1);
      release_all(&in, 1);
    }
  }
  tn_model_dispose(model, 0);
}

/* Moving one output's pages out of the region must not empty another that shares them. */
static void large_outputs_of_one_tensor_are_all_whole(void **state) {
  (void)state;
  enum { COUNT = 300001 };
  tn_model model = load("twice");
  tn_io in = {.value = make_tensor(TN_FLOAT32, SHAPE(COUNT), NULL)}, out[4] = {0};
  static float wanted[COUNT];
  for (int i = 0; i < COUNT; i++) {
    wanted[i] = -(((float *)look_at(in.value).data)[i] = (float)i + 1);
  }
  assert_ok(run_model(model, &in, 1, out, 4));
  tn_model_dispose(model, 0);
  check_bytes(item(out[3].value, 0), TN_FLOAT32, wanted, sizeof wanted);
  for (int i = 0; i < 3; i++) {
    check_bytes(out[i].value, TN_FLOAT32, wanted, sizeof wanted);
  }
  release_all(&in, 1);
  release_all(&out[3], 1);
}

static void dimensions_have_their_names(void **state) {
  (void)state;
  tn_model model = load("batch");
  tn_info *info;
  assert_ok(tn_model_info(model, &info, &last_error));
  const tn_spec *x = info->default_signature->inputs[0];
  assert_memory_equal(x->shape, ((int64_t[]){-1, 3}), 16);
  assert_string_equal(x->dim_names[0], "batch");
  assert_string_equal(x->dim_names[1], "");
  tn_free(info);
  tn_model_dispose(model, 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(sequences_go_in_and_out),
      cmocka_unit_test(a_map_goes_in),
      cmocka_unit_test(a_classifier_gives_a_sequence_of_maps),
      cmocka_unit_test(optionals_may_be_empty_or_left_out),
      cmocka_unit_test(narrow_types_cross_as_bits),
      cmocka_unit_test(the_stated_shape_may_be_wrong),
      cmocka_unit_test(an_output_may_be_an_input_or_a_weight),
      cmocka_unit_test(an_output_may_be_listed_twice),
      cmocka_unit_test(one_address_may_come_with_another_shape),
      cmocka_unit_test(only_a_misaligned_input_is_copied),
      cmocka_unit_test(large_outputs_of_one_tensor_are_all_whole),
      cmocka_unit_test(dimensions_have_their_names),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Every kind of value makes the round trip unchanged. */
#include <stdio.h>

#include "suite/suite.h"

static void assert_round_trip(tn_dtype dtype) {
  char name[64];
  snprintf(name, sizeof name, "identity_%s", tn_dtype_name(dtype));
  tn_model model = load(name);
  uint64_t seed = dtype;
  const int64_t counts[] = {3, 0, 5000, 1};
  for (size_t i = 0; i < COUNT(counts); i++) {
    tn_io x = {.value = make_tensor(dtype, SHAPE(counts[i]), NULL)};
    tn_io y = {0};
    tn_value_info fed = look_at(x.value);
    /* Random bits hold NaNs with payloads, and integers that no double can. */
    for (size_t j = 0; j < fed.bytes; j++) {
      ((uint8_t *)fed.data)[j] = (uint8_t)(next_random(&seed) & (dtype == TN_BOOL ? 1 : 255));
    }
    assert_ok(run_model(model, &x, 1, &y, 1));
    tn_value_info got = look_at(y.value);
    assert_string_equal(tn_dtype_name(got.dtype), tn_dtype_name(dtype));
    assert_shape(y.value, counts[i]);
    assert_memory_equal(got.data, fed.data, fed.bytes);
    release_all(&x, 1);
    release_all(&y, 1);
  }
}

TEST(numbers_and_bools) {
  for (tn_dtype dtype = TN_FLOAT32; dtype <= TN_BOOL; dtype++) {
    if (dtype != TN_BFLOAT16) {
      assert_round_trip(dtype);
    }
  }
}

TEST(bfloat16) { assert_round_trip(TN_BFLOAT16); }

TEST(complex64) { assert_round_trip(TN_COMPLEX64); }

TEST(complex128) { assert_round_trip(TN_COMPLEX128); }

TEST(strings) {
  tn_model model = load("identity_string");
  static char long_one[70000];
  memset(long_one, 'z', sizeof long_one);
  const tn_string strings[] = {
      {"", 0}, {"größe", 7}, {"a\0b", 3}, {"\xff\xfe", 2}, {long_one, sizeof long_one}, {"\0", 1}};
  const int64_t counts[] = {COUNT(strings), 0, 1, COUNT(strings)};
  for (size_t i = 0; i < COUNT(counts); i++) {
    tn_value y = run_one(model, make_tensor(TN_STRING, SHAPE(counts[i]), strings));
    assert_shape(y, counts[i]);
    const tn_string *got = look_at(y).data;
    for (int64_t j = 0; j < counts[i]; j++) {
      assert_int_equal(got[j].length, strings[j].length);
      assert_memory_equal(got[j].data, strings[j].data, strings[j].length);
    }
    tn_value_release(y);
  }
}

TEST(scalars) {
  tn_value y = run_one(load("scalar"), make_tensor(TN_FLOAT32, 0, NULL, &(float){41}));
  assert_int_equal(look_at(y).rank, 0);
  assert_floats(y, 42);
  tn_value_release(y);
}

TEST(quantized_tensors_have_their_scale_and_zero_point) {
  tn_model model = load("quantized");
  tn_info *info = info_of(model);
  const tn_spec *x = info->default_signature->inputs[0];
  const tn_spec *y = info->default_signature->outputs[0];
  assert_true(x->scale_count == 1 && x->scales[0] == 0.5F && x->zero_points[0] == -1);
  assert_true(y->scale_count == 1 && y->scales[0] == 1.0F && y->zero_points[0] == 3);
  tn_free(info);
  tn_value output = run_one(model, make_tensor(TN_INT8, SHAPE(1, 4), (int8_t[]){-5, 0, 1, 20}));
  assert_memory_equal(look_at(output).data, ((int8_t[]){-1, 4, 5, 24}), 4);
  tn_value_release(output);
}

TEST(a_classifier_gives_a_sequence_of_maps) {
  const float flowers[] = {5.1F, 3.5F, 1.4F, 0.2F, 6.3F, 3.3F, 6, 2.5F};
  const int64_t kinds[] = {0, 2};
  tn_model model = load("classifier");
  tn_io x = {.value = make_tensor(TN_FLOAT32, SHAPE(2, 4), flowers)};
  tn_io outputs[2] = {0};
  assert_ok(run_model(model, &x, 1, outputs, 2));
  tn_model_dispose(model, 0);
  assert_memory_equal(look_at(outputs[0].value).data, kinds, sizeof kinds);
  tn_value_info sequence = look_at(outputs[1].value);
  assert_true(sequence.kind == TN_KIND_SEQUENCE && sequence.count == 2);
  for (size_t i = 0; i < 2; i++) {
    tn_value_info map = look_at(sequence.items[i]);
    assert_int_equal(map.kind, TN_KIND_MAP);
    assert_memory_equal(look_at(map.items[0]).data, ((int64_t[]){0, 1, 2}), 3 * sizeof(int64_t));
    assert_true(((float *)look_at(map.items[1]).data)[kinds[i]] > 0.9F);
  }
  release_all(outputs, 2);
  release_all(&x, 1);
}

int main(int argc, char **argv) {
  const suite_case cases[] = {
      CASE(numbers_and_bools, 0),
      CASE(bfloat16, 0),
      CASE(complex64, COMPLEX64),
      CASE(complex128, COMPLEX128),
      CASE(strings, 0),
      CASE(scalars, 0),
      CASE(quantized_tensors_have_their_scale_and_zero_point, QUANTIZED),
      CASE(a_classifier_gives_a_sequence_of_maps, CONTAINERS),
  };
  return run_suite(argc, argv, cases, COUNT(cases));
}

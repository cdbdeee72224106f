/* Changing a tensor's dtype. */
#include <math.h>
#include <string.h>

#include "fake/fake.h"

static tn_status convert(tn_dtype from, const void *data, int64_t count, tn_dtype to, void *out) {
  tn_value source = make_tensor(from, SHAPE(count), data);
  tn_value converted;
  tn_status status = tn_tensor_convert(source, to, &converted, &last_error);
  if (status == TN_OK) {
    memcpy(out, look_at(converted).data, look_at(converted).bytes);
  }
  release_all((tn_io[]){{.value = source}, {.value = converted}}, 2);
  return status;
}

TEST(conversion_rounds_floats_and_never_changes_an_integer) {
  uint64_t out[8] = {0};
  assert_ok(convert(TN_FLOAT64, (double[]){1, -2.5, 65504, 2049, 2051, 5.96e-8, 1e-9, INFINITY}, 8,
                    TN_FLOAT16, out));
  assert_memory_equal(out, ((uint16_t[]){0x3C00, 0xC100, 0x7BFF, 0x6800, 0x6802, 1, 0, 0x7C00}),
                      16);
  assert_ok(convert(TN_INT64, (int64_t[]){-128, 127}, 2, TN_INT8, out));
  assert_memory_equal(out, ((int8_t[]){-128, 127}), 2);
  assert_ok(convert(TN_FLOAT64, (double[]){-0x1p63}, 1, TN_INT64, out));
  assert_true(out[0] == 1ULL << 63);
  assert_ok(convert(TN_INT8, (int8_t[]){-3}, 1, TN_COMPLEX64, out));
  assert_memory_equal(out, ((float[]){-3, 0}), 8);

  static const struct {
    tn_dtype from, to;
    union {
      int64_t integer;
      double real[2];
    } value;
    const char *words;
  } refused[] = {
      {TN_INT64, TN_INT8, {.integer = 128}, "at [0] is 128, which int8 cannot hold"},
      {TN_INT64, TN_UINT64, {.integer = -1}, "-1"},
      {TN_INT64, TN_FLOAT64, {.integer = (1LL << 53) + 1}, "9007199254740993"},
      {TN_UINT64, TN_FLOAT32, {.integer = -1}, "18446744073709551615"},
      {TN_INT64, TN_BOOL, {.integer = 2}, "bool"},
      {TN_FLOAT64, TN_INT32, {.real = {1.5}}, "1.5"},
      {TN_FLOAT64, TN_INT32, {.real = {NAN}}, "nan"},
      {TN_FLOAT64, TN_FLOAT32, {.real = {1e39}}, "1e+39"},
      {TN_FLOAT64, TN_FLOAT16, {.real = {65520}}, "65520"},
      {TN_COMPLEX128, TN_FLOAT64, {.real = {1, 2}}, "1+2j"},
      {TN_INT64, TN_STRING, {.integer = 1}, "cannot be converted"},
  };
  for (size_t i = 0; i < TN_COUNT(refused); i++) {
    assert_fails(convert(refused[i].from, &refused[i].value, 1, refused[i].to, out),
                 TN_INVALID_ARGUMENT, refused[i].words);
  }
}

TEST(every_half_survives_the_round_trip) {
  static uint16_t halves[65536], back[65536];
  static float floats[65536];
  for (int i = 0; i < 65536; i++) {
    halves[i] = (uint16_t)i;
  }
  for (tn_dtype dtype = TN_FLOAT16; dtype <= TN_BFLOAT16; dtype++) {
    assert_ok(convert(dtype, halves, 65536, TN_FLOAT32, floats));
    assert_ok(convert(TN_FLOAT32, floats, 65536, dtype, back));
    for (int i = 0; i < 65536; i++) {
      uint32_t bits;
      memcpy(&bits, &floats[i], 4);
      assert_true(isnan(floats[i]) || back[i] == i);
      assert_true(isnan(floats[i]) || dtype == TN_FLOAT16 || bits == (uint32_t)i << 16);
    }
  }
}

TEST(zero_and_one_cross_between_any_two_dtypes) {
  for (tn_dtype from = TN_FLOAT32; from <= TN_COMPLEX128; from++) {
    for (tn_dtype to = TN_FLOAT32; to <= TN_COMPLEX128; to++) {
      double source[4], converted[4], back[2] = {-1, -1};
      assert_ok(convert(TN_FLOAT64, (double[]){1, 0}, 2, from, source));
      assert_ok(convert(from, source, 2, to, converted));
      assert_ok(convert(to, converted, 2, TN_FLOAT64, back));
      assert_true(back[0] == 1 && back[1] == 0);
    }
  }
}

TEST(each_integer_dtype_takes_its_whole_range_and_no_more) {
  static const struct {
    tn_dtype dtype;
    int64_t ends[2];
  } ranges[] = {{TN_BOOL, {0, 1}},
                {TN_INT8, {INT8_MIN, INT8_MAX}},
                {TN_INT16, {INT16_MIN, INT16_MAX}},
                {TN_INT32, {INT32_MIN, INT32_MAX}},
                {TN_UINT8, {0, UINT8_MAX}},
                {TN_UINT16, {0, UINT16_MAX}},
                {TN_UINT32, {0, UINT32_MAX}},
                {TN_INT4, {-8, 7}},
                {TN_UINT4, {0, 15}},
                {TN_INT2, {-2, 1}},
                {TN_UINT2, {0, 3}}};
  for (size_t i = 0; i < TN_COUNT(ranges); i++) {
    tn_dtype dtype = ranges[i].dtype;
    const int64_t *ends = ranges[i].ends;
    int64_t narrow[2], back[2];
    assert_ok(convert(TN_INT64, ends, 2, dtype, narrow));
    assert_ok(convert(dtype, narrow, 2, TN_INT64, back));
    assert_memory_equal(back, ends, sizeof back);
    assert_refused(convert(TN_INT64, (int64_t[]){ends[0] - 1, 0}, 2, dtype, narrow), "at [0]");
    assert_refused(convert(TN_INT64, (int64_t[]){0, ends[1] + 1}, 2, dtype, narrow), "at [1]");
  }
}

TEST(any_byte_but_zero_is_true) {
  int32_t out[2];
  assert_ok(convert(TN_BOOL, (uint8_t[]){0, 200}, 2, TN_INT32, out));
  assert_memory_equal(out, ((int32_t[]){0, 1}), sizeof out);
}

TEST(an_imaginary_part_is_kept_or_the_conversion_fails) {
  float out[4];
  assert_ok(convert(TN_COMPLEX128, (double[]){1, -2, 3, INFINITY}, 2, TN_COMPLEX64, out));
  assert_memory_equal(out, ((float[]){1, -2, 3, INFINITY}), sizeof out);
  assert_refused(convert(TN_COMPLEX128, (double[]){1, 1e39}, 1, TN_COMPLEX64, out), "1+1e+39j");
  assert_refused(convert(TN_COMPLEX64, (float[]){1, 2}, 1, TN_INT32, out), "1+2j");
}

TEST(types_under_a_byte_are_packed_from_the_lowest_bits) {
  uint8_t out[3] = {0};
  assert_ok(convert(TN_INT4, (uint8_t[]){0x2F}, 2, TN_INT4, out));
  assert_int_equal(out[0], 0x2F);
  assert_ok(convert(TN_INT4, (uint8_t[]){0x2F, 0xF7}, 3, TN_INT8, out));
  assert_memory_equal(out, ((int8_t[]){-1, 2, 7}), 3);
  assert_ok(convert(TN_INT8, (int8_t[]){1, -2, 0, -1, 1}, 5, TN_INT2, out));
  assert_memory_equal(out, ((uint8_t[]){0xC9, 0x01}), 2);
  assert_ok(convert(TN_FLOAT32, (float[]){0.5F, -6}, 2, TN_FLOAT4_E2M1FN, out));
  assert_int_equal(out[0], 0xF1);
}

TEST(each_small_float_has_its_own_range_and_special_values) {
  static const struct {
    tn_dtype dtype;
    double least, most;
    bool infinite;
  } types[] = {
      {TN_FLOAT8_E4M3FN, 0x1p-9, 448, false},        {TN_FLOAT8_E4M3FNUZ, 0x1p-10, 240, false},
      {TN_FLOAT8_E5M2, 0x1p-16, 57344, true},        {TN_FLOAT8_E5M2FNUZ, 0x1p-17, 57344, false},
      {TN_FLOAT8_E8M0FNU, 0x1p-127, 0x1p127, false}, {TN_FLOAT4_E2M1FN, 0.5, 6, false}};
  for (size_t i = 0; i < TN_COUNT(types); i++) {
    tn_dtype dtype = types[i].dtype;
    double least = INFINITY, most = 0;
    uint8_t back = 0;
    for (unsigned bits = 0; bits < 1U << tn_dtype_bits(dtype); bits++) {
      double value = 0;
      assert_ok(convert(dtype, &(uint8_t){(uint8_t)bits}, 1, TN_FLOAT64, &value));
      assert_ok(convert(TN_FLOAT64, &value, 1, dtype, &back));
      assert_true(back == bits || (isnan(value) && dtype == TN_FLOAT8_E5M2));
      least = value > 0 ? fmin(least, value) : least;
      most = isfinite(value) ? fmax(most, value) : most;
    }
    assert_true(least == types[i].least && most == types[i].most);
    assert_refused(convert(TN_FLOAT64, &(double){1.6 * most}, 1, dtype, &back), "cannot hold");
    assert_true((convert(TN_FLOAT64, &(double){INFINITY}, 1, dtype, &back) == TN_OK) ==
                types[i].infinite);
  }
  uint8_t out[1];
  assert_refused(convert(TN_FLOAT64, &(double){NAN}, 1, TN_FLOAT4_E2M1FN, out), "nan");
  assert_refused(convert(TN_FLOAT64, &(double){0}, 1, TN_FLOAT8_E8M0FNU, out), "is 0");
  assert_refused(convert(TN_FLOAT64, &(double){-1}, 1, TN_FLOAT8_E8M0FNU, out), "is -1");
}

TEST(strings_convert_only_to_themselves) {
  uint8_t out[1] = {0};
  assert_refused(convert(TN_INT8, out, 1, TN_DTYPE_UNKNOWN, out), "to unknown");

  tn_value text = make_tensor(TN_STRING, SHAPE(1), &(tn_string){"12", 2});
  tn_value copy, sequence;
  assert_refused(tn_tensor_convert(text, TN_INT8, &copy, E), "string was given");
  assert_ok(tn_value_create(TN_KIND_SEQUENCE, &text, 1, &sequence, E));
  assert_refused(tn_tensor_convert(sequence, TN_STRING, &copy, E), "Only a tensor");
  assert_ok(tn_tensor_convert(text, TN_STRING, &copy, E));
  tn_value_release(sequence);
  tn_value_release(text);
  assert_string_equal(((tn_string *)look_at(copy).data)->data, "12");
  tn_value_release(copy);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      fake_test(conversion_rounds_floats_and_never_changes_an_integer),
      fake_test(every_half_survives_the_round_trip),
      fake_test(zero_and_one_cross_between_any_two_dtypes),
      fake_test(each_integer_dtype_takes_its_whole_range_and_no_more),
      fake_test(any_byte_but_zero_is_true),
      fake_test(an_imaginary_part_is_kept_or_the_conversion_fails),
      fake_test(types_under_a_byte_are_packed_from_the_lowest_bits),
      fake_test(each_small_float_has_its_own_range_and_special_values),
      fake_test(strings_convert_only_to_themselves),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

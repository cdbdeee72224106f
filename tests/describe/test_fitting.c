/* The rules that every language leaves to the core: tensors made for a spec, times and switches. */
#include <math.h>

#include "engine/engine.h"
#include "fake/fake.h"

static const float six[] = {1, 2, 3, 4, 5, 6.5F};
static tn_value made;

static tn_status fit(tn_dtype needed, uint32_t rank, const int64_t *shape, tn_dtype given,
                     size_t bytes, uint32_t flags) {
  tn_spec spec = {.name = "x", .dtype = needed, .rank = (int32_t)rank, .shape = shape};
  tn_tensor_options options = {.size = sizeof options,
                               .dtype = given,
                               .buffer = {.data = six, .bytes = bytes, .owner = TN_OWNER_BORROWED},
                               .flags = TN_TENSOR_FLAT | flags};
  return tn_tensor_create_for(&spec, &options, &made, E);
}

static void assert_made(tn_dtype dtype, uint32_t rank, const int64_t *shape) {
  tn_value_info info = look_at(made);
  assert_int_equal(info.dtype, dtype);
  assert_int_equal(info.rank, rank);
  assert_memory_equal(info.shape, shape, rank * sizeof *shape);
  tn_value_release(made);
}

TEST(flat_data_takes_the_only_shape_that_fits) {
  assert_ok(fit(TN_FLOAT32, SHAPE(-1, 3), TN_FLOAT32, 24, 0));
  assert_made(TN_FLOAT32, SHAPE(2, 3));
  assert_ok(fit(TN_INT4, SHAPE(1, 3), TN_INT4, 2, 0));
  assert_made(TN_INT4, SHAPE(1, 3));
  assert_refused(fit(TN_INT4, SHAPE(1, 2), TN_INT4, 2, 0), "4 elements");
  assert_refused(fit(TN_FLOAT32, SHAPE(-1, 4), TN_FLOAT32, 24, 0), "a multiple of 4");
  assert_refused(fit(TN_FLOAT32, SHAPE(-1, -1), TN_FLOAT32, 24, 0), "more than one way");
  assert_refused(fit(TN_FLOAT32, SHAPE(-1, 3), TN_FLOAT32, 13, 0), "\"x\": 13 bytes");
  assert_refused(fit(TN_FLOAT32, SHAPE(2, 3), TN_FLOAT32, 23, 0), "24 bytes, but 23");
}

TEST(a_vector_and_a_wrong_dtype_are_left_for_the_run_to_judge) {
  assert_ok(fit(TN_FLOAT32, SHAPE(2), TN_FLOAT32, 24, 0));
  assert_made(TN_FLOAT32, SHAPE(6));
  assert_ok(fit(TN_INT8, SHAPE(4, 4), TN_FLOAT32, 24, 0));
  assert_made(TN_FLOAT32, SHAPE(6));
}

TEST(a_conversion_that_fails_names_the_input_and_the_element) {
  assert_ok(fit(TN_INT8, SHAPE(2, 2), TN_FLOAT32, 16, TN_TENSOR_CONVERT));
  assert_memory_equal(look_at(made).data, ((int8_t[]){1, 2, 3, 4}), 4);
  assert_made(TN_INT8, SHAPE(2, 2));
  assert_refused(fit(TN_INT8, SHAPE(2, 3), TN_FLOAT32, 24, TN_TENSOR_CONVERT),
                 "\"x\": The element at [1, 2]");
  assert_int_equal(made.id, 0);
}

TEST(an_adopted_buffer_is_released_once_when_it_does_not_fit) {
  _Atomic int releases = 0;
  tn_spec spec = {.dtype = TN_FLOAT32, .rank = 2, .shape = (int64_t[]){2, 2}};
  tn_tensor_options options = {.size = sizeof options,
                               .dtype = TN_FLOAT32,
                               .buffer = {six, 24, TN_OWNER_ADOPTED, count_call, &releases, {0}},
                               .flags = TN_TENSOR_FLAT};
  assert_refused(tn_tensor_create_for(&spec, &options, &made, E), "needs 4");
  assert_refused(tn_tensor_create_for(NULL, &options, &made, E), "spec");
  assert_refused(tn_tensor_create_for(&spec, NULL, &made, E), "tn_tensor_options");
  assert_int_equal(releases, 2);
}

TEST(a_time_of_zero_is_the_shortest_and_only_infinity_is_never) {
  const double given[] = {0, 0.2, 1, 1.5, 3e9, 1e300, INFINITY};
  const uint64_t expected[] = {1, 1, 1, 2, 3000000000, 0, 0};
  uint64_t duration = 0;
  for (size_t i = 0; i < TN_COUNT(given); i++) {
    assert_ok(tn_duration("timeout", given[i], &duration, E));
    assert_int_equal(duration, expected[i]);
  }
  assert_refused(tn_duration("timeout", -1, &duration, E), "timeout must be");
  assert_refused(tn_duration(NULL, NAN, &duration, E), "from 0 up");
}

TEST(a_switch_is_a_digit_or_a_word) {
  const char *const given[] = {"0", "1", "false", "true", "False", "True"};
  bool value = false;
  for (size_t i = 0; i < TN_COUNT(given); i++) {
    assert_ok(tn__setting_bool(&(tn_setting){"key", given[i]}, &value, E));
    assert_int_equal(value, i % 2);
  }
  assert_refused(tn__setting_bool(&(tn_setting){"key", "yes"}, &value, E), "\"yes\"");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      fake_test(flat_data_takes_the_only_shape_that_fits),
      fake_test(a_vector_and_a_wrong_dtype_are_left_for_the_run_to_judge),
      fake_test(a_conversion_that_fails_names_the_input_and_the_element),
      fake_test(an_adopted_buffer_is_released_once_when_it_does_not_fit),
      fake_test(a_time_of_zero_is_the_shortest_and_only_infinity_is_never),
      fake_test(a_switch_is_a_digit_or_a_word),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

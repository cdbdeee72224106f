/* Making tensors and containers, and who owns their memory. */
#include "fake/fake.h"

static tn_tensor_options pair_of(tn_dtype dtype, tn_buffer buffer) {
  static const int64_t two[] = {2};
  return (tn_tensor_options){
      .size = sizeof(tn_tensor_options), .dtype = dtype, .rank = 1, .shape = two, .buffer = buffer};
}

TEST(each_owner_is_kept_and_adopted_memory_is_released_once) {
  float data[] = {1, 2};
  _Atomic int releases = 0;
  for (tn_owner owner = TN_OWNER_TENURE; owner <= TN_OWNER_ADOPTED; owner++) {
    tn_callback release = owner == TN_OWNER_ADOPTED ? count_call : NULL;
    tn_tensor_options options =
        pair_of(TN_FLOAT32, (tn_buffer){data, sizeof data, owner, release, &releases, {0}});
    tn_value tensor;
    assert_ok(tn_tensor_create(&options, &tensor, &last_error));
    tn_value_info info = look_at(tensor);
    assert_int_equal(info.owner, owner);
    assert_int_equal(info.data == data, owner != TN_OWNER_TENURE);
    assert_true(owner != TN_OWNER_TENURE || (uintptr_t)info.data % 64 == 0);
    assert_ok(tn_value_retain(tensor));
    tn_value_release(tensor);
    assert_int_equal(releases, 0);
    tn_value_release(tensor);
    tn_value_release(tensor);
    assert_int_equal(releases, owner == TN_OWNER_ADOPTED);
    assert_fails(tn_value_get(tensor, &info, &last_error), TN_DISPOSED, "Tensor was disposed!");
  }
}

TEST(a_refused_buffer_is_named_and_still_released) {
  _Atomic int releases = 0;
  tn_value tensor;
  tn_tensor_options options =
      pair_of(TN_FLOAT32, (tn_buffer){"1234567", 7, TN_OWNER_ADOPTED, count_call, &releases, {0}});
  options.name = "image";
  assert_fails(tn_tensor_create(&options, &tensor, &last_error), TN_INVALID_ARGUMENT,
               "\"image\": 7 bytes were given, but float32 [2] needs 8.");
  options.shape = (int64_t[]){INT64_MAX};
  assert_fails(tn_tensor_create(&options, &tensor, &last_error), TN_INVALID_ARGUMENT, "too large");
  options.shape = (int64_t[]){-1};
  assert_fails(tn_tensor_create(&options, &tensor, &last_error), TN_INVALID_ARGUMENT, "free");
  options.rank = TN_MAX_RANK + 1;
  assert_fails(tn_tensor_create(&options, &tensor, &last_error), TN_INVALID_ARGUMENT, "32 dim");
  options.dtype = 99;
  assert_fails(tn_tensor_create(&options, &tensor, &last_error), TN_INVALID_ARGUMENT, "dtype");
  assert_int_equal(releases, 5);
}

TEST(strided_and_swapped_sources_are_put_in_order) {
  const uint8_t big_endian[2][3][2] = {{{0, 1}, {0, 2}, {0, 3}}, {{1, 0}, {2, 0}, {3, 0}}};
  tn_tensor_options options = {.size = sizeof options,
                               .dtype = TN_UINT16,
                               .rank = 2,
                               .shape = (int64_t[]){3, 2},
                               .buffer.data = big_endian[0][2],
                               .strides = (int64_t[]){-2, 6},
                               .flags = TN_TENSOR_SWAPPED};
  tn_value tensor;
  assert_ok(tn_tensor_create(&options, &tensor, &last_error));
  assert_memory_equal(look_at(tensor).data, ((uint16_t[]){3, 768, 2, 512, 1, 256}), 12);
  tn_value_release(tensor);
}

TEST(strings_are_copied_whole) {
  tn_value tensor = make_tensor(TN_STRING, SHAPE(3), (tn_string[]){{"a\0b", 3}, {0}, {"é", 2}});
  const tn_string *strings = look_at(tensor).data;
  assert_memory_equal(strings[0].data, "a\0b", 4);
  assert_int_equal(strings[1].length, 0);
  assert_string_equal(strings[2].data, "é");
  tn_value_release(tensor);
}

TEST(adopted_strings_are_copied_and_released_at_once) {
  _Atomic int releases = 0;
  char text[] = "ab";
  tn_string strings[] = {{text, 1}, {text + 1, 1}};
  tn_tensor_options options =
      pair_of(TN_STRING,
              (tn_buffer){strings, sizeof strings, TN_OWNER_ADOPTED, count_call, &releases, {0}});
  tn_value tensor;
  assert_ok(tn_tensor_create(&options, &tensor, E));
  assert_int_equal(releases, 1);
  text[1] = '-';
  assert_string_equal(((tn_string *)look_at(tensor).data)[1].data, "b");
  tn_value_release(tensor);
}

TEST(containers_hold_their_items_and_limit_nesting) {
  tn_value items[] = {make_tensor(TN_INT64, SHAPE(2), NULL), make_tensor(TN_BOOL, SHAPE(2), NULL)};
  tn_value value;
  tn_value outer;
  assert_fails(tn_value_create(TN_KIND_MAP, items, 1, &value, &last_error), TN_INVALID_ARGUMENT,
               "two tensors");
  assert_ok(tn_value_create(TN_KIND_MAP, items, 2, &value, &last_error));
  tn_value_release(items[0]);
  tn_value_release(items[1]);
  assert_int_equal(look_at(look_at(value).items[1]).dtype, TN_BOOL);
  for (int depth = 1; depth < TN_MAX_NESTING; depth++) {
    assert_ok(tn_value_create(TN_KIND_SEQUENCE, &value, 1, &outer, &last_error));
    tn_value_release(value);
    value = outer;
  }
  assert_fails(tn_value_create(TN_KIND_SEQUENCE, &value, 1, &outer, &last_error),
               TN_INVALID_ARGUMENT, "16 deep");
  tn_value_release(value);
  assert_fails(tn_value_create(TN_KIND_SEQUENCE, &value, 1, &outer, &last_error), TN_DISPOSED, "");
}

TEST(a_map_needs_two_vectors_of_one_length) {
  tn_value two = make_tensor(TN_INT64, SHAPE(2), NULL);
  tn_value three = make_tensor(TN_INT64, SHAPE(3), NULL);
  tn_value column = make_tensor(TN_INT64, SHAPE(2, 1), NULL);
  const tn_value pairs[][2] = {{two, three}, {column, two}, {two, column}};
  for (size_t i = 0; i < TN_COUNT(pairs); i++) {
    assert_refused(tn_value_create(TN_KIND_MAP, pairs[i], 2, &(tn_value){0}, E), "same length");
  }
  release_all((tn_io[]){{.value = two}, {.value = three}, {.value = column}}, 3);
}

TEST(a_slice_of_rows_is_gathered) {
  tn_tensor_options options = {.size = sizeof options, .dtype = TN_UINT8, .rank = 2};
  options.shape = (int64_t[]){2, 2};
  options.strides = (int64_t[]){3, 1};
  options.buffer.data = "abcdef";
  tn_value tensor;
  assert_ok(tn_tensor_create(&options, &tensor, E));
  assert_memory_equal(look_at(tensor).data, "abde", 4);
  tn_value_release(tensor);
}

TEST(each_part_of_a_complex_number_is_swapped_by_itself) {
  static const char *const swapped[] = {
      "3210"
      "7654",
      "76543210"
      "fedcba98"};
  for (size_t i = 0; i < 2; i++) {
    tn_tensor_options options = {.size = sizeof options, .dtype = TN_COMPLEX64 + i};
    options.buffer = (tn_buffer){.data = "0123456789abcdef", .bytes = 8 << i};
    options.flags = TN_TENSOR_SWAPPED;
    tn_value tensor;
    assert_ok(tn_tensor_create(&options, &tensor, E));
    assert_memory_equal(look_at(tensor).data, swapped[i], 8 << i);
    tn_value_release(tensor);
  }
}

TEST(huge_zeros_take_no_memory_until_they_are_written) {
  int64_t before = resident_bytes();
  tn_value zeros = make_tensor(TN_UINT8, SHAPE(256 << 20), NULL);
  assert_int_equal(((uint8_t *)look_at(zeros).data)[100 << 20], 0);
  assert_at_most(resident_bytes() - before, 64 << 20);
  tn_value_release(zeros);
}

static tn_value shared_bytes(int64_t count) {
  tn_tensor_options options = {.size = sizeof options, .dtype = TN_UINT8, .rank = 1};
  options.shape = &count;
  options.flags = TN_TENSOR_SHARED;
  tn_value tensor;
  assert_ok(tn_tensor_create(&options, &tensor, E));
  return tensor;
}

TEST(a_tensor_that_cannot_be_shared_is_an_ordinary_one) {
  tn_io tensors[130] = {{.value = shared_bytes(0)}};
  int files = open_file_count();
  assert_int_equal(look_at(tensors[0].value).flags, 0);
  for (size_t i = 1; i < TN_COUNT(tensors); i++) {
    tensors[i].value = shared_bytes(1);
    assert_int_equal(look_at(tensors[i].value).flags, i <= 128 ? TN_TENSOR_SHARED : 0);
  }
  release_all(tensors, TN_COUNT(tensors));
  assert_int_equal(open_file_count(), files);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      fake_test(each_owner_is_kept_and_adopted_memory_is_released_once),
      fake_test(a_refused_buffer_is_named_and_still_released),
      fake_test(strided_and_swapped_sources_are_put_in_order),
      fake_test(strings_are_copied_whole),
      fake_test(adopted_strings_are_copied_and_released_at_once),
      fake_test(containers_hold_their_items_and_limit_nesting),
      fake_test(a_map_needs_two_vectors_of_one_length),
      fake_test(a_slice_of_rows_is_gathered),
      fake_test(each_part_of_a_complex_number_is_swapped_by_itself),
      fake_test(huge_zeros_take_no_memory_until_they_are_written),
      fake_test(a_tensor_that_cannot_be_shared_is_an_ordinary_one),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

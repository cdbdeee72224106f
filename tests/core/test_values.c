/* Tensors, their owners, conversion, DLPack and queues. */
#include <math.h>
#include <string.h>

#include "core/dlpack.h"
#include "core/fake.h"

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

TEST(dlpack_shares_memory_and_copies_only_what_is_strided) {
  tn_value tensor = make_tensor(TN_INT32, SHAPE(2, 2), (int32_t[]){1, 2, 3, 4});
  void *data = look_at(tensor).data;
  struct DLManagedTensorVersioned *exported[3];
  for (int i = 0; i < 3; i++) {
    assert_ok(tn_tensor_to_dlpack(tensor, &exported[i], &last_error));
  }
  tn_value_release(tensor);
  tn_value imported[3];
  assert_ok(tn_tensor_from_dlpack(exported[0], (tn_queue){0}, &imported[0], &last_error));
  assert_ptr_equal(look_at(imported[0]).data, data);
  assert_int_equal(look_at(imported[0]).owner, TN_OWNER_ADOPTED);

  memcpy(((tn_dlpack *)exported[1])->strides, (int64_t[]){1, 2}, 16);
  assert_ok(tn_tensor_from_dlpack(exported[1], (tn_queue){0}, &imported[1], &last_error));
  assert_memory_equal(look_at(imported[1]).data, ((int32_t[]){1, 3, 2, 4}), 16);

  ((tn_dlpack *)exported[2])->device_type = 2;
  assert_fails(tn_tensor_from_dlpack(exported[2], (tn_queue){0}, &imported[2], &last_error),
               TN_UNSUPPORTED, "device");
  tn_value_release(imported[0]);
  tn_value_release(imported[1]);
}

TEST(a_queue_defers_releases_until_it_is_drained_or_detached) {
  _Atomic int wakes = 0;
  _Atomic int releases = 0;
  tn_queue queue;
  tn_value tensors[4];
  assert_ok(tn_queue_create(count_call, &wakes, &queue, &last_error));
  tn_tensor_options options =
      pair_of(TN_UINT8, (tn_buffer){"ab", 2, TN_OWNER_ADOPTED, count_call, &releases, queue});
  for (int i = 0; i < 4; i++) {
    assert_ok(tn_tensor_create(&options, &tensors[i], &last_error));
  }
  tn_value_release(tensors[0]);
  tn_value_release(tensors[1]);
  assert_int_equal(wakes, 1);
  assert_int_equal(releases, 0);
  assert_int_equal(tn_queue_drain(queue), 2);
  tn_value_release(tensors[2]);
  tn_queue_detach(queue);
  assert_int_equal(releases, 3);
  tn_value_release(tensors[3]);
  assert_int_equal(tn_queue_post(queue, count_call, &releases), TN_DISPOSED);
  tn_queue_detach(queue);
  assert_int_equal(wakes, 2);
  assert_int_equal(releases, 3);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      fake_test(each_owner_is_kept_and_adopted_memory_is_released_once),
      fake_test(a_refused_buffer_is_named_and_still_released),
      fake_test(strided_and_swapped_sources_are_put_in_order),
      fake_test(strings_are_copied_whole),
      fake_test(containers_hold_their_items_and_limit_nesting),
      fake_test(conversion_rounds_floats_and_never_changes_an_integer),
      fake_test(every_half_survives_the_round_trip),
      fake_test(dlpack_shares_memory_and_copies_only_what_is_strided),
      fake_test(a_queue_defers_releases_until_it_is_drained_or_detached),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

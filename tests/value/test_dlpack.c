/* Tensors to and from other libraries. */
#include <string.h>

#include "fake/fake.h"
#include "value/dlpack.h"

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

static int deletions;
static void count_deletion(tn_dlpack *source) { deletions += source != NULL; }

TEST(a_dlpack_tensor_that_cannot_be_used_is_still_deleted) {
  tn_dlpack sources[] = {
      {.major = 2},
      {.major = 1, .device_type = TN_DL_CPU, .code = 99, .bits = 8, .lanes = 1},
      {.major = 1, .device_type = TN_DL_CUDA_HOST, .bits = 8, .lanes = 4},
      {.major = 1, .device_type = TN_DL_ROCM_HOST, .bits = 4, .lanes = 1, .flags = TN_DL_PADDED}};
  for (size_t i = 0; i < TN_COUNT(sources); i++) {
    sources[i].deleter = count_deletion;
    assert_fails(tn_tensor_from_dlpack((void *)&sources[i], (tn_queue){0}, &(tn_value){0}, E),
                 TN_UNSUPPORTED, "DLPack");
  }
  assert_int_equal(deletions, TN_COUNT(sources));
  struct DLManagedTensorVersioned *exported;
  tn_value strings = make_tensor(TN_STRING, SHAPE(1), NULL);
  assert_fails(tn_tensor_to_dlpack(strings, &exported, E), TN_UNSUPPORTED, "numbers");
  tn_value_release(strings);
  assert_fails(tn_tensor_to_dlpack(strings, &exported, E), TN_DISPOSED, "");
  assert_fails(tn_tensor_convert(strings, TN_BOOL, &(tn_value){0}, E), TN_DISPOSED, "");
}

static tn_dlpack bytes_at(void *data, uint32_t rank, int64_t *shape) {
  return (tn_dlpack){.major = 1,
                     .data = data,
                     .device_type = TN_DL_CPU,
                     .rank = (int32_t)rank,
                     .code = TN_DL_UINT,
                     .bits = 8,
                     .lanes = 1,
                     .shape = shape};
}

static tn_status import(tn_dlpack *source, tn_value *tensor) {
  return tn_tensor_from_dlpack((void *)source, (tn_queue){0}, tensor, E);
}

TEST(what_is_row_major_in_effect_is_not_copied) {
  char data[] = "abc";
  tn_dlpack row = bytes_at(data, SHAPE(1, 2));
  row.byte_offset = 1;
  int64_t *const strides[] = {NULL, (int64_t[]){99, 1}};
  for (size_t i = 0; i < TN_COUNT(strides); i++) {
    tn_value tensor;
    row.strides = strides[i];
    assert_ok(import(&row, &tensor));
    assert_ptr_equal(look_at(tensor).data, data + 1);
    tn_value_release(tensor);
  }
}

TEST(only_an_empty_tensor_may_have_no_data) {
  tn_value tensor;
  tn_dlpack source = bytes_at(NULL, SHAPE(0, 2));
  source.strides = (int64_t[]){1, 2};
  assert_ok(import(&source, &tensor));
  assert_int_equal(look_at(tensor).count, 0);
  tn_value_release(tensor);
  source.shape[0] = 2;
  assert_refused(import(&source, &tensor), "data`");
  source.strides = NULL;
  assert_refused(import(&source, &tensor), "data`");
  source.shape[0] = -1;
  assert_refused(import(&source, &tensor), "negative");
}

TEST(every_dtype_but_string_makes_the_round_trip_and_stays_read_only) {
  for (tn_dtype dtype = TN_FLOAT32; dtype <= TN_UINT2; dtype++) {
    tn_tensor_options options = {.size = sizeof options, .dtype = dtype};
    options.flags = TN_TENSOR_READ_ONLY;
    tn_value tensor;
    struct DLManagedTensorVersioned *exported;
    assert_ok(tn_tensor_create(&options, &tensor, E));
    tn_status status = tn_tensor_to_dlpack(tensor, &exported, E);
    tn_value_release(tensor);
    assert_int_equal(status, dtype == TN_STRING ? TN_UNSUPPORTED : TN_OK);
    if (status == TN_OK) {
      assert_ok(import((tn_dlpack *)exported, &tensor));
      assert_int_equal(look_at(tensor).dtype, dtype);
      assert_int_equal(look_at(tensor).flags, TN_TENSOR_READ_ONLY);
      tn_value_release(tensor);
    }
  }
}

TEST(a_container_is_not_exported) {
  tn_value none;
  struct DLManagedTensorVersioned *exported;
  assert_ok(tn_value_create(TN_KIND_NONE, NULL, 0, &none, E));
  assert_fails(tn_tensor_to_dlpack(none, &exported, E), TN_UNSUPPORTED, "only tensors");
  tn_value_release(none);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      fake_test(dlpack_shares_memory_and_copies_only_what_is_strided),
      fake_test(a_dlpack_tensor_that_cannot_be_used_is_still_deleted),
      fake_test(what_is_row_major_in_effect_is_not_copied),
      fake_test(only_an_empty_tensor_may_have_no_data),
      fake_test(every_dtype_but_string_makes_the_round_trip_and_stays_read_only),
      fake_test(a_container_is_not_exported),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Names, order and inferred shapes. */
#include <stdio.h>
#include <string.h>

#include "describe/names.h"
#include "fake/fake.h"

static const char *order_of(bool keyed, tn_order order) {
  static char text[128];
  tn_spec specs[] = {{.name = "out_10"}, {.name = "out_2"}, {.name = "b"}, {.name = "out_02a"}};
  tn_raw_signature signature = {.outputs = specs, .output_count = 4, .keyed = keyed};
  tn_description description = {.signatures = &signature, .signature_count = 1};
  tn_info info = {0};
  assert_ok(tn__order_signatures(&description, order, &info, &last_error));
  const tn_spec *const *sorted = info.default_signature->outputs;
  sprintf(text, "%s %s %s %s", sorted[0]->name, sorted[1]->name, sorted[2]->name, sorted[3]->name);
  tn__arena_free(&description.arena);
  return text;
}

TEST(only_keys_are_sorted_and_only_in_name_order) {
  assert_string_equal(order_of(true, TN_ORDER_NAME), "b out_2 out_02a out_10");
  assert_string_equal(order_of(true, TN_ORDER_GRAPH), "out_10 out_2 b out_02a");
  assert_string_equal(order_of(false, TN_ORDER_NAME), "out_10 out_2 b out_02a");
}

TEST(natural_order_is_a_total_order) {
  uint64_t seed = 1;
  for (int round = 0; round < 50000; round++) {
    char words[3][5] = {{0}};
    for (int i = 0; i < 12; i++) {
      words[i / 4][i % 4] = "0019a_/"[next_random(&seed) % 8];
    }
    int ab = tn__natural_compare(words[0], words[1]);
    int ba = tn__natural_compare(words[1], words[0]);
    assert_true((ab < 0) == (ba > 0) && (ab == 0) == (strcmp(words[0], words[1]) == 0));
    if (ab < 0 && tn__natural_compare(words[1], words[2]) < 0) {
      assert_true(tn__natural_compare(words[0], words[2]) < 0);
    }
  }
}

TEST(a_run_must_choose_among_several_signatures) {
  tn_spec swapped[] = {{.name = "a", .tensor_name = "b"}, {.name = "b", .tensor_name = "c"}};
  tn_raw_signature signatures[] = {{.key = "square", .inputs = swapped, .input_count = 2},
                                   {.key = "double"}};
  tn_description description = {.signatures = signatures, .signature_count = 2};
  tn_info info = {0};
  const tn_signature *found;
  size_t position;
  assert_ok(tn__order_signatures(&description, TN_ORDER_NAME, &info, &last_error));
  assert_fails(tn_info_signature(&info, NULL, &found, &last_error), TN_INVALID_ARGUMENT,
               "Name one of \"double\", \"square\".");
  assert_fails(tn_info_signature(&info, "cube", &found, &last_error), TN_INVALID_ARGUMENT, "cube");
  assert_ok(tn_info_signature(&info, "square", &found, &last_error));
  assert_ok(tn_signature_find(found, false, "b", &position, &last_error));
  assert_int_equal(position, 1);
  tn__arena_free(&description.arena);
}

static tn_status infer(uint32_t rank, const int64_t *declared, size_t count, int64_t *shape) {
  tn_spec spec = {.name = "x", .type = "float32", .rank = (int32_t)rank, .shape = declared};
  return tn_spec_infer_shape(&spec, count, shape, &rank, &last_error);
}

TEST(a_shape_is_inferred_only_where_one_answer_fits) {
  int64_t shape[TN_MAX_RANK];
  assert_ok(infer(SHAPE(-1, 3), 6, shape));
  assert_memory_equal(shape, ((int64_t[]){2, 3}), 16);
  assert_ok(infer(SHAPE(-1, 3, -1), 3, shape));
  assert_memory_equal(shape, ((int64_t[]){1, 3, 1}), 24);
  assert_ok(infer(SHAPE(-1), 0, shape));
  assert_int_equal(shape[0], 0);
  assert_fails(infer(SHAPE(-1, 3), 7, shape), TN_INVALID_ARGUMENT, "a multiple of 3");
  assert_fails(infer(SHAPE(2, 3), 5, shape), TN_INVALID_ARGUMENT, "5 elements, but float32 [2, 3]");
  assert_fails(infer(SHAPE(-1, -1), 6, shape), TN_INVALID_ARGUMENT, "more than one way");
  assert_fails(infer(SHAPE(-1, 0), 0, shape), TN_INVALID_ARGUMENT, "more than one way");
}

TEST(a_name_that_finds_nothing_is_told_what_there_is) {
  tn_raw_signature signatures[] = {{0}};
  tn_description description = {.signatures = signatures, .signature_count = 1};
  tn_info info = {0};
  const tn_signature *found;
  size_t position;
  assert_ok(tn__order_signatures(&description, TN_ORDER_NAME, &info, E));
  assert_refused(tn_info_signature(&info, "serve", &found, E), "It has none.");
  assert_int_equal(tn_info_signature(&info, "serve", &found, NULL), TN_INVALID_ARGUMENT);
  assert_ok(tn_info_signature(&info, "", &found, E));
  assert_refused(tn_signature_find(found, false, "x", &position, E), "Its inputs are none.");
  tn__arena_free(&description.arena);
}

TEST(a_list_stays_flat_for_any_rank_and_fits_no_container_or_vast_shape) {
  int64_t shape[TN_MAX_RANK];
  uint32_t rank;
  tn_spec spec = {.name = "x", .type = "sequence<int8>", .rank = -1};
  assert_ok(tn_spec_infer_shape(&spec, 6, shape, &rank, E));
  assert_true(rank == 1 && shape[0] == 6);
  spec.kind = TN_KIND_SEQUENCE;
  assert_refused(tn_spec_infer_shape(&spec, 6, shape, &rank, E),
                 "needs sequence<int8>, not a flat list");
  assert_refused(infer(SHAPE(1LL << 32, 1LL << 32), 0, shape), "0 elements");
  assert_refused(infer(SHAPE(-1, 0), 1, shape), "needs 0.");
}

static tn_status order_one(tn_spec *spec, bool output) {
  tn_raw_signature signature = output ? (tn_raw_signature){.outputs = spec, .output_count = 1}
                                      : (tn_raw_signature){.inputs = spec, .input_count = 1};
  tn_description description = {.signatures = &signature, .signature_count = 1};
  tn_status status = tn__order_signatures(&description, TN_ORDER_NAME, &(tn_info){0}, E);
  tn__arena_free(&description.arena);
  return status;
}

TEST(a_model_past_the_limits_is_refused_by_name) {
  assert_ok(order_one(&(tn_spec){.name = "wide", .rank = TN_MAX_RANK}, false));
  assert_fails(order_one(&(tn_spec){.name = "wide", .rank = TN_MAX_RANK + 1}, false),
               TN_UNSUPPORTED, "\"wide\" has more than 32 dimensions");
  tn_spec nest[TN_MAX_NESTING + 2] = {0};
  for (int i = 0; i <= TN_MAX_NESTING; i++) {
    nest[i] = (tn_spec){.kind = TN_KIND_SEQUENCE, .item = &nest[i + 1]};
  }
  assert_ok(order_one(&nest[1], true));
  nest[0].name = "deep";
  assert_fails(order_one(&nest[0], true), TN_UNSUPPORTED, "\"deep\" ");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      fake_test(only_keys_are_sorted_and_only_in_name_order),
      fake_test(natural_order_is_a_total_order),
      fake_test(a_run_must_choose_among_several_signatures),
      fake_test(a_shape_is_inferred_only_where_one_answer_fits),
      fake_test(a_name_that_finds_nothing_is_told_what_there_is),
      fake_test(a_list_stays_flat_for_any_rank_and_fits_no_container_or_vast_shape),
      fake_test(a_model_past_the_limits_is_refused_by_name),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Names, order, shapes, and inputs that are wrong. */
#include <stdio.h>

#include "suite/suite.h"

static void assert_adds(tn_model model) {
  tn_io inputs[] = {
      {.name = "b", .value = make_tensor(TN_FLOAT32, SHAPE(2, 3), (float[6]){10, 20})},
      {.name = "a", .value = ramp(SHAPE(2, 3))}};
  tn_io sum = {.name = "sum"};
  assert_ok(run_model(model, inputs, 2, &sum, 1));
  assert_shape(sum.value, 2, 3);
  assert_floats(sum.value, 10, 21, 2, 3, 4, 5);
  assert_floats(inputs[1].value, 0, 1, 2, 3, 4, 5);
  release_all(inputs, 2);
  release_all(&sum, 1);
}

TEST(info_describes_the_model) {
  tn_model model = load("batch");
  tn_info *info = info_of(model);
  tn_model_dispose(model, 0);
  assert_string_equal(info->engine, engine->name);
  assert_in_range(info->engine_version[0], '0', '9');
  assert_int_equal(info->threads, 1);
  assert_int_equal(info->isolated, isolated());
  assert_false(info->stateful);
  assert_int_equal(info->signature_count, 1);
  const tn_signature *signature = info->default_signature;
  assert_string_equal(signature->key, engine_has(SIGNATURES) ? "serving_default" : "");
  assert_int_equal(signature->input_count, 1);
  assert_int_equal(signature->output_count, 1);
  const tn_spec *specs[] = {signature->inputs[0], signature->outputs[0]};
  for (size_t i = 0; i < 2; i++) {
    assert_string_equal(specs[i]->name, i == 0 ? "x" : "y");
    assert_string_equal(specs[i]->type, "float32");
    assert_int_equal(specs[i]->rank, 2);
    assert_memory_equal(specs[i]->shape, ((int64_t[]){-1, 3}), 2 * sizeof(int64_t));
  }
  tn_free(info);
}

TEST(the_authors_metadata_comes_through) {
  tn_info *info = info_of(load("metadata"));
  char found[256] = "";
  for (size_t i = 0; i < info->metadata_count; i++) {
    const tn_metadata *entry = info->metadata[i];
    if (entry->custom) {
      size_t used = strlen(found);
      snprintf(found + used, sizeof found - used, "%s=%s;", entry->key, entry->value.data);
    }
  }
  assert_contains(found, "author=tenure tests;");
  assert_contains(found, "labels=cat,dog;");
  tn_free(info);
}

TEST(twelve_outputs_have_the_authors_names_and_order) {
  tn_model model = load("twelve");
  tn_info *info = info_of(model);
  assert_int_equal(info->default_signature->output_count, 12);
  tn_io x = {.value = ramp(SHAPE(1, 2))};
  tn_io outputs[12] = {0};
  assert_ok(run_model(model, &x, 1, outputs, 12));
  for (int i = 0; i < 12; i++) {
    char name[32];
    snprintf(name, sizeof name, "output_%d", i);
    assert_string_equal(info->default_signature->outputs[i]->name, name);
    assert_floats(outputs[i].value, (float)(100 + i), (float)(101 + i));
  }
  release_all(outputs, 12);
  release_all(&x, 1);
  tn_free(info);
}

TEST(graph_order_keeps_each_name_with_its_value) {
  test_path path = made("twelve");
  tn_load_options options = options_for(path.text);
  options.order = TN_ORDER_GRAPH;
  tn_model model = load_with(&options);
  tn_info *info = info_of(model);
  tn_io x = {.value = ramp(SHAPE(1, 2))};
  tn_io outputs[12] = {0};
  assert_ok(run_model(model, &x, 1, outputs, 12));
  bool shuffled = false;
  for (long i = 0; i < 12; i++) {
    long number = strtol(strchr(info->default_signature->outputs[i]->name, '_') + 1, NULL, 10);
    assert_floats(outputs[i].value, (float)(100 + number), (float)(101 + number));
    shuffled |= number != i;
  }
  assert_int_equal(shuffled, engine_has(SIGNATURES));
  release_all(outputs, 12);
  release_all(&x, 1);
  tn_free(info);
}

TEST(a_subset_comes_by_key_or_by_tensor_name) {
  tn_model model = load("twelve");
  tn_info *info = info_of(model);
  const tn_signature *signature = info->default_signature;
  tn_io x = {.name = signature->inputs[0]->tensor_name, .value = ramp(SHAPE(1, 2))};
  tn_io outputs[] = {{.name = "output_10"}, {.name = signature->outputs[2]->tensor_name}};
  assert_ok(run_model(model, &x, 1, outputs, 2));
  assert_floats(outputs[0].value, 110, 111);
  assert_floats(outputs[1].value, 102, 103);
  release_all(outputs, 2);
  assert_ok(run_model(model, &x, 1, NULL, 0));
  outputs[1].name = "output_12";
  assert_fails(run_model(model, &x, 1, outputs, 2), TN_INVALID_ARGUMENT, "output_12");
  assert_int_equal(outputs[0].value.id, 0);
  release_all(&x, 1);
  tn_free(info);
}

TEST(odd_names_stay_as_they_are) {
  tn_io x = {.name = "in/put:0", .value = FLOATS(1, 2)};
  tn_io outputs[] = {
      {.name = "../up"}, {.name = "/root"}, {.name = "a/b:1"}, {.name = "größe \"1\""}};
  assert_ok(run_model(load("odd_names"), &x, 1, outputs, 4));
  for (int i = 0; i < 4; i++) {
    assert_floats(outputs[i].value, (float)(2 + i), (float)(3 + i));
  }
  release_all(outputs, 4);
  release_all(&x, 1);
}

TEST(a_wrong_input_is_named_and_the_model_goes_on) {
  tn_model model = load("add");
  const struct {
    tn_io input;
    const char *words[3];
  } cases[] = {
      {{.name = "b", .value = make_tensor(TN_INT32, SHAPE(2, 3), NULL)}, {"b", "int32", "float32"}},
      {{.name = "b", .value = ramp(SHAPE(3, 2))}, {"b", "[3, 2]", "[2, 3]"}},
      {{.name = "b", .value = ramp(SHAPE(6))}, {"b", "[6]", "[2, 3]"}},
      {{.name = "nonesuch", .value = ramp(SHAPE(2, 3))}, {"nonesuch", "a", "b"}},
  };
  tn_io inputs[2] = {{.name = "a", .value = ramp(SHAPE(2, 3))}};
  tn_io sum = {0};
  for (size_t i = 0; i < COUNT(cases); i++) {
    inputs[1] = cases[i].input;
    assert_fails(run_model(model, inputs, 2, &sum, 1), TN_INVALID_ARGUMENT, cases[i].words[0]);
    assert_contains(last_error.message, cases[i].words[1]);
    assert_contains(last_error.message, cases[i].words[2]);
    assert_int_equal(sum.value.id, 0);
    release_all(&inputs[1], 1);
    assert_adds(model);
  }
  assert_fails(run_model(model, inputs, 1, &sum, 1), TN_INVALID_ARGUMENT, "\"b\"");
  release_all(inputs, 1);
  assert_adds(model);
}

TEST(an_input_one_byte_short_or_long_never_becomes_a_tensor) {
  char bytes[25] = {0};
  for (size_t length = 23; length <= 25; length += 2) {
    tn_tensor_options options = {.size = sizeof options,
                                 .dtype = TN_FLOAT32,
                                 .rank = 2,
                                 .shape = (int64_t[]){2, 3},
                                 .buffer = {.data = bytes, .bytes = length},
                                 .name = "pixels"};
    tn_value tensor;
    assert_fails(tn_tensor_create(&options, &tensor, &last_error), TN_INVALID_ARGUMENT, "pixels");
    assert_contains(last_error.message, "24");
    assert_contains(last_error.message, length == 23 ? "23" : "25");
  }
}

TEST(a_free_batch_size_changes_from_run_to_run) {
  tn_model model = load("batch");
  const int64_t sizes[] = {1, 3, 1, 0, 500, 2};
  tn_value outputs[COUNT(sizes)];
  for (size_t i = 0; i < COUNT(sizes); i++) {
    outputs[i] = run_one(model, ramp(SHAPE(sizes[i], 3)));
  }
  for (size_t i = 0; i < COUNT(sizes); i++) {
    assert_shape(outputs[i], sizes[i], 3);
    tn_value_info y = look_at(outputs[i]);
    for (size_t j = 0; j < y.count; j++) {
      assert_true(((float *)y.data)[j] == (float)(2 * j + 1));
    }
    tn_value_release(outputs[i]);
  }
}

TEST(an_outputs_size_follows_the_data) {
  tn_model model = load("positives");
  assert_gives(model, FLOATS(1, -2, 3), 1, 3);
  tn_value none = run_one(model, FLOATS(-1, -2, -3));
  assert_shape(none, 0);
  tn_value_release(none);
  assert_gives(model, FLOATS(4, 5, 6), 4, 5, 6);
  assert_gives(model, FLOATS(1, 2, 3, 4, -5, 6), 1, 2, 3, 4, 6);
  assert_gives(model, FLOATS(7), 7);
}

TEST(a_transposed_sliced_or_swapped_array_gives_the_same_answer) {
  tn_model model = load("batch");
  const float transposed[] = {0, 3, 1, 4, 2, 5};
  const float spaced[] = {0, 9, 1, 9, 2, 9, 3, 9, 4, 9, 5};
  const uint8_t big_endian[24] = {
      [4] = 0x3F, 0x80, [8] = 0x40, [12] = 0x40, 0x40, [16] = 0x40, 0x80, [20] = 0x40, 0xA0};
  tn_tensor_options sources[] = {
      {.buffer.data = transposed, .strides = (int64_t[]){4, 8}},
      {.buffer.data = spaced, .strides = (int64_t[]){24, 8}},
      {.buffer = {.data = big_endian, .bytes = 24}, .flags = TN_TENSOR_SWAPPED}};
  for (size_t i = 0; i < COUNT(sources); i++) {
    sources[i].size = sizeof *sources;
    sources[i].dtype = TN_FLOAT32;
    sources[i].rank = 2;
    sources[i].shape = (int64_t[]){2, 3};
    tn_value x;
    assert_ok(tn_tensor_create(&sources[i], &x, &last_error));
    assert_gives(model, x, 1, 3, 5, 7, 9, 11);
  }
}

TEST(a_failure_inside_the_engine_has_its_words_and_spoils_nothing) {
  tn_model model = load("fails");
  for (int i = 0; i < 2; i++) {
    tn_io inputs[] = {{.value = one_int(-100)}, {.value = FLOATS(5, 6, 7, 8)}};
    tn_io y = {0};
    assert_fails(run_model(model, inputs, 2, &y, 1), TN_ENGINE_FAILED, "indices");
    assert_int_equal(y.value.id, 0);
    *(int32_t *)look_at(inputs[0].value).data = 2;
    assert_ok(run_model(model, inputs, 2, &y, 1));
    assert_floats(y.value, 7);
    release_all(inputs, 2);
    release_all(&y, 1);
  }
}

static void assert_signature_gives(tn_model model, const char *key, float wanted) {
  tn_value y;
  assert_ok(try_one(model, &(tn_run){.signature = key}, FLOATS(3, 3), &y));
  assert_floats(y, wanted, wanted);
  tn_value_release(y);
}

TEST(signatures_are_chosen_by_key) {
  tn_model model = load("signatures");
  tn_info *info = info_of(model);
  assert_int_equal(info->signature_count, 3);
  assert_string_equal(info->default_signature->key, "serving_default");
  tn_free(info);
  assert_signature_gives(model, NULL, 4);
  assert_signature_gives(model, "double", 6);
  assert_signature_gives(model, "square", 9);
  assert_fails(try_one(model, &(tn_run){.signature = "cube"}, FLOATS(3, 3), NULL),
               TN_INVALID_ARGUMENT, "square");
  assert_signature_gives(model, "serving_default", 4);
}

TEST(with_no_default_a_run_is_told_the_signatures) {
  tn_model model = load("no_default");
  assert_fails(try_one(model, NULL, FLOATS(3, 3), NULL), TN_INVALID_ARGUMENT, "double");
  assert_contains(last_error.message, "square");
  assert_signature_gives(model, "double", 6);
}

int main(int argc, char **argv) {
  const suite_case cases[] = {
      CASE(info_describes_the_model, 0),
      CASE(the_authors_metadata_comes_through, 0),
      CASE(twelve_outputs_have_the_authors_names_and_order, 0),
      CASE(graph_order_keeps_each_name_with_its_value, 0),
      CASE(a_subset_comes_by_key_or_by_tensor_name, 0),
      CASE(odd_names_stay_as_they_are, 0),
      CASE(a_wrong_input_is_named_and_the_model_goes_on, 0),
      CASE(an_input_one_byte_short_or_long_never_becomes_a_tensor, 0),
      CASE(a_free_batch_size_changes_from_run_to_run, 0),
      CASE(an_outputs_size_follows_the_data, 0),
      CASE(a_transposed_sliced_or_swapped_array_gives_the_same_answer, 0),
      CASE(a_failure_inside_the_engine_has_its_words_and_spoils_nothing, 0),
      CASE(signatures_are_chosen_by_key, SIGNATURES),
      CASE(with_no_default_a_run_is_told_the_signatures, SIGNATURES),
  };
  return run_suite(argc, argv, cases, COUNT(cases));
}

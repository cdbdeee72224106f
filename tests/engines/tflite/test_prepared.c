/* Models that are loaded from their entries in the cache, beside the same ones loaded plainly. */
#include <sys/stat.h>

#include "engines/tflite/api.h"
#include "engines/tflite/lite.h"
#include "os/fault.h"
#include "os/folder.h"

enum { MOST_OUTPUTS = 4 };

static tn_model load_plain(const char *engine, const char *name) {
  tn_model model;
  assert_ok(try_load(engine, name, (tn_load_options){.cache = TN_CACHE_OFF}, &model));
  return model;
}

/* Seeded floats, with every free dimension at `size`. */
static tn_value make_input(const tn_spec *spec, int64_t size) {
  int64_t shape[TN_MAX_RANK];
  for (int32_t i = 0; i < spec->rank; i++) {
    shape[i] = spec->shape[i] < 0 ? size : spec->shape[i];
  }
  tn_value input = make_tensor(TN_FLOAT32, (uint32_t)spec->rank, shape, NULL);
  tn_value_info made = look_at(input);
  uint64_t seed = 1;
  for (size_t i = 0; i < made.count; i++) {
    ((float *)made.data)[i] = (float)(next_random(&seed) % 2000) / 1000;
  }
  return input;
}

static void assert_same_answers(tn_model one, tn_model other, int64_t size) {
  tn_info *info;
  assert_ok(tn_model_info(one, &info, &last_error));
  size_t count = info->default_signature->output_count;
  tn_io input = {.value = make_input(info->default_signature->inputs[0], size)};
  tn_free(info);
  tn_io outputs[2][MOST_OUTPUTS] = {0};
  assert_in_range(count, 1, MOST_OUTPUTS);
  assert_ok(run_model(one, &input, 1, outputs[0], count));
  assert_ok(run_model(other, &input, 1, outputs[1], count));
  for (size_t i = 0; i < count; i++) {
    tn_value_info first = look_at(outputs[0][i].value);
    tn_value_info second = look_at(outputs[1][i].value);
    assert_int_equal(first.bytes, second.bytes);
    assert_memory_equal(first.data, second.data, first.bytes);
  }
  release_all(outputs[0], count);
  release_all(outputs[1], count);
  release_all(&input, 1);
}

/* Both come with no call, so neither may show in the answers. */
static void random_numbers_go_on_through_a_trim_and_a_new_entry(void **engine) {
  tn_model undisturbed = load_plain(*engine, "seeded_noise");
  test_path cache = scratch_path(*engine);
  tn_model model;
  assert_ok(
      try_load(*engine, "seeded_noise", (tn_load_options){.cache_folder = cache.text}, &model));
  assert_same_answers(undisturbed, model, 1);
  assert_ok(tn_model_trim(model, &last_error));
  assert_same_answers(undisturbed, model, 1);
  assert_ok(tn_model_prepare(model, &last_error));
  assert_same_answers(undisturbed, model, 1);
  tn_model_dispose(undisturbed, 0);
  tn_model_dispose(model, 0);
}

static void answers_are_the_same_to_the_bit_even_once_the_cache_is_cleared(void **engine) {
  const char *const names[] = {"float16_weights",
                               "one_weight_two_scales",
                               "matmul_per_channel",
                               "transposed_int8",
                               "dense_blockwise",
                               "strided",
                               "remembers_any_length",
                               "face_detection_short_range",
                               "face_detection_full_range_sparse"};
  for (size_t i = 0; i < TN_COUNT(names); i++) {
    tn_model plain = load_plain(*engine, names[i]);
    tn_model prepared = load_prepared(*engine, names[i]);
    assert_same_answers(plain, prepared, 3);
    assert_true(tn__folder_remove(scratch_path("cache").text));
    for (int64_t size = 1; size <= 33; size += 32) {
      assert_ok(tn_model_trim(prepared, &last_error));
      assert_same_answers(plain, prepared, size);
    }
    tn_model_dispose(plain, 0);
    tn_model_dispose(prepared, 0);
  }
}

/* A plain load is no witness here, as it finds its weights in the same way. */
static void layers_that_share_weights_keep_their_own_scales(void **engine) {
  tn_model model = load_prepared(*engine, "one_weight_two_scales");
  float ones[32];
  for (size_t i = 0; i < TN_COUNT(ones); i++) {
    ones[i] = 1;
  }
  tn_io input = {.value = make_tensor(TN_FLOAT32, SHAPE(1, 32), ones)};
  tn_io outputs[2] = {0};
  assert_ok(run_model(model, &input, 1, outputs, 2));
  assert_floats(outputs[0].value, FLOATS(32, 64));
  assert_floats(outputs[1].value, FLOATS(32, 64));
  release_all(outputs, 2);
  release_all(&input, 1);
  tn_model_dispose(model, 0);
}

/* An entry that is of no use would give the same answers, from weights packed anew. */
static void a_rebuild_for_other_shapes_packs_nothing(void **engine) {
  tn_model model = load_prepared(*engine, "one_weight_two_scales");
  tn_model plain = load_plain(*engine, "one_weight_two_scales");
  long blocks[2];
  for (size_t i = 0; i < 2; i++) {
    assert_ok(tn_model_trim(i ? plain : model, &last_error));
    long before = tn__live_blocks();
    assert_ok(try_floats(i ? plain : model, SHAPE(5, 32), NULL, NULL));
    blocks[i] = tn__live_blocks() - before;
  }
  assert_int_equal(blocks[1] - blocks[0], 2); /* the pages, and their list */
  tn_model_dispose(plain, 0);
  tn_model_dispose(model, 0);
}

/* The entry then has the halves, the floats and the packed floats. */
static void float16_weights_are_converted_once(void **engine) {
  struct stat file;
  test_path cache = scratch_path("cache");
  tn_cache_info *info;
  assert_int_equal(stat(lite_path("face_detection_full_range").text, &file), 0);
  assert_ok(tn_cache_clear(cache.text, &last_error));
  tn_model_dispose(load_prepared(*engine, "face_detection_full_range"), 0);
  assert_ok(tn_cache_list(cache.text, &info, &last_error));
  assert_int_equal(info->entry_count, 1);
  assert_in_range(info->entries[0]->bytes, 4 * file.st_size, 6 * file.st_size);
  tn_free(info);
}

static void no_descriptor_stays_open(void **engine) {
  tn_model first = load_prepared(*engine, "float16_weights");
  int before = open_file_count();
  tn_model more[4];
  for (size_t i = 0; i < TN_COUNT(more); i++) {
    more[i] = load_prepared(*engine, "float16_weights");
    assert_same_answers(first, more[i], 2);
  }
  assert_int_equal(open_file_count(), before);
  for (size_t i = 0; i < TN_COUNT(more); i++) {
    tn_model_dispose(more[i], 0);
  }
  tn_model_dispose(first, 0);
}

static void a_refusal_of_memory_while_packing_leaves_the_model_usable(void **engine) {
  tn_model witness = load_plain(*engine, "one_weight_two_scales");
  tn_model models[] = {load_plain(*engine, "one_weight_two_scales"),
                       load_prepared(*engine, "one_weight_two_scales")};
  tn_io input = {.value = make_tensor(TN_FLOAT32, SHAPE(1, 32), NULL)};
  for (size_t i = 0; i < TN_COUNT(models); i++) {
    bool fired = true;
    for (long nth = 1; fired; nth++) {
      assert_ok(tn_model_trim(models[i], &last_error));
      tn__fault_arm(nth, false);
      run_model(models[i], &input, 1, NULL, 0);
      fired = tn__fault_disarm();
      assert_same_answers(witness, models[i], 2);
    }
    tn_model_dispose(models[i], 0);
  }
  release_all(&input, 1);
  tn_model_dispose(witness, 0);
}

static void assert_unprepared(tn_load_options options, const char *words) {
  test_path cache = scratch_path("cache");
  options.cache_folder = cache.text;
  tn_model model;
  tn_info *info;
  assert_ok(try_load("tflite", "float16_weights", options, &model));
  assert_ok(tn_model_info(model, &info, &last_error));
  assert_false(info->prepared);
  assert_contains(info->unprepared, words);
  tn_free(info);
  assert_ok(try_floats(model, SHAPE(1, 8), NULL, NULL));
  tn_model_dispose(model, 0);
}

static void an_older_library_or_another_delegate_says_why_it_is_not_prepared(void **state) {
  (void)state;
  assert_unprepared(
      (tn_load_options){.delegates = &(tn_delegate){.name = "nnapi"}, .delegate_count = 1},
      "other than XNNPACK");
  int version = tn__tfl.minor_version;
  tn__tfl.minor_version = 16;
  assert_unprepared((tn_load_options){0}, "2.23");
  tn__tfl.minor_version = version;
}

int main(void) {
  const struct CMUnitTest tests[] = {
      ON_BOTH(random_numbers_go_on_through_a_trim_and_a_new_entry),
      ON_BOTH(answers_are_the_same_to_the_bit_even_once_the_cache_is_cleared),
      ON_BOTH(layers_that_share_weights_keep_their_own_scales),
      ON_BOTH(a_refusal_of_memory_while_packing_leaves_the_model_usable),
      ON_BOTH(a_rebuild_for_other_shapes_packs_nothing),
      ON_BOTH(float16_weights_are_converted_once),
      ON_BOTH(no_descriptor_stays_open),
      cmocka_unit_test(an_older_library_or_another_delegate_says_why_it_is_not_prepared),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

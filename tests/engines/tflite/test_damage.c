/* Truncated and damaged files. TENURE_LONG=1 tries many more. */
#include <stdlib.h>
#include <string.h>

#include "engines/tflite/lite.h"
#include "engines/tflite_shared/file.h"

static tn_status load_bytes(const char *engine, const void *data, size_t bytes) {
  tn_load_options options = {.size = sizeof options,
                             .bytes = {.data = data, .bytes = bytes},
                             .engine = engine,
                             .threads = 1};
  tn_model model;
  tn_status status = tn_model_load(&options, &model, &last_error);
  tn_model_dispose(model, 0);
  return status;
}

/* From a block of exactly that size, so that a sanitizer sees a read past the end. */
static tn_status read_exactly(const void *data, size_t bytes) {
  void *copy = memcpy(malloc(bytes ? bytes : 1), data, bytes);
  tn_tflite_file file;
  tn_description description = {0};
  tn_status status = tn__tflite_read((tn_bytes){copy, bytes}, &file, &description, &last_error);
  tn__arena_free(&file.arena);
  tn__arena_free(&description.arena);
  free(copy);
  return status;
}

static void a_file_cut_short_is_refused(void **state) {
  (void)state;
  const char *const names[] = {"counter", "signatures", "odd_outputs", "appended",
                               "face_detection_full_range_sparse"};
  for (size_t i = 0; i < TN_COUNT(names); i++) {
    size_t bytes;
    void *data = read_file(lite_path(names[i]).text, &bytes);
    assert_ok(read_exactly(data, bytes));
    /* The last few bytes may be padding. */
    for (size_t cut = 0; cut + 4 < bytes; cut += 1 + bytes / 4096 * 20) {
      assert_fails(read_exactly(data, cut), TN_BAD_MODEL, "damaged");
    }
    assert_fails(load_bytes("tflite", data, bytes / 2), TN_BAD_MODEL, "cut short");
    free(data);
  }
}

static void a_subgraph_that_calls_itself_is_refused(void **engine) {
  tn_model model;
  assert_fails(try_load(*engine, "calls_itself", (tn_load_options){0}, &model), TN_BAD_MODEL,
               "calls itself");
}

static void a_split_must_count_its_outputs(void **engine) {
  tn_model model;
  assert_ok(try_load(*engine, "halves", (tn_load_options){0}, &model));
  tn_model_dispose(model, 0);
  assert_fails(try_load(*engine, "miscounted_halves", (tn_load_options){0}, &model), TN_BAD_MODEL,
               "miscounts");
}

static void changed_bytes_do_not_crash_a_load(void **engine) {
  const char *const names[] = {"add",      "batch",    "counter",     "signatures", "positives",
                               "metadata", "set_once", "running_sum", "odd_outputs"};
  int rounds = getenv("TENURE_LONG") ? 5000 : 100;
  int refused = 0;
  int loaded = 0;
  for (size_t i = 0; i < TN_COUNT(names); i++) {
    uint64_t seed = i + 1;
    size_t bytes;
    uint8_t *data = read_file(lite_path(names[i]).text, &bytes);
    for (int round = 0; round < rounds; round++) {
      size_t at = next_random(&seed) % bytes;
      uint8_t was = data[at];
      uint64_t random = next_random(&seed);
      data[at] = (uint8_t)(round % 2 ? random : was ^ 1U << random % 8);
      tn_status status = load_bytes(*engine, data, bytes);
      refused += status == TN_BAD_MODEL;
      loaded += status == TN_OK;
      data[at] = was;
    }
    free(data);
  }
  assert_true(refused > rounds && loaded > rounds);
}

static void a_scale_that_would_kill_a_kernel_is_refused(void **engine) {
  const struct {
    const char *model, *words;
  } fatal[] = {{"add_negative", "ADD cannot use the quantization scale -1 of the tensor 'x'"},
               {"add_tiny_output", "'y'"},
               {"add_tiny_output_16", "'y'"},
               {"sub_infinite", "'w'"},
               {"squared_tiny_output", "'y'"},
               {"equal_plain", "EQUAL needs a quantization scale, which the tensor 'x' lacks"},
               {"rsqrt_plain", "'x'"}};
  for (size_t i = 0; i < TN_COUNT(fatal); i++) {
    tn_model model;
    assert_fails(try_load(*engine, fatal[i].model, (tn_load_options){0}, &model), TN_BAD_MODEL,
                 fatal[i].words);
  }
  const char *const near_misses[] = {"add_small_output", "add_small_output_16", "add_plain_16",
                                     "squared_small_output"};
  for (size_t i = 0; i < TN_COUNT(near_misses); i++) {
    tn_model_dispose(load_on(*engine, near_misses[i]), 0);
  }
}

static void a_scale_that_would_kill_xnnpack_is_kept_from_it(void **engine) {
  const char *const names[] = {"matmul_subnormal", "quantize_zero"};
  for (size_t i = 0; i < TN_COUNT(names); i++) {
    tn_model model = load_on(*engine, names[i]);
    assert_delegates(model, "");
    tn_model_dispose(model, 0);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_file_cut_short_is_refused),
      ON_BOTH(a_subgraph_that_calls_itself_is_refused),
      ON_BOTH(a_split_must_count_its_outputs),
      ON_BOTH(a_scale_that_would_kill_a_kernel_is_refused),
      ON_BOTH(a_scale_that_would_kill_xnnpack_is_kept_from_it),
      ON_BOTH(changed_bytes_do_not_crash_a_load),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

/* What is particular to LiteRT. Most of its tests run on both engines, in tests/engines/tflite. */
#include <sys/mman.h>

#include "engines/tflite/lite.h"
#include "os/resources.h"

static tn_value borrow(float *data) {
  tn_tensor_options options = {
      .size = sizeof options,
      .dtype = TN_FLOAT32,
      .rank = 2,
      .shape = (int64_t[]){16, 3},
      .buffer = {.data = data, .bytes = 48 * sizeof(float), .owner = TN_OWNER_BORROWED}};
  tn_value tensor;
  assert_ok(tn_tensor_create(&options, &tensor, &last_error));
  return tensor;
}

static void copies_only_what_it_cannot_use_in_place(void **state) {
  (void)state;
  enum { PAGE = 4096, FLOATS_PER_PAGE = PAGE / sizeof(float) };
  float *pages = mmap(NULL, 4 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  assert_int_equal(mprotect(pages + FLOATS_PER_PAGE, PAGE, PROT_NONE), 0);
  assert_int_equal(mprotect(pages + 3 * FLOATS_PER_PAGE, PAGE, PROT_NONE), 0);
  const struct {
    size_t at;
    bool copied;
  } cases[] = {{0, false}, {1, true}, {64, false}, {FLOATS_PER_PAGE - 48, true}};
  tn_model model = load_on("litert", "batch");
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    float *x = pages + cases[i].at;
    float *y = x + 2 * FLOATS_PER_PAGE;
    for (int k = 0; k < 48; k++) {
      x[k] = (float)(k + (int)i);
    }
    tn_io input = {.value = borrow(x)};
    tn_io output = {.value = borrow(y)};
    assert_ok(run_model(model, &input, 1, &output, 1));
    assert_int_equal(input.copied, cases[i].copied);
    assert_int_equal(output.copied, cases[i].copied);
    for (int k = 0; k < 48; k++) {
      assert_float_equal(x[k], (k + (int)i), 0);
      assert_float_equal(y[k], (2 * x[k] + 1), 0);
    }
    release_all(&input, 1);
    release_all(&output, 1);
  }
  munmap(pages, 4 * PAGE);
  assert_gives(model, SHAPE(1, 3), (float[]){1, 2, 3}, FLOATS(3, 5, 7));
  tn_model_dispose(model, 0);
}

static void uses_the_threads_that_it_is_given(void **engine) {
  tn_model_dispose(load_on(*engine, "face_detection_short_range"), 0);
  int before = thread_count();
  tn_model model;
  assert_ok(
      try_load(*engine, "face_detection_short_range", (tn_load_options){.threads = 3}, &model));
  assert_ok(try_floats(model, SHAPE(1, 128, 128, 3), NULL, NULL));
  assert_int_equal(thread_count(), before + 2);
  tn_model_dispose(model, 0);
  await_thread_count(before);
  assert_int_equal(thread_count(), before);
}

static void by_default_a_tiny_model_starts_no_threads(void **engine) {
  tn_model_dispose(load_on(*engine, "add"), 0);
  int at_first = thread_count();
  const char *names[] = {"add", "face_detection_short_range"};
  tn_model models[TN_COUNT(names)];
  for (size_t i = 0; i < TN_COUNT(names); i++) {
    int before = thread_count();
    test_path path = lite_path(names[i]);
    tn_load_options options = {.size = sizeof options, .path = path.text, .engine = *engine};
    assert_ok(tn_model_load(&options, &models[i], &last_error));
    int started = thread_count() - before;
    assert_true(i == 0 ? started <= 0 : started > 0 || tn__core_count() == 1);
  }
  tn_model_dispose(models[0], 0);
  tn_model_dispose(models[1], 0);
  await_thread_count(at_first);
}

static void skips_an_accelerator_unless_it_is_required(void **state) {
  (void)state;
  tn_delegate delegates[] = {{.name = "gpu"}, {.name = "xnnpack"}};
  tn_load_options options = {.delegates = delegates, .delegate_count = 2};
  tn_model model;
  assert_ok(try_load("litert", "add", options, &model));
  assert_delegates(model, "xnnpack");
  tn_model_dispose(model, 0);
  delegates[0].required = true;
  assert_fails(try_load("litert", "add", options, &model), TN_UNSUPPORTED, "gpu");
}

static void says_what_its_loader_refuses(void **state) {
  (void)state;
  tn_model model;
  tn_load_options plain = {0};
  assert_fails(try_load("litert", "running_sum", plain, &model), TN_UNSUPPORTED,
               "variable tensors");
  assert_fails(try_load("litert", "nine_dimensions", plain, &model), TN_UNSUPPORTED,
               "8 dimensions");
}

int main(void) {
  tn_set_idle_trim(0); /* its thread would be counted with the engine's */
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(copies_only_what_it_cannot_use_in_place),
      cmocka_unit_test(says_what_its_loader_refuses),
      ON_BOTH(uses_the_threads_that_it_is_given),
      cmocka_unit_test(skips_an_accelerator_unless_it_is_required),
      ON_BOTH(by_default_a_tiny_model_starts_no_threads),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Recipes of version 1, as the first release wrote them, open whole. */
#include <stdlib.h>

#include "support/support.h"

#define STORED SOURCE_DIR "/tests/released/stored/"

static tn_status open_stored(const char *file, const char *path, tn_model *model) {
  tn_load_options options = {.size = sizeof options, .path = path};
  options.recipe = read_file(file, &options.recipe_bytes);
  tn_status status = tn_model_load(&options, model, &last_error);
  free((void *)options.recipe);
  return status;
}

static float last_answer(tn_model model, tn_value input) {
  tn_io x = {.value = input}, y = {0};
  assert_ok(run_model(model, &x, 1, &y, 1));
  float last = ((float *)look_at(y.value).data)[look_at(y.value).count - 1];
  release_all(&x, 1);
  release_all(&y, 1);
  return last;
}

static void one_that_holds_its_model_keeps_every_option(void **state) {
  (void)state;
  tn_model model;
  assert_ok(open_stored(STORED "bytes.recipe", NULL, &model));
  assert_true(last_answer(model, make_tensor(TN_FLOAT32, SHAPE(1, 3), (float[]){1, 2, 3})) == 7);
  void *again = NULL;
  size_t bytes = 0, stored_bytes = 0;
  void *stored = read_file(STORED "bytes.recipe", &stored_bytes);
  assert_ok(tn_model_recipe(model, &again, &bytes, &last_error));
  assert_int_equal(bytes, stored_bytes);
  assert_memory_equal(again, stored, bytes);
  tn_free(again);
  free(stored);
  tn_model_dispose(model, 0);
}

static void one_that_names_files_knows_them_by_their_fingerprints(void **state) {
  (void)state;
  tn_model model;
  assert_ok(open_stored(STORED "path.recipe", STORED "external/model.onnx", &model));
  assert_true(last_answer(model, make_tensor(TN_FLOAT32, SHAPE(256), NULL)) == 255);
  tn_model_dispose(model, 0);
  assert_fails(open_stored(STORED "path.recipe", dev_path("made/batch.onnx").text, &model),
               TN_MODEL_CHANGED, "");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(one_that_holds_its_model_keeps_every_option),
      cmocka_unit_test(one_that_names_files_knows_them_by_their_fingerprints),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Recipes, files that change, and files that are no model. */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/fake.h"
#include "core/recipe.h"

static tn_status load_path(const char *path, const char *engine, tn_model *model) {
  tn_load_options options = {.size = sizeof options, .path = path, .engine = engine};
  return tn_model_load(&options, model, &last_error);
}

static tn_status load_recipe(const void *recipe, size_t bytes, const char *path, tn_model *model) {
  tn_load_options options = {.size = sizeof options, .recipe = recipe, .recipe_bytes = bytes};
  options.path = path;
  return tn_model_load(&options, model, &last_error);
}

TEST(a_recipe_carries_every_option_and_refuses_to_be_cut_short) {
  tn_load_options options = fake_options("stateful");
  options.name = "counter";
  options.threads = 3;
  options.memory_cap = 1ULL << 40;
  options.settings = &(tn_setting){"onnx.optimization", "none"};
  options.delegates = &(tn_delegate){"gpu", true, &(tn_setting){"precision", "low"}, 1};
  options.setting_count = options.delegate_count = 1;
  tn_model models[2];
  void *recipes[2];
  size_t bytes[2];
  assert_ok(tn_model_load(&options, &models[0], &last_error));
  assert_ok(tn_model_recipe(models[0], &recipes[0], &bytes[0], &last_error));
  tn_model_dispose(models[0], 0);
  for (size_t cut = 0; cut < bytes[0]; cut++) {
    assert_fails(load_recipe(recipes[0], cut, NULL, &models[1]), TN_INVALID_ARGUMENT, "cut short");
  }
  assert_ok(load_recipe(recipes[0], bytes[0], NULL, &models[1]));
  assert_ok(tn_model_recipe(models[1], &recipes[1], &bytes[1], &last_error));
  assert_int_equal(bytes[0], bytes[1]);
  assert_memory_equal(recipes[0], recipes[1], bytes[0]);

  tn_recipe decoded = {0};
  assert_ok(tn__recipe_decode(&decoded, recipes[1], bytes[1], &last_error));
  assert_string_equal(decoded.options.name, "counter");
  assert_int_equal(decoded.options.threads, 3);
  assert_int_equal(decoded.options.memory_cap, 1ULL << 40);
  assert_string_equal(decoded.options.settings[0].value, "none");
  assert_true(decoded.options.delegates[0].required);
  assert_string_equal(decoded.options.delegates[0].settings[0].key, "precision");
  tn__recipe_free(&decoded);
  tn_model_dispose(models[1], 0);
  tn_free(recipes[0]);
  tn_free(recipes[1]);
}

/* As version 1 wrote it, for a file that holds "stateful". It must open for ever. */
static const char VERSION_1[] =
    "tenure\040recipe\012\010\001\022\017/models/"
    "counter\042\007counter*\004fake\070\000@"
    "\000H\000P\200\040X\000\202\001\000\210\001\010\220\001\205\250\334\353\310\202\260\223\236"
    "\001\230\001\001\250\001\001";

TEST(a_stored_recipe_of_version_1_still_opens) {
  tn_model model;
  test_path path = scratch_path("moved");
  write_file(path.text, "stateful", 8);
  assert_ok(load_recipe(VERSION_1, sizeof VERSION_1 - 1, path.text, &model));
  assert_int_equal(memory_of(model).limit, 4096);
  tn_model_dispose(model, 0);
  write_file(path.text, "stateless", 8);
  assert_fails(load_recipe(VERSION_1, sizeof VERSION_1 - 1, path.text, &model), TN_MODEL_CHANGED,
               "");
  assert_fails(load_recipe("tenure recipe\n\x08\x02", 16, NULL, &model), TN_UNSUPPORTED, "newer");
}

TEST(resume_loads_the_same_bytes_or_fails) {
  tn_model model;
  test_path path = scratch_path("a modèl");
  write_file(path.text, "first", 5);
  assert_int_equal(chdir(scratch_path("").text), 0);
  assert_ok(load_path("a modèl", "fake", &model));
  assert_int_equal(chdir("/"), 0);
  assert_ok(tn_model_suspend(model, 0, &last_error));
  write_file(path.text, "other", 5);
  assert_fails(run_once(model), TN_MODEL_CHANGED, "a modèl");
  unlink(path.text);
  assert_fails(run_once(model), TN_NOT_FOUND, "a modèl");
  write_file(path.text, "first", 5);
  assert_ok(run_once(model));
  tn_model_dispose(model, 0);
}

TEST(a_file_that_is_no_model_is_told_what_it_is) {
#define FILE_OF(text, words) \
  { text, sizeof(text) - 1, words }
  static const struct {
    const char *data;
    size_t bytes;
    const char *words;
  } files[] = {
      FILE_OF("", "is empty"),
      FILE_OF("version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
      FILE_OF("\xEF\xBB\xBF\n <!DOCTYPE html>", "web page"),
      FILE_OF("{\"format\": \"layers-model\"}", "JSON"),
      FILE_OF("Entry not found", "plain text"),
      FILE_OF("\x1F\x8B\x08\0", "gzip"),
      FILE_OF("PK\3\4 model.onnx", "a zip archive"),
      FILE_OF("PK\3\4 archive/data.pkl", "PyTorch"),
      FILE_OF("PK\3\4 model.weights.h5", "Keras"),
      FILE_OF("\x89HDF\r\n", "Keras"),
      FILE_OF("\x10\0\0\0\0\0\0\0{\"a\":1}", "safetensors"),
      FILE_OF("\x08\x07\x3A\x7F\x0A\x01\x02\x03", "truncated"),
      FILE_OF("\xFE\xED\x01\x02\x03\x04\x05\x06", "nor any file"),
  };
  tn_model model;
  test_path path = scratch_path("model.onnx");
  for (size_t i = 0; i < TN_COUNT(files); i++) {
    write_file(path.text, files[i].data, files[i].bytes);
    assert_fails(load_path(path.text, NULL, &model), TN_BAD_MODEL, files[i].words);
  }
  assert_fails(load_path(scratch_path("").text, NULL, &model), TN_BAD_MODEL, "saved_model.pb");
  assert_fails(load_path("https://localhost/m.onnx", NULL, &model), TN_NOT_FOUND, "download");
  assert_int_equal(mkfifo(scratch_path("pipe").text, 0600), 0);
  assert_fails(load_path(scratch_path("pipe").text, NULL, &model), TN_NOT_FOUND, "not a regular");
  assert_fails(load_path(dev_path("made/add.onnx").text, "tflite", &model), TN_UNSUPPORTED,
               "is an ONNX model");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      fake_test(a_recipe_carries_every_option_and_refuses_to_be_cut_short),
      fake_test(a_stored_recipe_of_version_1_still_opens),
      fake_test(resume_loads_the_same_bytes_or_fails),
      fake_test(a_file_that_is_no_model_is_told_what_it_is),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

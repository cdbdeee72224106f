/* Files that are wrong, odd, or changed behind the model's back. */
#include <stdio.h>
#include <unistd.h>

#include "suite/suite.h"

static tn_status try_load_with(const tn_load_options *options) {
  tn_model model;
  tn_status status = tn_model_load(options, &model, &last_error);
  assert_int_equal(model.id != 0, status == TN_OK);
  tn_model_dispose(model, 0);
  assert_int_equal(tn_model_list(NULL, 0), 0);
  return status;
}

static tn_status try_load(const char *path) {
  tn_load_options options = options_for(path);
  return try_load_with(&options);
}

TEST(a_file_that_is_no_model_is_told_what_it_is) {
#define BYTES(text) \
  { text, sizeof(text) - 1 }
  const struct {
    tn_string content;
    const char *words;
  } files[] = {
      {BYTES(""), "empty"},
      {BYTES("version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 12\n"), "LFS"},
      {BYTES("<!DOCTYPE html>\n<html><body>Sign in</body></html>\n"), "web page"},
      {BYTES("\x1f\x8b\x08\0\0\0\0\0\0\x03\x03\0\0\0\0\0\0\0\0\0"), "gzip"},
      {BYTES("PK\x03\x04\x14\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\x05\0\0\0a.txt"), "zip"},
      {BYTES("\x89HDF\r\n\x1a\n\0\0\0\0\0\x08\x08\0"), "Keras"},
      {BYTES(
           "PK\x03\x04\0\0\x08\x08\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\x10\0\0\0archive/data.pkl"),
       "PyTorch"},
  };
  test_path path = copy_to_scratch(made("add").text, "impostor");
  for (size_t i = 0; i < COUNT(files); i++) {
    write_file(main_file_of(path.text).text, files[i].content.data, files[i].content.length);
    assert_fails(try_load(path.text), TN_BAD_MODEL, files[i].words);
  }
  assert_fails(try_load(scratch_path("nowhere").text), TN_NOT_FOUND, "nowhere");
}

TEST(a_file_cut_anywhere_is_refused_or_still_right) {
  test_path path = copy_to_scratch(made("batch").text, "cut");
  size_t bytes = 0;
  void *whole = read_file(main_file_of(path.text).text, &bytes);
  tn_load_options options = options_for(path.text);
  size_t step = 1 + bytes / (size_t)load_rounds(2000, 100000);
  size_t refused = 0;
  for (size_t kept = 1; kept < bytes; kept += step) {
    write_file(main_file_of(path.text).text, whole, kept);
    tn_model model;
    tn_status status = tn_model_load(&options, &model, &last_error);
    if (status == TN_OK) { /* only padding, or a field that no run needs, was lost */
      assert_ok(try_batch(model, 5));
      tn_model_dispose(model, 0);
    } else if (status != TN_UNSUPPORTED) {
      assert_fails(status, TN_BAD_MODEL, "");
    }
    refused += status != TN_OK;
  }
  assert_true(refused > bytes / step * 9 / 10);
  free(whole);
}

TEST(a_missing_operator_is_named) {
  assert_fails(try_load(made("missing_op").text), TN_UNSUPPORTED, "NoSuchOp");
}

#ifdef _WIN32
#define WILDCARDS "" /* which no name may have */
#else
#define WILDCARDS "*?"
#endif

TEST(the_format_is_known_by_content_under_any_name) {
  test_path path = copy_to_scratch(made("batch").text, "mödel [1] " WILDCARDS ".txt");
  assert_ok(try_batch(load_path(path.text), 1));
  tn_load_options options = options_for(path.text);
  options.engine = NULL;
  tn_model model = load_with(&options);
  assert_ok(tn_model_suspend(model, 0, &last_error));
  assert_ok(try_batch(model, 2));
}

TEST(another_engines_format_is_refused) {
  const char *other = strcmp(engine->extension, "onnx") == 0 ? "add.tflite" : "add.onnx";
  assert_int_not_equal(try_load(made(other).text), TN_OK);
  assert_contains(last_error.message, other);
}

TEST(a_setting_is_checked_by_its_own_engine_alone) {
  test_path path = made("add");
  tn_load_options options = options_for(path.text);
  for (size_t i = 0; i < COUNT(suite_engines); i++) {
    char key[64];
    snprintf(key, sizeof key, "%s.nonesuch", suite_engines[i].name);
    options.settings = &(tn_setting){key, "1"};
    options.setting_count = 1;
    /* LiteRT shares the settings that are named after its format. */
    if (&suite_engines[i] == engine || strcmp(suite_engines[i].name, engine->extension) == 0) {
      assert_fails(try_load_with(&options), TN_INVALID_ARGUMENT, key);
    } else {
      assert_ok(try_load_with(&options));
    }
  }
}

TEST(an_absent_delegate_is_skipped_unless_it_is_required) {
  test_path path = made("batch");
  tn_delegate delegate = {.name = "coreml"};
  tn_load_options options = options_for(path.text);
  options.delegates = &delegate;
  options.delegate_count = 1;
  tn_model model = load_with(&options);
  tn_info *info = info_of(model);
  for (size_t i = 0; i < info->delegate_count; i++) {
    assert_string_not_equal(info->delegates[i], "coreml");
  }
  tn_free(info);
  assert_ok(try_batch(model, 1));
  tn_model_dispose(model, 0);
  delegate.required = true;
  assert_fails(try_load_with(&options), TN_UNSUPPORTED, "coreml");
}

static tn_model load_from_within(const char *folder, const char *relative) {
  char before[4096];
  assert_non_null(getcwd(before, sizeof before));
  assert_int_equal(chdir(folder), 0);
  tn_model model = load_path(relative);
  assert_int_equal(chdir(before), 0);
  return model;
}

TEST(a_relative_path_survives_a_change_of_folder) {
  tn_model model = load_from_within(dev_path("made").text, strrchr(made("batch").text, '/') + 1);
  assert_ok(tn_model_suspend(model, 0, &last_error));
  assert_ok(try_batch(model, 1));
}

static void assert_uses_its_weights(tn_model model) {
  assert_ok(tn_model_suspend(model, 0, &last_error));
  tn_value y = run_one(model, ramp(SHAPE(256)));
  assert_true(((float *)look_at(y).data)[255] == 510);
  tn_value_release(y);
  tn_model_dispose(model, 0);
}

TEST(external_data_is_found_in_the_models_folder_and_nowhere_else) {
  assert_uses_its_weights(load_from_within(dev_path("made").text, "external/model.onnx"));
  test_path folder = dev_path("made/external");
  tn_load_options options = options_for(NULL);
  void *bytes = read_file(made("external/model.onnx").text, &options.bytes.bytes);
  options.bytes.data = bytes;
  assert_int_not_equal(try_load_with(&options), TN_OK);
  assert_contains(last_error.message, "weights.bin");
  options.folder = folder.text;
  assert_uses_its_weights(load_with(&options));
  free(bytes);
  assert_fails(try_load(copy_to_scratch(made("external/model.onnx").text, "alone").text),
               TN_NOT_FOUND, "weights.bin");
  assert_int_not_equal(try_load(made("external/escape.onnx").text), TN_OK);
  assert_contains(last_error.message, "outside.bin");
}

TEST(a_recipe_loads_the_same_model) {
  tn_model model = load("batch");
  tn_load_options options = {.size = sizeof options};
  void *recipe = NULL;
  assert_ok(tn_model_recipe(model, &recipe, &options.recipe_bytes, &last_error));
  tn_model_dispose(model, 0);
  options.recipe = recipe;
  model = load_with(&options);
  tn_free(recipe);
  tn_info *info = info_of(model);
  assert_string_equal(info->engine, engine->name);
  tn_free(info);
  assert_ok(try_batch(model, 1));
}

int main(int argc, char **argv) {
  const suite_case cases[] = {
      CASE(a_file_that_is_no_model_is_told_what_it_is, 0),
      CASE(a_file_cut_anywhere_is_refused_or_still_right, 0),
      CASE(a_missing_operator_is_named, 0),
      CASE(the_format_is_known_by_content_under_any_name, 0),
      CASE(another_engines_format_is_refused, 0),
      CASE(a_setting_is_checked_by_its_own_engine_alone, 0),
      CASE(an_absent_delegate_is_skipped_unless_it_is_required, 0),
      CASE(a_relative_path_survives_a_change_of_folder, 0),
      CASE(external_data_is_found_in_the_models_folder_and_nowhere_else, EXTERNAL_DATA),
      CASE(a_recipe_loads_the_same_model, 0),
  };
  return run_suite(argc, argv, cases, COUNT(cases));
}

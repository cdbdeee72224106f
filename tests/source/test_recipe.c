/* Loading a model again, here or elsewhere. */
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fake/fake.h"
#include "source/recipe.h"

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
  assert_fails(run_once(model), TN_MODEL_CHANGED, "a modèl");
  write_file(path.text, "first", 5);
  assert_ok(run_once(model));
  tn_model_dispose(model, 0);
}

TEST(a_reader_skips_fields_that_it_does_not_know_or_that_belong_to_nothing) {
  static const char recipe[] =
      "tenure recipe\n\x08\x01"
      "\x0A\x01v"                /* the version, as text */
      "\x98\x06\x07"             /* 99, a number */
      "\xA2\x06\x03new"          /* 100, text */
      "\x78\x01"                 /* required, with no delegate */
      "\x88\x01\x05\x90\x01\x05" /* a size and a hash, with no file */
      "*\004fake\xA2\x01\x01x\xA8\x01\x01";
  tn_model model;
  assert_ok(load_recipe(recipe, sizeof recipe - 1, NULL, &model));
  assert_ok(run_once(model));
  tn_model_dispose(model, 0);
  assert_refused(load_recipe("something else entirely", 23, NULL, &model), "did not come from");
}

TEST(a_recipe_of_bytes_can_be_told_where_its_folder_is_now) {
  test_path before = scratch_path("before");
  test_path after = scratch_path("after");
  tn_load_options options = fake_options("");
  tn_load_options again = {.size = sizeof again};
  tn_model model;
  tn_info *info;
  void *recipe;
  options.folder = before.text;
  assert_int_equal(mkdir(before.text, 0700), 0);
  assert_ok(tn_model_load(&options, &model, E));
  assert_ok(tn_model_recipe(model, &recipe, &again.recipe_bytes, E));
  tn_model_dispose(model, 0);
  assert_int_equal(rename(before.text, after.text), 0);
  again.recipe = recipe;
  assert_fails(tn_model_load(&again, &model, E), TN_NOT_FOUND, "before");
  again.folder = after.text;
  assert_ok(tn_model_load(&again, &model, E));
  assert_ok(tn_model_info(model, &info, E));
  assert_contains(info->folder, "/after");
  tn_free(info);
  tn_free(recipe);
  tn_model_dispose(model, 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      fake_test(a_recipe_carries_every_option_and_refuses_to_be_cut_short),
      fake_test(a_stored_recipe_of_version_1_still_opens),
      fake_test(resume_loads_the_same_bytes_or_fails),
      fake_test(a_reader_skips_fields_that_it_does_not_know_or_that_belong_to_nothing),
      fake_test(a_recipe_of_bytes_can_be_told_where_its_folder_is_now),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

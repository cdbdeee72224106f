#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "helpers.h"

static bool file_has(const char *path, const char *words) {
  size_t bytes;
  void *data = read_file(path, &bytes);
  bool found = memmem(data, bytes, words, strlen(words)) != NULL;
  free(data);
  return found;
}

static tn_status run_with(tn_model model, const tn_setting *settings, size_t count) {
  tn_io in = {.value = int64_of(4)}, out = {0};
  tn_run run = {sizeof run, NULL, &in, 1, &out, 1, .settings = settings, .setting_count = count};
  tn_status status = tn_model_run(model, &run, &last_error);
  release_all(&in, 1);
  if (status == TN_OK) {
    check_floats(out.value, 1);
  }
  return status;
}

static void the_optimized_model_is_saved_once(void **state) {
  (void)state;
  test_path saved = scratch_path("saved.onnx");
  const char *levels[] = {"none", "basic", "extended", "layout", "all"};
  for (int i = 0; i < 5; i++) {
    tn_model model = load_with(
        "foldable", SETTINGS({"onnx.optimization", levels[i]}, {"onnx.deterministic", "true"},
                             {"onnx.save_optimized", saved.text}));
    assert_int_equal(file_has(saved.text, "Sqrt"), i == 0);
    unlink(saved.text);
    assert_ok(tn_model_suspend(model, 0, &last_error));
    check_floats(run_one(model, FLOATS(1)), 4);
    assert_int_equal(access(saved.text, F_OK), -1);
    tn_model_dispose(model, 0);
  }
}

static void an_ort_file_loads(void **state) {
  (void)state;
  test_path saved = scratch_path("saved.bin");
  tn_model model =
      load_with("foldable", SETTINGS({"onnx.save_optimized", saved.text},
                                     {"onnx.config.session.save_model_format", "ORT"}));
  tn_model_dispose(model, 0);
  assert_true(file_has(saved.text, "ORTM"));
  tn_setting in_place[] = {{"onnx.config.session.use_ort_model_bytes_directly", "1"},
                           {"onnx.config.session.use_ort_model_bytes_for_initializers", "1"}};
  for (size_t count = 0; count <= 2; count += 2) {
    tn_load_options options = {.path = saved.text, .settings = in_place, .setting_count = count};
    assert_ok(try_load(options, &model));
    check_floats(run_one(model, FLOATS(1)), 4);
    tn_model_dispose(model, 0);
  }
}

static void parallel_execution_has_its_own_threads(void **state) {
  (void)state;
  /* A sanitizer starts a thread of its own with the first of ours. */
  tn_model first =
      load_with("fill", SETTINGS({"onnx.execution", "parallel"}, {"onnx.inter_threads", "2"}));
  int before = thread_count();
  tn_model model =
      load_with("fill", SETTINGS({"onnx.execution", "parallel"}, {"onnx.inter_threads", "4"}));
  assert_int_equal(thread_count(), before + 3);
  assert_ok(run_with(model, NULL, 0));
  tn_model_dispose(model, 0);
  tn_model_dispose(first, 0);
}

static void free_dimensions_can_be_fixed(void **state) {
  (void)state;
  tn_setting settings[] = {{"onnx.dimension.N", "5"}, {"onnx.denotation.DATA_BATCH", "5"}};
  for (int i = 0; i < 2; i++) {
    tn_model model = load_with("denoted", &settings[i], 1);
    tn_info *info;
    assert_ok(tn_model_info(model, &info, &last_error));
    assert_int_equal(info->default_signature->inputs[0]->shape[0], 5);
    tn_free(info);
    tn_model_dispose(model, 0);
  }
}

static void memory_switches_take_effect(void **state) {
  (void)state;
  const struct {
    tn_setting setting;
    bool keeps_scratch;
  } cases[] = {{{"onnx.arena", "true"}, true},
               {{"onnx.arena", "false"}, false},
               {{"onnx.memory_pattern", "true"}, true}};
  for (int i = 0; i < 3; i++) {
    tn_model model = load_with("fill", &cases[i].setting, 1);
    check_floats(run_one(model, int64_of(1 << 18)), 1);
    check_floats(run_one(model, int64_of(1 << 18)), 1);
    assert_true(memory_of(model).scratch.peak >= 1 << 20);
    assert_int_equal(memory_of(model).scratch.now > 0, cases[i].keeps_scratch);
    tn_model_dispose(model, 0);
  }
  tn_model model = load_with("fill", SETTINGS({"onnx.region", "false"}));
  check_floats(run_one(model, int64_of(1 << 22)), 1);
  assert_int_equal(memory_of(model).scratch.basis, TN_BASIS_ESTIMATED);
  tn_model_dispose(model, 0);
}

static void logs_reach_the_listener(void **state) {
  (void)state;
  take_logs();
  tn_model model = load("fill");
  assert_ok(run_with(model, NULL, 0));
  assert_string_equal(take_logs(), "");
  tn_setting settings[] = {{"onnx.log_id", "this run"},
                           {"onnx.log_verbosity", "1"},
                           {"onnx.config.any", "1"},
                           {"onnx.log_level", "3"}};
  tn_io in = {.value = int64_of(-1)}, out = {0};
  tn_run run = {sizeof run, NULL, &in, 1, &out, 1, .settings = settings, .setting_count = 4};
  assert_fails(tn_model_run(model, &run, &last_error), TN_ENGINE_FAILED, "ConstantOfShape");
  assert_contains(take_logs(), "3 [this run] ");
  run.setting_count = 0;
  assert_fails(tn_model_run(model, &run, &last_error), TN_ENGINE_FAILED, "ConstantOfShape");
  assert_null(strstr(take_logs(), "this run"));
  release_all(&in, 1);
  tn_model_dispose(model, 0);

  model = load_with("fill", SETTINGS({"onnx.log_level", "1"}, {"onnx.log_verbosity", "1"},
                                     {"onnx.log_id", "100%s"}));
  assert_contains(take_logs(), "1 [100%s] ");
  tn_model_dispose(model, 0);
}

static void a_run_can_be_terminated_beforehand(void **state) {
  (void)state;
  tn_model model = load("fill");
  assert_fails(run_with(model, SETTINGS({"onnx.terminate", "true"})), TN_CANCELLED, "terminate");
  assert_ok(run_with(model, SETTINGS({"onnx.terminate", "false"}, {"tflite.other", "1"})));
  assert_fails(run_with(model, SETTINGS({"onnx.arena", "true"})), TN_INVALID_ARGUMENT,
               "onnx.terminate");
  tn_model_dispose(model, 0);
}

static void a_profile_is_written(void **state) {
  (void)state;
  test_path prefix = scratch_path("profile");
  tn_model model = load_with("fill", SETTINGS({"onnx.profile", prefix.text}));
  char *path;
  assert_ok(run_with(model, NULL, 0));
  assert_ok(tn_model_end_profiling(model, &path, &last_error));
  assert_contains(path, prefix.text);
  assert_true(file_has(path, "ReduceMax"));
  tn_free(path);
  assert_fails(tn_model_end_profiling(model, &path, &last_error), TN_INVALID_ARGUMENT,
               "onnx.profile");
  tn_model_dispose(model, 0);
}

static void a_library_supplies_a_missing_operator(void **state) {
  (void)state;
  tn_model model;
  assert_fails(try_load_with("missing_op", NULL, 0, &model), TN_UNSUPPORTED, "NoSuchOp");
  model = load_with("missing_op", SETTINGS({"onnx.custom_ops", CUSTOM_OPS}));
  check_floats(run_one(model, FLOATS(1, 2)), -1, -2);
  tn_model_dispose(model, 0);
  assert_fails(try_load_with("missing_op", SETTINGS({"onnx.custom_ops", "./absent.so"}), &model),
               TN_NOT_FOUND, "absent.so");
}

static void relative_paths_outlast_a_change_of_folder(void **state) {
  (void)state;
  size_t bytes = 0;
  void *library = read_file(CUSTOM_OPS, &bytes);
  write_file(scratch_path("ops.so").text, library, bytes);
  free(library);
  assert_int_equal(chdir(scratch_path("").text), 0);
  tn_model model = load_with(
      "missing_op", SETTINGS({"onnx.custom_ops", "./ops.so"}, {"onnx.profile", "relative"}));
  assert_ok(tn_model_suspend(model, 0, &last_error));
  assert_int_equal(chdir("/"), 0);
  check_floats(run_one(model, FLOATS(1, 2)), -1, -2);
  char *path;
  assert_ok(tn_model_end_profiling(model, &path, &last_error));
  assert_true(file_has(scratch_path(strrchr(path, '/') + 1).text, "NoSuchOp"));
  tn_free(path);
  tn_model_dispose(model, 0);
}

static void the_last_of_a_repeated_key_counts(void **state) {
  (void)state;
  tn_model model =
      load_with("reshaped", SETTINGS({"onnx.dimension.N", "4"}, {"onnx.dimension.N", "2"}));
  check_floats(run_one(model, FLOATS(1, 2)), -1, -2);
  tn_model_dispose(model, 0);
}

static void wrong_settings_are_named(void **state) {
  (void)state;
  const tn_setting wrong[] = {{"onnx.optimisation", "all"}, {"onnx.optimization", "most"},
                              {"onnx.log_level", "5"},      {"onnx.dimension.N", "-1"},
                              {"onnx.dimension.", "1"},     {"onnx.arena", "perhaps"},
                              {"onnx.inter_threads", "x"},  {"onnx.custom_ops", "libabsent.so"}};
  for (size_t i = 0; i < sizeof wrong / sizeof *wrong; i++) {
    tn_model model;
    assert_fails(try_load_with("fill", &wrong[i], 1, &model), TN_INVALID_ARGUMENT, wrong[i].key);
  }
}

static void check_skipped(const char *provider) {
  test_path path = onnx_path("fill");
  tn_delegate delegates[] = {{.name = provider}, {"CPUExecutionProvider", .required = true}};
  tn_load_options options = {.path = path.text, .delegates = delegates, .delegate_count = 2};
  tn_model model;
  tn_info *info;
  take_logs();
  assert_ok(try_load(options, &model));
  assert_contains(take_logs(), provider);
  assert_ok(tn_model_info(model, &info, &last_error));
  assert_int_equal(info->delegate_count, 0);
  assert_ok(run_with(model, NULL, 0));
  tn_free(info);
  tn_model_dispose(model, 0);
  delegates[0].required = true;
  assert_fails(try_load(options, &model), TN_UNSUPPORTED, provider);
}

static void providers_follow_the_delegates_rule(void **state) {
  (void)state;
  check_skipped("CoreMLExecutionProvider");
  check_skipped("cuda");
  /* The makers' wheel has this one, which has no operators of its own and so takes no part. */
  if (engine_at_least(24)) {
    check_skipped("azure");
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(the_optimized_model_is_saved_once),
      cmocka_unit_test(an_ort_file_loads),
      cmocka_unit_test(parallel_execution_has_its_own_threads),
      cmocka_unit_test(free_dimensions_can_be_fixed),
      cmocka_unit_test(memory_switches_take_effect),
      cmocka_unit_test(logs_reach_the_listener),
      cmocka_unit_test(a_run_can_be_terminated_beforehand),
      cmocka_unit_test(a_profile_is_written),
      cmocka_unit_test(a_library_supplies_a_missing_operator),
      cmocka_unit_test(relative_paths_outlast_a_change_of_folder),
      cmocka_unit_test(the_last_of_a_repeated_key_counts),
      cmocka_unit_test(wrong_settings_are_named),
      cmocka_unit_test(providers_follow_the_delegates_rule),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

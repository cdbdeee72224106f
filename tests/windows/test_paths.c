/* Paths as Windows has them. */
#include "os/env.h"
#include "os/library.h"
#include "windows/helpers.h"

#define NAME_OF_100                                    \
  "a name that goes on and on, and then some more, 1 " \
  "a name that goes on and on, and then some more, 22"
#define AWKWARD "größe 应用 [1] & ü\\" NAME_OF_100 "\\" NAME_OF_100 "\\" NAME_OF_100

TEST(paths_come_apart) {
  static const char *const cases[][3] = {{"C:\\a\\b.c", "C:\\a", "b.c"},
                                         {"C:/a", "C:/", "a"},
                                         {"C:a", "C:", "a"},
                                         {"\\a", "\\", "a"},
                                         {"\\\\host\\share\\a", "\\\\host\\share\\", "a"},
                                         {"\\\\host\\share", "\\\\host\\share", ""},
                                         {"\\\\?\\C:\\a", "\\\\?\\C:\\", "a"},
                                         {"a", "", "a"}};
  for (size_t i = 0; i < COUNT(cases); i++) {
    char folder[32];
    snprintf(folder, sizeof folder, "%s", cases[i][0]);
    tn__path_to_folder(folder);
    assert_string_equal(folder, cases[i][1]);
    assert_string_equal(tn__path_name(cases[i][0]), cases[i][2]);
    assert_int_equal(tn__path_is_bare(cases[i][0]), !folder[0]);
  }
  assert_string_equal(tn__path_within("C:/a", "C:\\a\\b"), "b");
  assert_null(tn__path_within("C:\\a", "C:\\ab\\c"));
  assert_false(tn__path_is_absolute("C:a") || tn__path_is_absolute("\\a"));
  char absolute[TN_PATH_MAX];
  assert_true(tn__path_absolute("//host/share/a/../b", absolute));
  assert_string_equal(absolute, "\\\\host\\share\\b");
}

/* Wine takes a long path in any form, where Windows takes only this one. */
TEST(a_long_path_reaches_the_system_and_libraries_in_its_long_form) {
  wchar_t wide[TN_PATH_MAX];
  assert_true(tn__path_widen("//host/share/a/../b", wide));
  assert_int_equal(wcscmp(wide, L"\\\\?\\UNC\\host\\share\\b"), 0);
  assert_true(tn__path_for_library("C:/" AWKWARD "/b", wide));
  assert_int_equal(wcsncmp(wide, L"\\\\?\\C:\\größe 应用", 15), 0);
  assert_null(wcschr(wide, L'/'));
}

static void replace_all(char *text, char from, char to) {
  while ((text = strchr(text, from))) {
    *text++ = to;
  }
}

TEST(a_model_is_found_however_its_path_is_spelled) {
  test_path path = write_model(new_folder("Short").text).files[0];
  test_path spellings[] = {path, path, path, path_in("\\\\?", path.text), path};
  replace_all(spellings[0].text, '\\', '/');
  replace_all(spellings[1].text, '/', '\\');
  replace_all(spellings[2].text, 'S', 's');
  spellings[2].text[0] |= ' ';
  replace_all(spellings[3].text, '/', '\\');
  char before[TN_PATH_MAX];
  assert_true(tn__path_absolute(".", before));
  assert_true(SetCurrentDirectoryA(scratch_folder()));
  snprintf(spellings[4].text, sizeof path.text, "%.2s%s", path.text,
           tn__path_within(scratch_folder(), path.text)); /* from its drive's current folder */
  tn_model models[COUNT(spellings)];
  for (size_t i = 0; i < COUNT(spellings); i++) {
    models[i] = load_path(spellings[i].text);
  }
  assert_true(SetCurrentDirectoryA(before));
  for (size_t i = 0; i < COUNT(spellings); i++) {
    assert_ok(tn_model_suspend(models[i], 0, &last_error));
    assert_answers(models[i]);
  }
}

static test_path copy_into(const char *folder, const char *path) {
  test_path copy = path_in(folder, tn__path_name(path));
  assert_true(tn__folder_link(copy.text, path));
  return copy;
}

/* In a process of its own, as an engine's library is chosen once. */
static void use_awkward_places(const char *library) {
  test_path folder = new_folder(AWKWARD);
  /* ONNX Runtime asks for its entry's final path, which Wine gives only for a short one. */
  test_path cache = new_folder(engine_has(EXTERNAL_DATA) ? "кэш 1" : AWKWARD "\\кэш");
  test_path path = write_model(folder.text).files[0];
  char worker[TN_PATH_MAX];
  assert_true(tn__path_resolve(BUILD_DIR "/tenure-worker.exe", worker));
  set_variable("TENURE_WORKER", copy_into(folder.text, worker).text);
  set_variable("TENURE_CACHE", cache.text);
  set_variable("TMP", new_folder("临时 files").text);
  tn_load_options options = options_for(path.text);
  test_path copy = copy_into(folder.text, library);
  options.engine_library = copy.text;
  tn_model model = load_with(&options);
  assert_answers(model);
  tn_engine_info *info = NULL;
  assert_ok(tn_engine_start(engine->name, NULL, &info, &last_error));
  assert_contains(info->library, AWKWARD);
  assert_ok(tn_model_prepare(model, &last_error));
  assert_true(is_prepared(model));
  assert_answers(model);
  options.flags = TN_LOAD_ISOLATE;
  options.cache = TN_CACHE_ON;
  model = load_with(&options);
  assert_true(is_prepared(model));
  assert_answers(model);
  assert_ok(tn_cache_clear(NULL, &last_error));
}

TEST(every_file_may_be_in_a_long_path_with_other_scripts) {
  tn_engine_info *info = NULL;
  assert_ok(tn_engine_start(engine->name, NULL, &info, &last_error));
  /* That process cannot remove the library that it has loaded, so its files go among ours. */
  test_path own = new_folder("scene");
  const char *before = tn__env("TMP");
  set_variable("TMP", own.text);
  int status = play("awkward", info->library);
  set_variable("TMP", before);
  tn_free(info);
  assert_int_equal(status, 0);
}

/* The engine would take the folder's name as it is, which Windows then refuses. */
TEST(external_data_is_left_to_the_engine_to_map_only_at_a_short_path) {
  enum { WORTH_MAPPING = 1 << 20 };
  for (int is_long = 0; is_long < 2; is_long++) {
    test_path folder = new_folder(is_long ? AWKWARD : "größe 应用");
    test_path path = path_in(folder.text, "model.onnx");
    write_adder(path.text, "weights", WORTH_MAPPING);
    write_addends(path_in(folder.text, "weights").text, WORTH_MAPPING);
    tn_load_options options = options_for(path.text);
    options.flags = TN_LOAD_MAP;
    tn_model model = load_with(&options);
    assert_adds(model, WORTH_MAPPING);
    assert_int_equal(mapped_bytes("weights") > 0, !is_long);
    tn_model_dispose(model, 0);
  }
}

TEST(external_data_cannot_leave_its_folder) {
  test_path above = new_folder("above");
  test_path folder = new_folder("above\\model");
  test_path path = path_in(folder.text, "model.onnx");
  test_path outside = path_in(above.text, "outside");
  write_addends(outside.text, 4);
  write_addends(path_in(new_folder("above\\model\\below").text, "inside").text, 4);
  test_path long_form = path_in("\\\\?", outside.text);
  const char *const escapes[] = {
      "..\\outside", "below\\..\\..\\outside",    "below/..\\../outside", ".. \\outside",
      outside.text,  outside.text + strlen("C:"), long_form.text,         "C:outside",
      "\\\\.\\NUL",  "below\\inside:stream",      "below\\inside::$DATA"};
  tn_load_options options = options_for(path.text);
  for (size_t i = 0; i < COUNT(escapes); i++) {
    write_adder(path.text, escapes[i], 4);
    assert_fails(tn_model_load(&options, &(tn_model){0}, &last_error), TN_BAD_MODEL,
                 "outside its folder");
  }
  /* Only by its text, since opening it would call on the network. */
  assert_true(tn__path_escapes("\\\\host\\share\\a") && tn__path_escapes("//host/share/a"));
  write_adder(path.text, "below\\inside", 4);
  assert_adds(load_with(&options), 4);
}

int main(int argc, char **argv) {
  if (playing("awkward", argc, argv)) {
    use_awkward_places(argv[3]);
    return 0;
  }
  const suite_case cases[] = {
      CASE(paths_come_apart, 0),
      CASE(a_long_path_reaches_the_system_and_libraries_in_its_long_form, 0),
      CASE(a_model_is_found_however_its_path_is_spelled, 0),
      CASE(every_file_may_be_in_a_long_path_with_other_scripts, 0),
      CASE(external_data_is_left_to_the_engine_to_map_only_at_a_short_path, EXTERNAL_DATA),
      CASE(external_data_cannot_leave_its_folder, EXTERNAL_DATA),
  };
  return run_suite(argc, argv, cases, COUNT(cases));
}

/* Where engines are looked for. An engine starts once, so the order of these tests matters. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/support.h"

static test_path real_tflite(void) { return dev_path("site/litert_lm/liblitert-lm.so"); }

static tn_status load(const char *relative, tn_model *model) {
  test_path path = dev_path(relative);
  return tn_model_load(&(tn_load_options){.size = sizeof(tn_load_options), .path = path.text},
                       model, &last_error);
}

static void a_failure_lists_every_place_and_the_command(void **state) {
  (void)state;
  tn_model model;
  unsetenv("TENURE_TFLITE");
  unsetenv("TENURE_LITERT");
  setenv("XDG_CACHE_HOME", scratch_path("cache").text, 1);
  assert_int_equal(chdir(scratch_path("").text), 0);
  assert_int_equal(symlink(real_tflite().text, "libtensorflowlite_c.so"), 0);
  assert_int_equal(mkdir("app [1]", 0700), 0);
  write_file("app [1]/libtensorflowlite_c.so", "not a library", 13);
  assert_ok(tn_engine_add_folder("app [1]", &last_error));
  assert_ok(tn_engine_add_folder("app [1]", &last_error));

  assert_fails(load("made/add.tflite", &model), TN_NO_ENGINE, "`tenure engines install tflite`");
  assert_contains(last_error.message, "TENURE_TFLITE: not set");
  assert_contains(last_error.message, "app [1]/libtensorflowlite_c.so: ");
  assert_contains(last_error.message, "cache/tenure/engines (the user's cache): does not exist");
  assert_contains(last_error.message, "(the system): not there");
  assert_contains(last_error.message, "`tenure engines install litert`");
}

static void a_library_that_was_named_is_the_only_one_tried(void **state) {
  (void)state;
  setenv("TENURE_TFLITE", real_tflite().text, 1);
  assert_fails(tn_engine_start("tflite", "/nowhere", NULL, &last_error), TN_NO_ENGINE,
               "/nowhere (the engine_library option): does not exist");
  assert_null(tn_engine_variable("no such engine"));
  assert_null(tn_engine_variable(NULL));
  setenv(tn_engine_variable("tflite"), "/nowhere", 1);
  assert_fails(tn_engine_start("tflite", NULL, NULL, &last_error), TN_NO_ENGINE,
               "Correct TENURE_TFLITE");
  unsetenv("TENURE_TFLITE");
}

static void tflite_2_9_is_refused_with_the_command(void **state) {
  (void)state;
  tn_model model;
  assert_ok(tn_engine_add_folder(dev_path("npm/tfjs-tflite-node/cc_deps/linux_amd64").text, NULL));
  assert_fails(load("made/add.tflite", &model), TN_NO_ENGINE, "`tenure engines install tflite`");
  assert_contains(last_error.message, "2.9");
  assert_contains(last_error.message, "2.16");
}

#ifndef __SANITIZE_ADDRESS__ /* whose own reservations pass any such limit */
static void a_library_that_there_is_no_room_for_is_not_called_missing(void **state) {
  (void)state;
  test_path library = dev_path("site/litert_lm/liblitert-lm.so");
  struct rlimit before;
  assert_int_equal(getrlimit(RLIMIT_AS, &before), 0);
  assert_int_equal(setrlimit(RLIMIT_AS, &(struct rlimit){64 << 20, before.rlim_max}), 0);
  tn_status status = tn_engine_start("tflite", library.text, NULL, &last_error);
  assert_int_equal(setrlimit(RLIMIT_AS, &before), 0);
  assert_fails(status, TN_NO_MEMORY, "memory");
}
#endif

static void an_installed_package_is_found_and_then_kept(void **state) {
  (void)state;
  tn_engine_info *info = NULL;
  tn_model model;
  assert_ok(tn_engine_add_folder(dev_path("site").text, &last_error));
  assert_ok(tn_engine_start("tflite", NULL, &info, &last_error));
  assert_contains(info->library, "litert_lm");
  assert_ok(tn_engine_start("tflite", "libtensorflowlite_c.so", NULL, &last_error));
  assert_fails(tn_engine_start("tflite", "app [1]", NULL, &last_error), TN_NO_ENGINE,
               info->version);
  tn_free(info);

  assert_ok(load("made/signatures.tflite", &model));
  tn_model_dispose(model, 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_failure_lists_every_place_and_the_command),
      cmocka_unit_test(a_library_that_was_named_is_the_only_one_tried),
      cmocka_unit_test(tflite_2_9_is_refused_with_the_command),
#ifndef __SANITIZE_ADDRESS__
      cmocka_unit_test(a_library_that_there_is_no_room_for_is_not_called_missing),
#endif
      cmocka_unit_test(an_installed_package_is_found_and_then_kept)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}

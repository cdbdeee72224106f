/* For the Android build. TFLite is known only by its soname, and has no file, as inside an APK.
 * LD_LIBRARY_PATH names a folder that may be written to. Or else the app registers its symbols. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "os/os.h"
#include "support/support.h"
#include "support/workload.h"

#define SONAME "libtensorflowlite_jni.so"

static void tflite_is_found_by_its_soname(void **state) {
  (void)state;
  char link[TN_PATH_MAX];
  assert_true(tn__path_join(link, getenv("LD_LIBRARY_PATH"), SONAME));
  assert_int_equal(symlink(tn__env("TENURE_TFLITE"), link), 0);
  void *library = dlopen(SONAME, RTLD_NOW);
  unlink(link);
  assert_non_null(library);
  unsetenv("TENURE_TFLITE");
  setenv("XDG_CACHE_HOME", scratch_path("none").text, 1);

  tn_engine_info *info;
  assert_ok(tn_engine_start("tflite", NULL, &info, &last_error));
  assert_string_equal(info->library, link);
  tn_free(info);
}

static void tflite_is_registered(void **state) {
  (void)state;
  void *library = dlopen(getenv("TENURE_TFLITE"), RTLD_NOW);
  assert_ok(tn_engine_register("tflite", tn__library_symbol, library, &last_error));
}

static void its_weights_are_prepared_all_the_same(void **state) {
  (void)state;
  session plain;
  session_prepare(&plain, workload_named("Pose"));
  session_load(&plain, 1, 0);
  uint64_t answer = session_run(&plain);
  tn_model_dispose(plain.model, 0);

  test_path cache = scratch_path("cache");
  tn_load_options options = {.size = sizeof options,
                             .path = workload_path(plain.work),
                             .engine = "tflite",
                             .threads = 1,
                             .cache_folder = cache.text};
  assert_ok(tn_model_load(&options, &plain.model, &last_error));
  assert_ok(tn_model_prepare(plain.model, &last_error));
  assert_int_equal(session_run(&plain), answer);
  assert_true(mapped_bytes(cache.text) > 1 << 20);
  session_end(&plain);
}

int main(int argc, char **argv) {
  bool registers = argc > 1 && strcmp(argv[1], "registered") == 0;
  const struct CMUnitTest tests[] = {
      {.name = "TFLite has no file",
       .test_func = registers ? tflite_is_registered : tflite_is_found_by_its_soname},
      cmocka_unit_test(its_weights_are_prepared_all_the_same)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}

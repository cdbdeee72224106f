/* A host that has linked a TFLite of its own, which has an unchecked LiteRT in it too. */
#include <dlfcn.h>
#include <stdlib.h>

#include "engines/tflite/lite.h"

static int link_the_hosts_copy(void **state) {
  (void)state;
  return dlopen(getenv("TENURE_TFLITE"), RTLD_NOW | RTLD_GLOBAL) ? 0 : -1;
}

static void a_second_copy_is_refused_and_both_are_named(void **engine) {
  test_path second = scratch_path("second.so");
  write_file(second.text, "", 0); /* it must not even be opened */
  tn_model model;
  assert_fails(
      try_load(*engine, "metadata", (tn_load_options){.engine_library = second.text}, &model),
      TN_NO_ENGINE, "second.so: it would mix with ");
  assert_contains(last_error.message, "liblitert-lm.so");
}

static void the_hosts_copy_is_found_and_used(void **state) {
  (void)state;
  assert_int_equal(unsetenv("TENURE_TFLITE"), 0);
  tn_model model = load_on("tflite", "metadata");
  assert_gives(model, SHAPE(2), (float[]){1, 2}, FLOATS(2, 3));
  tn_model_dispose(model, 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      ON_BOTH(a_second_copy_is_refused_and_both_are_named),
      cmocka_unit_test(the_hosts_copy_is_found_and_used),
  };
  return cmocka_run_group_tests(tests, link_the_hosts_copy, NULL);
}

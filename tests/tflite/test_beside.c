/* A host that has linked a TFLite and a LiteRT of its own. */
#include <dlfcn.h>
#include <string.h>

#include "tflite/lite.h"

static int link_the_hosts_copy(void **state) {
  (void)state;
  return dlopen(classic_library().text, RTLD_NOW | RTLD_GLOBAL) ? 0 : -1;
}

static void a_second_copy_is_refused_and_both_are_named(void **engine) {
  tn_model model;
  /* The usual library for tflite is the host's own, and the other is refused unopened. */
  tn_load_options options = {.engine_library = strcmp(*engine, "tflite") == 0 ? PLUGIN : NULL};
  assert_fails(try_load(*engine, "metadata", options, &model), TN_NO_ENGINE,
               ".so: it would mix with ");
  assert_contains(last_error.message, "liblitert-lm.so");
}

static void the_hosts_copy_can_be_used(void **state) {
  (void)state;
  test_path library = classic_library();
  tn_model model;
  assert_ok(
      try_load("tflite", "metadata", (tn_load_options){.engine_library = library.text}, &model));
  assert_gives(model, SHAPE(2), (float[]){1, 2}, FLOATS(2, 3));
  tn_model_dispose(model, 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      ON_BOTH(a_second_copy_is_refused_and_both_are_named),
      cmocka_unit_test(the_hosts_copy_can_be_used),
  };
  return cmocka_run_group_tests(tests, link_the_hosts_copy, NULL);
}

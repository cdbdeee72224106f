/* Runs the C examples in the manual, each with a model of y = 2x + 1 at hand. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "support/support.h"

#define error last_error
#define check assert_ok
#define assert assert_true

static tn_model model;

static int load(void **state) {
  (void)state;
  tn_load_options options = {.size = sizeof options, .path = "batch.onnx"};
  return chdir(dev_path("made").text) || tn_model_load(&options, &model, NULL);
}

static void lifetimes(void **state) {
  (void)state;
#include "lifetimes.inc"
  assert_int_equal(result.count, 3);
}

static void memory_page(void **state) {
  (void)state;
#include "memory.inc"
}

static void names(void **state) {
  (void)state;
#include "names.inc"
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test_setup(lifetimes, load),
                                     cmocka_unit_test_setup(memory_page, load),
                                     cmocka_unit_test_setup(names, load)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Libraries that cannot be used. */
#include <dlfcn.h>
#include <stdio.h>

#include "engines/tensorflow/api.h"
#include "suite/suite.h"

TEST(a_second_copy_is_refused_and_both_are_named) {
  test_path original;
  snprintf(original.text, sizeof original.text, "%s/" TN_TF_FRAMEWORK, getenv("TENURE_TENSORFLOW"));
  test_path copy = copy_to_scratch(original.text, TN_TF_FRAMEWORK);
  assert_non_null(dlopen(copy.text, RTLD_LAZY | RTLD_LOCAL));
  assert_fails(tn_engine_start("tensorflow", NULL, NULL, &last_error), TN_NO_ENGINE,
               "libtensorflow_cc.so.2: it would mix with ");
  assert_contains(last_error.message, copy.text);
}

static const char *old_version(void) { return "2.15.1"; }

static void *find(void *context, const char *symbol) {
  (void)context;
  return strcmp(symbol, "TF_Version") == 0 ? (void *)old_version : NULL;
}

TEST(one_that_is_too_old_is_told_both_versions) {
  assert_ok(tn_engine_register("tensorflow", find, NULL, &last_error));
  assert_fails(tn_engine_start("tensorflow", NULL, NULL, &last_error), TN_NO_ENGINE,
               "2.15.1, and tenure needs 2.16");
}

int main(void) {
  choose_engine("tensorflow");
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_second_copy_is_refused_and_both_are_named),
      cmocka_unit_test(one_that_is_too_old_is_told_both_versions),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Beside other releases of ai-edge-litert. A process starts its engine only once, so each case has
 * one of its own. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "engines/tflite/lite.h"
#include "fake/child.h"

#define NEWEST "site"
#define OLDER "releases/litert-2.3.0"
#define UNCHECKED "releases/litert-2.2.0"

/* What `import ai_edge_litert` does. */
static void import(const char *packages) {
  char path[2048];
  snprintf(path, sizeof path, "%s/ai_edge_litert/libLiteRt.so", dev_path(packages).text);
  assert_non_null(dlopen(path, RTLD_LAZY | RTLD_GLOBAL));
}

static void install(const char *packages) {
  assert_int_equal(unsetenv("TENURE_LITERT"), 0);
  assert_ok(tn_engine_add_folder(dev_path(packages).text, &last_error));
}

static void assert_runs_on(const char *engine) {
  tn_model model = load_on(engine, "batch");
  assert_gives(model, SHAPE(2, 3), (float[]){1, 2, 3, 4, 5, 6}, FLOATS(3, 5, 7, 9, 11, 13));
  tn_model_dispose(model, 0);
}

static void assert_both_run(const char *version) {
  assert_runs_on("litert");
  assert_runs_on("tflite");
  tn_engine_info *info;
  assert_ok(tn_engine_start("litert", NULL, &info, &last_error));
  assert_string_equal(info->version, version);
  tn_free(info);
}

static void an_unchecked_one_is_refused_and_passed_over(void) {
  assert_fails(tn_engine_start("litert", dev_path(UNCHECKED).text, NULL, &last_error), TN_NO_ENGINE,
               "ai-edge-litert 2.4.1 or 2.3.0");
  assert_runs_on(NULL);
  install(UNCHECKED);
  install(NEWEST);
  assert_both_run("2.4.1");
}

static void an_unchecked_one_imported_first_leaves_the_classic_engine(void) {
  install(NEWEST);
  import(UNCHECKED);
  assert_runs_on(NULL);
  tn_model model;
  assert_fails(try_load("litert", "batch", (tn_load_options){0}, &model), TN_NO_ENGINE,
               "has a LiteRT of its own");
  assert_contains(last_error.message, "litert-2.2.0");
  assert_contains(last_error.message, "or the tflite engine");
}

static void an_unchecked_one_imported_later_changes_nothing(void) {
  assert_both_run("2.4.1");
  import(UNCHECKED);
  assert_both_run("2.4.1");
}

static void the_older_one_is_used_once_imported(void) {
  install(NEWEST);
  import(OLDER);
  assert_both_run("2.3.0");
}

static void the_newest_one_is_used_once_imported(void) {
  install(OLDER);
  import(NEWEST);
  assert_both_run("2.4.1");
}

static void in_a_child(void **body) { assert_int_equal(status_of_child(*body), 0); }

int main(void) {
  setenv("CMOCKA_TEST_ABORT", "1", 1); /* or a child that failed would go on to the next case */
#define CASE(body) \
  { #body, in_a_child, NULL, NULL, body }
  const struct CMUnitTest tests[] = {
      CASE(an_unchecked_one_is_refused_and_passed_over),
      CASE(an_unchecked_one_imported_first_leaves_the_classic_engine),
      CASE(an_unchecked_one_imported_later_changes_nothing),
      CASE(the_older_one_is_used_once_imported),
      CASE(the_newest_one_is_used_once_imported),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

#include <stdlib.h>
#include <string.h>

#include "engines/onnx/api.h"
#include "helpers.h"

static bool telemetry_was_off;

static const char *version(void) { return "1.17.3"; }

static const tn_ort_base *get_base(void) {
  static const tn_ort_base base = {.GetVersionString = version};
  const char *off = getenv("ORT_DISABLE_TELEMETRY");
  telemetry_was_off = off && strcmp(off, "1") == 0;
  return &base;
}

static void *find(void *context, const char *symbol) {
  (void)context;
  return strcmp(symbol, "OrtGetApiBase") == 0 ? get_base : NULL;
}

static void both_versions_are_named(void **state) {
  (void)state;
  setenv("ORT_DISABLE_TELEMETRY", "0", 1);
  unsetenv("TENURE_ONNXRUNTIME");
  tn_status status = tn_engine_register("onnx", find, NULL, &last_error);
  status = status == TN_OK ? tn_engine_start("onnx", NULL, NULL, &last_error) : status;
  assert_fails(status, TN_NO_ENGINE, "version 1.17.3, and tenure needs 1.18");
  assert_true(telemetry_was_off);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(both_versions_are_named)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}

/* What the engines print in their host: only the line that docs/engines lists. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "engines/tflite/lite.h"

static void prints_only_the_greeting(void **engine) {
  const char *const names[] = {"batch",          "positives",           "slow",
                               "counter",        "missing_op",          "late_custom",
                               "future_version", "future_operator",     "rows_of_four",
                               "calls_itself",   "selfie_segmentation", "scratch"};
  test_path path = scratch_path(*engine);
  int capture = open(path.text, O_WRONLY | O_CREAT | O_TRUNC, 0600);
  int saved[] = {dup(1), dup(2)};
  assert_true(capture >= 0 && dup2(capture, 1) >= 0 && dup2(capture, 2) >= 0);
  int loaded = 0;
  for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
    tn_model model;
    loaded += try_load(*engine, names[i], (tn_load_options){.threads = 2}, &model) == TN_OK;
    for (int64_t count = 0; count < 3; count++) {
      try_floats(model, SHAPE(count), NULL, NULL);
      try_floats(model, SHAPE(count, 3), NULL, NULL);
    }
    tn_model_dispose(model, 0);
  }
  for (int i = 0; i < 2; i++) {
    dup2(saved[i], i + 1);
    close(saved[i]);
  }
  close(capture);
  assert_in_range(loaded, 6, 7);
  size_t bytes;
  char *raw = read_file(path.text, &bytes);
  char *printed = strndup(raw, bytes);
  free(raw);
  if (*printed) {
    assert_string_equal(printed, "INFO: Created TensorFlow Lite XNNPACK delegate for CPU.\n");
  }
  free(printed);
}

int main(void) {
  const struct CMUnitTest tests[] = {ON_BOTH(prints_only_the_greeting)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}

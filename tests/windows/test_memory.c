/* The share of a real model's working set that dispose gives back, by the system's figure. */
#include "support/workload.h"
#include "windows/helpers.h"

static double share_returned(const char *title, tn_action action) {
  session used;
  session_prepare(&used, workload_named(title));
  cycle(tiny_beside(used.work), 2);
  int64_t before = resident_bytes();
  session_load(&used, 2, 0);
  session_run(&used);
  double held = (double)(resident_bytes() - before) / MIB;
  assert_ok(tn_model_act(used.model, action, 0, &last_error));
  double left = (double)(resident_bytes() - before) / MIB;
  session_end(&used);
  print_message("%s%s: held %.1f MiB and left %.2f, so %.1f%% came back\n", title,
                action == TN_ACTION_SUSPEND ? ", suspended" : "", held, left,
                100 - 100 * left / held);
  assert_true(held > 30);
  return 1 - left / held;
}

/* An engine keeps the tables and the pages of code that its first model needed. And under Wine, one
 * of tenure's threads that has yet to end is a megabyte, so a life may be measured again. */
static void assert_returned(const char *title) {
  assert_at_most(0.95, share_returned(title, TN_ACTION_SUSPEND));
  for (int tries = 1; share_returned(title, TN_ACTION_DISPOSE) < engine->returned_share; tries++) {
    assert_at_most(tries, 5);
  }
}

TEST(onnx_models_come_back) {
  assert_returned("OCR");
  assert_returned("MiniLM");
}

TEST(tflite_models_come_back) { assert_returned("Pose"); }

int main(int argc, char **argv) {
  const suite_case cases[] = {CASE(onnx_models_come_back, EXTERNAL_DATA),
                              CASE(tflite_models_come_back, SIGNATURES)};
  return run_suite(argc, argv, cases, COUNT(cases));
}

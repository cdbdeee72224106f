/* What a deadline does to a model with state. Each of `tally`'s signatures gives its total. */
#include "os/os.h"
#include "settings.h"

enum { TIMEOUT_MS = 50 };

/* Adds one, after work that grows with `size`. */
static tn_status try_add(tn_model model, int size, uint64_t timeout_ms, float wanted) {
  tn_value total;
  tn_status status = try_one(model, &(tn_run){.timeout_ms = timeout_ms}, one_int(size), &total);
  if (status == TN_OK) {
    assert_floats(total, wanted);
    tn_value_release(total);
  }
  return status;
}

static tn_status try_loop(tn_model model, const char *signature, int steps, uint64_t timeout_ms) {
  return try_one(model, &(tn_run){.signature = signature, .timeout_ms = timeout_ms}, one_int(steps),
                 NULL);
}

TEST(a_late_run_that_took_effect_stands) {
  tn_model model = load("tally");
  float total = 1;
  assert_ok(try_add(model, 1, 0, total));
  bool late = false;
  for (int size = 500; !late; size += size / 4) {
    assert_at_most(size, 8000);
    uint64_t started = tn__now();
    tn_status status = try_add(model, size, TIMEOUT_MS, total + 1);
    late = status == TN_OK && tn__now() - started > TN_MS * TIMEOUT_MS * 2;
    total += status == TN_OK ? 1 : 0; /* on a busy machine it may never begin */
    assert_ok(try_add(model, 1, 0, ++total));
  }
}

TEST(a_loop_that_only_reads_is_stopped_and_loses_nothing) {
  tn_model model = load("tally");
  assert_ok(try_add(model, 1, 0, 1));
  assert_fails(try_loop(model, "reading_loop", ENDLESS_STEPS, TIMEOUT_MS), TN_TIMED_OUT, "");
  assert_ok(try_add(model, 1, 0, 2));
}

TEST(a_loop_that_writes_is_stopped_and_needs_a_reset) {
  tn_model model = load("tally");
  assert_ok(try_loop(model, "writing_loop", 3, 600000));
  assert_ok(try_add(model, 1, 0, 4));
  assert_fails(try_loop(model, "writing_loop", ENDLESS_STEPS, 500), TN_TIMED_OUT, "");
  assert_fails(try_add(model, 1, 0, 0), TN_STATE_LOST, "Reset");
  assert_ok(tn_model_reset(model, &last_error));
  assert_ok(try_add(model, 1, 0, 1));
}

int main(int argc, char **argv) {
  const suite_case cases[] = {
      CASE(a_late_run_that_took_effect_stands, 0),
      CASE(a_loop_that_only_reads_is_stopped_and_loses_nothing, 0),
      CASE(a_loop_that_writes_is_stopped_and_needs_a_reset, 0),
  };
  return run_on_tensorflow(argc, argv, cases, COUNT(cases));
}

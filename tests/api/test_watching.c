/* What an operator sees and sets: the counts, their text for Prometheus, and the environment. */
#include <stdlib.h>
#include <string.h>

#include "base/variables.h"
#include "fake/child.h"
#include "fake/fake.h"

static tn_stats stats_of(tn_model model) {
  tn_stats stats = {.size = sizeof stats};
  assert_ok(model.id ? tn_model_stats(model, &stats, E) : tn_process_stats(&stats, E));
  return stats;
}

static void obey_the_budget_variable(void) {
  tn_load_options options = fake_options("heavy");
  tn_model model;
  setenv("TENURE_BUDGET", "lots", 1);
  require(tn_model_load(&options, &model, E) == TN_INVALID_ARGUMENT);
  require(strstr(last_error.message, "TENURE_BUDGET is \"lots\""));
  setenv("TENURE_BUDGET", "3M", 1);
  require(tn_model_load(&options, &model, E) == TN_OVER_BUDGET);
  require(tn_set_budget(0, 0, E) == TN_OK);
  require(tn_model_load(&options, &model, E) == TN_OK);
}

/* First, before any call has chosen a budget. */
TEST(the_environment_sets_the_budget_unless_the_program_does) {
  assert_int_equal(status_of_child(obey_the_budget_variable), 0);
}

TEST(the_environment_sets_the_idle_time_and_isolation) {
  setenv("TENURE_IDLE", "0.01", 1);
  tn_model model = load_fake("");
  unsetenv("TENURE_IDLE");
  wait_until(memory_of(model).state == TN_STATE_SUSPENDED);
  tn_model_dispose(model, 0);

  setenv("TENURE_ISOLATE", "1", 1);
  model = load_made("batch.onnx");
  unsetenv("TENURE_ISOLATE");
  assert_int_equal(child_count(), 1);
  tn_model_dispose(model, 0);
}

TEST(amounts_are_read_as_people_write_them) {
  const struct {
    const char *text;
    uint64_t bytes;
    double share;
  } sizes[] = {{"1000", 1000, 0},        {"512M", 512 << 20, 0},
               {"512 MB", 512 << 20, 0}, {"1.5GiB", 3 << 29, 0},
               {"2Gi", 1U << 31, 0},     {"64k", 65536, 0},
               {"50%", 0, 0.5},          {"0", 0, 0}};
  uint64_t amount;
  double share;
  for (size_t i = 0; i < TN_COUNT(sizes); i++) {
    amount = 0, share = 0;
    setenv("AMOUNT", sizes[i].text, 1);
    assert_ok(tn__env_size("AMOUNT", &amount, &share, E));
    assert_true(amount == sizes[i].bytes && share == sizes[i].share);
  }
  const char *wrong[] = {"-1", "M", "0.5", "101%", "1..2", "5 apples", "1e9", "999999999999T"};
  for (size_t i = 0; i < TN_COUNT(wrong); i++) {
    setenv("AMOUNT", wrong[i], 1);
    assert_refused(tn__env_size("AMOUNT", &amount, &share, E), "such as 512M");
  }
  setenv("AMOUNT", "5m", 1);
  assert_refused(tn__env_seconds("AMOUNT", &amount, E), "seconds");
  assert_refused(tn__env_switch("AMOUNT", &(bool){0}, E), "1 or 0");
}

TEST(runs_failures_resumes_and_sheds_are_counted) {
  tn_stats before = stats_of((tn_model){0});
  tn_model model = load_fake("heavy");
  assert_ok(run_once(model));
  fake.fail_run = true;
  assert_int_not_equal(run_once(model), TN_OK);
  fake.fail_run = false;
  assert_refused(run_model(model, NULL, 0, NULL, 0), "missing");
  assert_ok(tn_model_suspend(model, 0, E));
  assert_ok(tn_model_resume(model, 0, E));
  assert_int_equal(stats_of(model).sheds, 0);
  assert_ok(tn_set_budget(1 << 20, 0, E));
  tn_stats own = stats_of(model);
  assert_true(own.runs == 3 && own.failures == 2 && own.resumes == 1 && own.sheds == 1);
  tn_model_dispose(model, 0);
  tn_stats after = stats_of((tn_model){0});
  assert_true(after.runs - before.runs == 3 && after.failures - before.failures == 2);
  assert_fails(tn_model_stats(model, &own, E), TN_DISPOSED, "disposed");
  assert_int_equal(own.runs, 0);
}

TEST(time_inside_is_running_and_time_behind_another_run_is_waiting) {
  tn_model model = load_fake("");
  assert_ok(run_once(model));
  assert_int_equal(stats_of(model).waiting_ns, 0);
  side_call first, second;
  fake.stall = true;
  uint64_t started = tn__now();
  start_call(&first, run_once, model);
  start_call(&second, run_once, model);
  wait_until(turn_count(model) == 2 && fake.inside == 1);
  uint64_t running_before = stats_of(model).running_ns;
  sleep_ms(30);
  fake.stall = false;
  assert_ok(finish_call(&first) | finish_call(&second));
  tn_stats stats = stats_of(model);
  assert_in_range(stats.waiting_ns, 30 * TN_MS, tn__now() - started);
  assert_in_range(stats.running_ns - running_before, 30 * TN_MS, tn__now() - started);
  tn_model_dispose(model, 0);
}

TEST(a_long_run_after_many_quick_ones_is_counted) {
  tn_model model = load_fake("");
  for (int i = 0; i < 2000; i++) {
    assert_ok(run_once(model));
  }
  uint64_t before = stats_of(model).running_ns;
  side_call slow;
  fake.stall = true;
  uint64_t started = tn__now();
  start_call(&slow, run_once, model);
  wait_until(fake.inside == 1);
  sleep_ms(200);
  fake.stall = false;
  assert_ok(finish_call(&slow));
  assert_in_range(stats_of(model).running_ns - before, 100 * TN_MS,
                  tn__now() - started + 100 * TN_MS);
  tn_model_dispose(model, 0);
}

/* Python's tests give the same text to Prometheus's own parser. */
TEST(a_name_stays_one_label) {
  tn_load_options options = fake_options("heavy");
  options.name = "a\"} 1\nb\\ \xff";
  tn_model model;
  char *text;
  assert_ok(tn_model_load(&options, &model, E));
  assert_ok(run_once(model));
  assert_ok(tn_metrics(&text, E));
  assert_contains(text,
                  "# TYPE tenure_model_runs_total counter\n"
                  "tenure_model_runs_total{model=\"a\\\"} 1\\nb\\\\ ?\",number=\"");
  assert_contains(text, "\ntenure_loaded 1\n");
  tn_free(text);
  tn_model_dispose(model, 0);
}

static tn_token trial;

static tn_status try_once(tn_model model) {
  tn_io input = {.value = make_tensor(TN_FLOAT32, SHAPE(1), NULL)};
  tn_run run = {
      .size = sizeof run, .inputs = &input, .input_count = 1, .timeout_ms = 60000, .token = trial};
  tn_status status = tn_model_try_run(model, &run, NULL);
  tn_value_release(input.value);
  return status;
}

TEST(a_try_that_is_stopped_or_could_not_be_leaves_no_trace) {
  tn_model plain = load_fake("");
  tn_model stateful = load_fake("stateful");
  assert_ok(tn_token_create(&trial, E));
  assert_int_equal(try_once(stateful), TN_BUSY);
  assert_int_equal(fake.runs, 0);
  assert_int_equal(try_once(plain), TN_OK);

  side_call stopped;
  fake.stall = true;
  start_call(&stopped, try_once, plain);
  wait_until(fake.inside == 1);
  tn_token_cancel(trial);
  assert_int_equal(finish_call(&stopped), TN_BUSY);
  assert_int_equal(stats_of(plain).runs, 1);
  assert_int_equal(stats_of(plain).failures + stats_of(stateful).runs, 0);
  tn_token_release(trial);
  tn_model_dispose(plain, 0);
  tn_model_dispose(stateful, 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      fake_test(the_environment_sets_the_budget_unless_the_program_does),
      fake_test(the_environment_sets_the_idle_time_and_isolation),
      fake_test(amounts_are_read_as_people_write_them),
      fake_test(runs_failures_resumes_and_sheds_are_counted),
      fake_test(time_inside_is_running_and_time_behind_another_run_is_waiting),
      fake_test(a_long_run_after_many_quick_ones_is_counted),
      fake_test(a_try_that_is_stopped_or_could_not_be_leaves_no_trace),
      fake_test(a_name_stays_one_label),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

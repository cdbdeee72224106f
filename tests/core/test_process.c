/* Fork, shutdown and exit, each in a child of its own. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/fake.h"

/* cmocka's assertions would carry on with the parent's tests. */
#define require(condition) ((condition) ? (void)0 : _exit(100 + __LINE__ % 100))

static int status_of_child(void (*body)(void)) {
  fflush(NULL);
  pid_t child = fork();
  if (child == 0) {
    alarm(20);
    body();
    _exit(0);
  }
  int status = 0;
  assert_int_equal(waitpid(child, &status, 0), child);
  return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

static tn_model plain, stateful;

static void use_inherited_models(void) {
  int inherited = fake.instances;
  float y = 0;
  outcome result = {0};
  fake.stall = false;
  require(memory_of(plain).state == TN_STATE_SUSPENDED);
  require(submit_fake(plain, (tn_token){0}, 5000, &result) == TN_OK);
  wait_until(result.calls == 1);
  require(result.status == TN_OK && result.y == 2);
  require(run_once(stateful) == TN_FORKED);
  require(tn_model_reset(stateful, NULL) == TN_OK);
  require(run_fake(stateful, 1, &y) == TN_OK && y == 2);
  tn_model_dispose(plain, 0);
  tn_model_dispose(stateful, 0);
  require(fake.instances == inherited);
}

TEST(a_child_reloads_and_never_touches_the_parents_instances) {
  outcome results[2] = {0};
  plain = load_fake("");
  stateful = load_fake("stateful");
  assert_ok(run_once(stateful));
  fake.stall = true;
  assert_ok(submit_fake(plain, (tn_token){0}, 60000, &results[0]));
  assert_ok(submit_fake(plain, (tn_token){0}, 60000, &results[1]));
  wait_until(fake.inside == 1);
  assert_int_equal(status_of_child(use_inherited_models), 0);
  fake.stall = false;
  wait_until(results[1].calls == 1);
  assert_int_equal(results[1].status, TN_OK);
  tn_model_dispose(plain, 0);
  tn_model_dispose(stateful, 0);
}

static void shut_down_with_runs(void) {
  tn_model model = load_fake("");
  tn_value kept = make_tensor(TN_FLOAT32, SHAPE(1), NULL);
  outcome results[2] = {0};
  fake.stall = true;
  require(submit_fake(model, (tn_token){0}, 0, &results[0]) == TN_OK);
  require(submit_fake(model, (tn_token){0}, 0, &results[1]) == TN_OK);
  wait_until(fake.inside == 1);
  require(tn_shutdown(10000) == TN_OK && fake.instances == 0);
  require(results[0].status == TN_DISPOSED && results[1].status == TN_DISPOSED);
  tn_load_options options = fake_options("");
  require(run_once(model) == TN_DISPOSED);
  tn_model_abandon(model, 0);
  require(tn_model_load(&options, &model, NULL) == TN_SHUT_DOWN);
  require(tn_value_retain(kept) == TN_OK);
}

static void shut_down_with_a_stuck_run(void) {
  outcome result = {0};
  fake.stall = true;
  require(submit_fake(load_fake("deaf"), (tn_token){0}, 0, &result) == TN_OK);
  wait_until(fake.inside == 1);
  require(tn_shutdown(20) == TN_TIMED_OUT && fake.instances == 1);
}

TEST(shutdown_cancels_and_frees_or_else_leaves_alone) {
  assert_int_equal(status_of_child(shut_down_with_runs), 0);
  assert_int_equal(status_of_child(shut_down_with_a_stuck_run), 0);
}

static void report_instances(void) { _exit(7 + fake.instances); }

static void exit_with_a_run_in_flight(void) {
  static outcome result;
  atexit(report_instances);
  fake.stall = true;
  require(submit_fake(load_fake(""), (tn_token){0}, 0, &result) == TN_OK);
  wait_until(fake.inside == 1);
  exit(0);
}

static void make_a_static_object(void) { atexit(report_instances); }

static void exit_during_a_run_that_made_a_static_object(void) {
  static outcome result;
  fake.stall = true;
  require(submit_fake(load_fake(""), (tn_token){0}, 0, &result) == TN_OK);
  wait_until(fake.inside == 1);
  make_a_static_object();
  exit(0);
}

TEST(exit_stops_runs_before_exit_handlers) {
  assert_int_equal(status_of_child(exit_during_a_run_that_made_a_static_object), 7);
  assert_int_equal(status_of_child(exit_with_a_run_in_flight), 7);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      fake_test(a_child_reloads_and_never_touches_the_parents_instances),
      fake_test(shutdown_cancels_and_frees_or_else_leaves_alone),
      fake_test(exit_stops_runs_before_exit_handlers),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Shutdown and exit, each in a child of its own. */
#include <stdlib.h>

#include "fake/child.h"
#include "fake/fake.h"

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
  require(tn_model_submit_load(&options, record_outcome, &results[0], NULL) == TN_SHUT_DOWN);
  require(tn_value_retain(kept) == TN_OK);
}

static void shut_down_with_a_stuck_run(void) {
  outcome result = {0};
  fake.stall = true;
  require(submit_fake(load_fake("deaf"), (tn_token){0}, 0, &result) == TN_OK);
  wait_until(fake.inside == 1);
  require(tn_shutdown(20) == TN_TIMED_OUT && fake.instances == 1);
}

static void shut_down_with_a_load(void) {
  outcome result = {0};
  tn_load_options options = fake_options("");
  fake.stall_create = true;
  require(tn_model_submit_load(&options, record_outcome, &result, NULL) == TN_OK);
  wait_until(fake.created == 1);
  require(tn_shutdown(10000) == TN_OK && fake.instances == 0);
  require(result.calls == 1 && result.status == TN_SHUT_DOWN && result.model.id == 0);
}

static void shut_down_on_event(void *status, const tn_event *event) {
  (void)event;
  *(tn_status *)status = tn_shutdown(UINT32_MAX);
}

/* Waiting there would be waiting for itself. */
static void shut_down_from_a_callback(void) {
  tn_status status = TN_OK;
  tn_listener listener;
  require(tn_listener_add(TN_EVENT_TRIMMED, shut_down_on_event, &status, &listener, NULL) == TN_OK);
  require(tn_model_trim(load_fake(""), NULL) == TN_OK);
  require(status == TN_TIMED_OUT && fake.instances == 0);
}

TEST(shutdown_cancels_and_frees_or_else_leaves_alone) {
  assert_int_equal(status_of_child(shut_down_with_runs), 0);
  assert_int_equal(status_of_child(shut_down_with_a_stuck_run), 0);
  assert_int_equal(status_of_child(shut_down_with_a_load), 0);
  assert_int_equal(status_of_child(shut_down_from_a_callback), 0);
}

static void report_instances(void) { end_child(7 + fake.instances); }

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
      fake_test(shutdown_cancels_and_frees_or_else_leaves_alone),
      fake_test(exit_stops_runs_before_exit_handlers),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

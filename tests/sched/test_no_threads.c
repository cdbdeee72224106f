/* The system refuses a thread. Threads linger, so the sweep of faults does not meet this. */
#include <string.h>

#include "fake/fake.h"

static tn_model model;
static outcome result;
static uint64_t timeout_ms;
static tn_token token;
static tn_action action;

static void wait_for_threads_to_end(void) { wait_until(threads_have_ended()); }

/* Fails each request in turn, up to the one for the last thread that the call needs. */
static void refuse_thread_to(tn_status (*call)(void), int threads_needed) {
  wait_for_threads_to_end();
  result = (outcome){0};
  for (long nth = 1, refusals = 0; refusals < threads_needed; nth++) {
    long blocks = tn__live_blocks();
    tn__fault_arm(nth, true);
    tn_status status = call();
    tn__fault_disarm();
    assert_fails(status, TN_NO_MEMORY, "");
    assert_at_most(tn__live_blocks(), blocks);
    refusals += strstr(last_error.message, "refused a thread") != NULL;
  }
  wait_for_threads_to_end();
  assert_int_equal(result.calls, 0);
}

/* A job that still counted as submitted would keep this waiting. */
static void check_usable_and_dispose(void) {
  side_call run;
  start_call(&run, run_once, model);
  assert_int_equal(finish_call(&run), TN_OK);
  tn_model_dispose(model, 0);
}

static tn_status submit_run(void) { return submit_fake(model, token, timeout_ms, &result); }

TEST(a_run_is_refused_and_the_model_stays_usable) {
  model = load_fake("");
  refuse_thread_to(submit_run, 1);
  timeout_ms = 60000;
  refuse_thread_to(submit_run, 1);
  timeout_ms = 0;
  assert_ok(tn_token_create(&token, E));
  refuse_thread_to(submit_run, 2); /* one for the token, and one for the run */
  tn_token_release(token);
  check_usable_and_dispose();
}

static tn_status submit_load(void) {
  tn_load_options options = fake_options("");
  return tn_model_submit_load(&options, record_outcome, &result, E);
}

TEST(a_load_is_refused) { refuse_thread_to(submit_load, 1); }

static tn_status submit_action(void) {
  return tn_model_submit_action(model, action, 0, record_outcome, &result, E);
}

TEST(an_action_is_refused_and_the_model_stays_usable) {
  model = load_fake("");
  action = TN_ACTION_TRIM;
  refuse_thread_to(submit_action, 1);
  check_usable_and_dispose();
}

TEST(a_dispose_is_refused_but_frees_all_the_same) {
  model = load_fake("");
  action = TN_ACTION_DISPOSE;
  refuse_thread_to(submit_action, 1);
  assert_int_equal(fake.instances, 0);
  refuse_thread_to(submit_action, 1);
}

TEST(a_large_model_is_abandoned_on_the_callers_thread) {
  wait_for_threads_to_end();
  for (long nth = 1; nth <= 2; nth++) {
    model = load_fake("heavy");
    tn__fault_arm(nth, true);
    tn_model_abandon(model, 0);
    assert_true(tn__fault_disarm());
    assert_int_equal(fake.instances, 0);
  }
}

TEST(the_idle_time_starts_again_with_the_next_run) {
  tn_load_options options = fake_options("");
  options.idle_ms = 1;
  /* A load's last request is for the timer's thread, and the next is for the one that suspends. */
  for (long nth = 1, loads = 0; loads < 2; nth++) {
    wait_for_threads_to_end();
    tn__fault_arm(nth, true);
    bool loaded = tn_model_load(&options, &model, NULL) == TN_OK;
    wait_for_threads_to_end();
    assert_true(tn__fault_disarm());
    if (loaded) {
      loads++;
      assert_int_equal(memory_of(model).state, TN_STATE_READY);
      assert_ok(run_once(model));
      wait_until(memory_of(model).state == TN_STATE_SUSPENDED);
      tn_model_dispose(model, 0);
    }
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      fake_test(a_run_is_refused_and_the_model_stays_usable),
      fake_test(a_load_is_refused),
      fake_test(an_action_is_refused_and_the_model_stays_usable),
      fake_test(a_dispose_is_refused_but_frees_all_the_same),
      fake_test(a_large_model_is_abandoned_on_the_callers_thread),
      fake_test(the_idle_time_starts_again_with_the_next_run),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

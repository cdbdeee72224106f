/* Trim, suspend, reset, the cap, and stopping a run. */
#include <stdatomic.h>

#include "suite/suite.h"

TEST(suspend_keeps_the_handle_and_the_next_run_resumes) {
  tn_model model = load("batch");
  assert_ok(tn_model_trim(model, &last_error));
  assert_int_equal(memory_of(model).state, TN_STATE_READY);
  assert_ok(tn_model_suspend(model, 0, &last_error));
  tn_free(info_of(model));
  assert_int_equal(memory_of(model).state, TN_STATE_SUSPENDED);
  assert_ok(try_batch(model, 1));
  assert_int_equal(memory_of(model).state, TN_STATE_READY);

  assert_ok(tn_model_suspend(model, TN_SUSPEND_HOLD, &last_error));
  assert_fails(try_batch(model, 2), TN_SUSPENDED, "Resume");
  assert_int_equal(memory_of(model).state, TN_STATE_HELD);
  assert_ok(tn_model_resume(model, 0, &last_error));
  assert_int_equal(memory_of(model).state, TN_STATE_READY);
  assert_ok(try_batch(model, 3));
}

TEST(an_idle_model_suspends_itself) {
  test_path path = made("batch");
  tn_load_options options = options_for(path.text);
  options.idle_ms = 20;
  tn_model model = load_with(&options);
  for (int round = 0; round < 2; round++) {
    assert_ok(try_batch(model, round));
    for (int i = 0; i < 20000 && memory_of(model).state == TN_STATE_READY; i++) {
      sleep_ms(1);
    }
    assert_int_equal(memory_of(model).state, TN_STATE_SUSPENDED);
  }
}

TEST(state_goes_only_when_it_is_let_go) {
  tn_model model = load("counter");
  tn_model other = load("counter");
  tn_info *info = info_of(model);
  assert_true(info->stateful);
  tn_free(info);
  tn_value first = run_one(model, FLOATS(1));
  assert_gives(model, FLOATS(2), 3);
  assert_gives(other, FLOATS(50), 50);
  assert_floats(first, 1);
  *(float *)look_at(first).data = 1000;
  tn_value_release(first);

  assert_ok(tn_model_trim(model, &last_error));
  assert_gives(model, FLOATS(1), 4);
  assert_fails(tn_model_suspend(model, 0, &last_error), TN_STATEFUL, "state");
  assert_ok(tn_model_suspend(TN_ALL_MODELS, 0, &last_error));
  assert_gives(model, FLOATS(1), 5);
  tn_io x = {.value = FLOATS(1)};
  assert_ok(run_model(model, &x, 1, NULL, 0));
  assert_gives(model, x.value, 7);

  assert_ok(tn_model_reset(model, &last_error));
  assert_gives(model, FLOATS(2), 2);
  assert_ok(tn_model_suspend(model, TN_SUSPEND_DROP_STATE, &last_error));
  assert_gives(model, FLOATS(3), 3);
  assert_gives(other, FLOATS(1), 51);
}

static tn_model load_capped(const char *name, uint64_t cap) {
  test_path path = made(name);
  tn_load_options options = options_for(path.text);
  options.memory_cap = cap;
  return load_with(&options);
}

TEST(a_run_past_an_exact_cap_fails_and_the_model_goes_on) {
  enum { CAP = 64 << 20 }; /* Wine counts the engine's library as a worker's own memory */
  tn_model model = load_capped("scratch", CAP);
  assert_gives(model, FLOATS(1), 1024);
  assert_fails(try_one(model, NULL, ramp(SHAPE(25600)), NULL), TN_OVER_BUDGET, "cap");
  assert_gives(model, FLOATS(2), 1025);
  assert_at_most(memory_of(model).scratch.peak, CAP);
}

/* Time for a submitted run to get inside the engine. The cases hold if it has not. */
static void let_it_start(void) { sleep_ms(100); }

TEST(a_cancelled_token_refuses_a_run) {
  tn_model model = load("slow");
  tn_run run = {0};
  assert_ok(tn_token_create(&run.token, &last_error));
  assert_ok(try_one(model, &run, one_int(1), NULL));
  tn_token_cancel(run.token);
  assert_fails(try_one(model, &run, one_int(ENDLESS_STEPS), NULL), TN_CANCELLED, "");
  tn_token_release(run.token);
  assert_gives(model, one_int(2), 2);
}

TEST(a_token_stops_a_run_inside_the_engine) {
  static pending_run pending;
  tn_model model = load("slow");
  tn_run run = {0};
  assert_ok(tn_token_create(&run.token, &last_error));
  submit_one(model, &run, one_int(ENDLESS_STEPS), &pending);
  let_it_start();
  tn_token_cancel(run.token);
  assert_int_equal(wait_for(&pending), TN_CANCELLED);
  tn_token_release(run.token);
  assert_gives(model, one_int(2), 2);
}

TEST(a_deadline_stops_a_run_inside_the_engine) {
  tn_model model = load("slow");
  assert_gives(model, one_int(1), 1);
  assert_fails(try_one(model, &(tn_run){.timeout_ms = 50}, one_int(ENDLESS_STEPS), NULL),
               TN_TIMED_OUT, "");
  assert_gives(model, one_int(2), 2);
}

TEST(a_distant_deadline_changes_nothing) {
  tn_model model = load("slow");
  const uint64_t timeouts[] = {600000, UINT64_MAX / 2000000, UINT64_MAX};
  for (size_t i = 0; i < COUNT(timeouts); i++) {
    tn_value y;
    assert_ok(try_one(model, &(tn_run){.timeout_ms = timeouts[i]}, one_int(3), &y));
    assert_floats(y, 3);
    tn_value_release(y);
  }
}

TEST(dispose_can_stop_a_run_inside_the_engine) {
  static pending_run pending;
  tn_model model = load("slow");
  submit_one(model, NULL, one_int(ENDLESS_STEPS), &pending);
  let_it_start();
  tn_model_dispose(model, TN_DISPOSE_CANCEL);
  assert_int_equal(wait_for(&pending), TN_DISPOSED);
}

TEST(dispose_stops_a_run_whose_token_could_not) {
  static pending_run pending;
  tn_model model = load("slow");
  tn_token token;
  assert_ok(tn_token_create(&token, &last_error));
  submit_one(model, &(tn_run){.token = token}, one_int(ENDLESS_STEPS), &pending);
  let_it_start();
  tn_token_cancel(token);
  tn_model_dispose(model, TN_DISPOSE_CANCEL);
  assert_int_equal(wait_for(&pending), TN_CANCELLED);
  tn_token_release(token);
}

TEST(an_output_that_cannot_fit_is_refused_before_the_state_changes) {
  tn_model model = load("counter");
  tn_io x = {.value = FLOATS(5)};
  tn_io total = {.value = FLOATS(0, 0)};
  assert_fails(run_model(model, &x, 1, &total, 1), TN_INVALID_ARGUMENT, "needs float32 [1]");
  assert_gives(model, FLOATS(1), 1);
  tn_value_release(x.value);
  tn_value_release(total.value);
  tn_model_dispose(model, 0);
}

TEST(dispose_and_abandon_let_a_run_finish_and_fail_the_queued_ones) {
  static pending_run pending[64];
  int32_t steps = emulator() ? 1 : 300; /* either way, the queue holds seconds of work */
  for (int abandon = 0; abandon < 2; abandon++) {
    tn_model model = load("slow");
    for (size_t i = 0; i < COUNT(pending); i++) {
      submit_one(model, NULL, one_int(steps), &pending[i]);
    }
    sleep_ms(20);
    (abandon ? tn_model_abandon : tn_model_dispose)(model, 0);
    size_t failed = 0;
    for (size_t i = 0; i < COUNT(pending); i++) {
      if (wait_for(&pending[i]) == TN_OK) {
        assert_floats(pending[i].output, (float)steps);
        tn_value_release(pending[i].output);
      } else {
        assert_int_equal(pending[i].status, TN_DISPOSED);
        failed++;
      }
    }
    assert_true(failed > 0);
  }
}

int main(int argc, char **argv) {
  const suite_case cases[] = {
      CASE(suspend_keeps_the_handle_and_the_next_run_resumes, 0),
      CASE(an_idle_model_suspends_itself, 0),
      CASE(state_goes_only_when_it_is_let_go, STATE),
      CASE(a_run_past_an_exact_cap_fails_and_the_model_goes_on, EXACT_CAP),
      CASE(a_cancelled_token_refuses_a_run, 0),
      CASE(a_token_stops_a_run_inside_the_engine, STOPS_ON_TOKEN),
      CASE(a_deadline_stops_a_run_inside_the_engine, 0),
      CASE(a_distant_deadline_changes_nothing, 0),
      CASE(dispose_can_stop_a_run_inside_the_engine, 0),
      CASE(dispose_stops_a_run_whose_token_could_not, 0),
      CASE(an_output_that_cannot_fit_is_refused_before_the_state_changes, STATE),
      CASE(dispose_and_abandon_let_a_run_finish_and_fail_the_queued_ones, 0),
  };
  return run_suite(argc, argv, cases, COUNT(cases));
}

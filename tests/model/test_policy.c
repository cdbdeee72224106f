/* Trim, suspend, the budget and the idle time. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "fake/fake.h"

enum { MEBI = 1 << 20 };

static void note_event(void *context, const tn_event *event) {
  char *notes = context;
  const char *kind = event->kind == TN_EVENT_TRIMMED     ? "trimmed"
                     : event->kind == TN_EVENT_SUSPENDED ? "suspended"
                                                         : "resumed";
  sprintf(notes + strlen(notes), "%s %s %d;", event->message, kind, (int)(event->bytes / MEBI));
}

static tn_listener listen_into(char *notes) {
  tn_listener listener;
  assert_ok(tn_listener_add(TN_EVENT_TRIMMED | TN_EVENT_SUSPENDED | TN_EVENT_RESUMED, note_event,
                            notes, &listener, &last_error));
  return listener;
}

static tn_status run_sized(tn_model model, size_t scratch_mib) {
  float y = 0;
  return run_fake(model, scratch_mib * 1024, &y);
}

TEST(each_step_is_counted_and_announced) {
  char notes[256] = "";
  tn_listener listener = listen_into(notes);
  tn_model model = load_fake("heavy");
  assert_ok(run_sized(model, 2));
  assert_int_equal(memory_of(model).scratch.now, 2 * MEBI);
  assert_ok(tn_model_trim(model, &last_error));
  assert_ok(tn_model_suspend(model, 0, &last_error));
  assert_ok(tn_model_suspend(model, 0, &last_error));
  tn_memory memory = memory_of(model);
  assert_int_equal(memory.state, TN_STATE_SUSPENDED);
  assert_int_equal(memory.total.now, sizeof "heavy");
  assert_int_equal(memory.scratch.peak, 2 * MEBI);
  assert_int_equal(fake.instances, 0);
  assert_ok(run_once(model));
  assert_string_equal(notes, "request trimmed 2;request suspended 4;run resumed 4;");
  tn_listener_remove(listener);
  tn_model_dispose(model, 0);
}

TEST(a_held_model_refuses_runs_until_it_is_resumed) {
  tn_model models[] = {load_fake(""), load_fake("stateful")};
  float y = 0;
  assert_ok(run_once(models[1]));
  assert_ok(tn_model_suspend(TN_ALL_MODELS, TN_SUSPEND_HOLD, &last_error));
  assert_int_equal(fake.instances, 1);
  for (int i = 0; i < 2; i++) {
    assert_int_equal(memory_of(models[i]).state, TN_STATE_HELD);
    assert_fails(run_once(models[i]), TN_SUSPENDED, "Resume");
  }
  assert_ok(tn_model_resume(TN_ALL_MODELS, TN_RESUME_LAZY, &last_error));
  assert_int_equal(fake.instances, 1);
  assert_ok(tn_model_resume(TN_ALL_MODELS, 0, &last_error));
  assert_int_equal(fake.instances, 2);
  assert_ok(run_fake(models[1], 1, &y));
  assert_true(y == 3);

  tn_model listed[3];
  assert_int_equal(tn_model_list(listed, 3), 2);
  assert_memory_equal(listed, models, sizeof models);
  tn_model_dispose(models[0], 0);
  tn_model_dispose(models[1], 0);
  assert_int_equal(tn_model_list(NULL, 0), 0);
}

TEST(state_is_lost_only_on_request) {
  tn_model model = load_fake("stateful");
  float y = 0;
  assert_ok(run_once(model));
  assert_fails(tn_model_suspend(model, TN_SUSPEND_HOLD, &last_error), TN_STATEFUL, "lose");
  assert_ok(tn_model_trim(model, &last_error));
  assert_ok(run_fake(model, 1, &y));
  assert_true(y == 3);
  assert_ok(tn_model_reset(model, &last_error));
  assert_ok(run_fake(model, 1, &y));
  assert_true(y == 2);
  assert_ok(tn_model_suspend(model, TN_SUSPEND_DROP_STATE, &last_error));
  assert_ok(run_fake(model, 1, &y));
  assert_true(y == 2);
  tn_model_dispose(model, 0);
}

TEST(suspend_waits_its_turn_and_a_failed_resume_can_be_retried) {
  tn_model model = load_fake("parallel");
  side_call before, suspension, after[2];
  fake.stall = true;
  start_call(&before, run_once, model);
  wait_until(fake.inside == 1);
  start_call(&suspension, suspend_it, model);
  wait_until(turn_count(model) == 2);
  start_call(&after[0], run_once, model);
  start_call(&after[1], run_once, model);
  wait_until(turn_count(model) == 4);
  assert_int_equal(fake.inside, 1);
  fake.stall = false;
  assert_int_equal(finish_call(&before) | finish_call(&suspension), TN_OK);
  assert_int_equal(finish_call(&after[0]) | finish_call(&after[1]), TN_OK);
  assert_int_equal(fake.created, 2);

  assert_ok(suspend_it(model));
  fake.fail_create = true;
  assert_fails(run_once(model), TN_BAD_MODEL, "on cue");
  fake.fail_create = false;
  assert_ok(run_once(model));
  tn_model_dispose(model, 0);
}

TEST(the_budget_trims_then_suspends_the_least_recently_used_then_refuses) {
  char notes[256] = "";
  tn_model models[] = {load_fake("heavy"), load_fake("heavy"), load_fake("heavy")};
  assert_ok(run_sized(models[1], 1));
  assert_ok(run_sized(models[0], 2));
  tn_listener listener = listen_into(notes);
  assert_ok(tn_set_budget(15 * MEBI + MEBI / 2, 0, &last_error));
  assert_ok(run_sized(models[2], 1));
  assert_string_equal(notes, "budget trimmed 1;");
  assert_ok(run_sized(models[2], 6));
  assert_string_equal(notes, "budget trimmed 1;budget trimmed 2;budget suspended 4;");
  assert_int_equal(memory_of(models[1]).state, TN_STATE_SUSPENDED);
  tn_listener_remove(listener);

  assert_fails(run_sized(models[2], 12), TN_OVER_BUDGET, "budget of 15.5 MiB");
  assert_int_equal(memory_of(models[0]).state, TN_STATE_READY); /* not shed in vain */
  for (int i = 0; i < 3; i++) {
    assert_ok(run_once(models[i]));
    tn_model_dispose(models[i], 0);
  }
}

TEST(the_budget_never_suspends_a_pinned_or_stateful_model) {
  tn_load_options options = fake_options("heavy");
  tn_model pinned;
  tn_model refused;
  options.flags = TN_LOAD_PINNED;
  assert_ok(tn_model_load(&options, &pinned, &last_error));
  tn_model stateful = load_fake("heavy stateful");
  assert_ok(tn_set_budget(9 * MEBI, 0, &last_error));
  assert_fails(tn_model_load(&options, &refused, &last_error), TN_OVER_BUDGET, "hold 8.0 MiB");
  assert_int_equal(fake.instances, 2);
  tn_model_dispose(pinned, 0);
  tn_model_dispose(stateful, 0);
}

TEST(a_budget_can_be_a_share) {
  tn_memory memory = {.size = sizeof memory};
  assert_ok(tn_set_budget(0, 0.5, &last_error));
  assert_ok(tn_process_memory(&memory, &last_error));
  assert_in_range(memory.limit, tn__memory_limit() / 2 - 1, tn__memory_limit() / 2 + 1);
  assert_at_most(llabs((long long)memory.resident.now - resident_bytes()), 200 << 10);
  assert_fails(tn_set_budget(0, 1.5, &last_error), TN_INVALID_ARGUMENT, "share");
  assert_fails(tn_set_budget(1, 0.5, &last_error), TN_INVALID_ARGUMENT, "share");
}

TEST(a_cap_refuses_a_run_and_leaves_the_model_usable) {
  tn_load_options options = fake_options("heavy");
  tn_model model;
  options.memory_cap = 6 * MEBI;
  assert_ok(tn_model_load(&options, &model, &last_error));
  assert_fails(run_sized(model, 3), TN_OVER_BUDGET, "needs at least 7.0 MiB, and its cap is 6.0");
  assert_ok(run_sized(model, 1));
  tn_model_dispose(model, 0);
}

TEST(the_excess_of_a_huge_input_goes_back_unasked) {
  tn_model model = load_fake("heavy");
  for (int i = 0; i < 5; i++) {
    assert_ok(run_sized(model, 64));
    assert_ok(run_sized(model, 1));
  }
  assert_int_equal(fake.trims, 0);
  assert_ok(run_sized(model, 1));
  assert_int_equal(memory_of(model).scratch.now, MEBI);
  tn_model_dispose(model, 0);
}

TEST(an_idle_model_is_suspended_and_then_no_thread_is_left) {
  tn_load_options options = fake_options("heavy");
  tn_load_options stateful_options = fake_options("heavy stateful");
  tn_model model;
  tn_model stateful;
  options.idle_ms = stateful_options.idle_ms = 20;
  assert_ok(tn_model_load(&options, &model, &last_error));
  assert_ok(tn_model_load(&stateful_options, &stateful, &last_error));
  for (int round = 0; round < 2; round++) {
    assert_ok(run_once(model));
    assert_ok(run_once(stateful));
    wait_until(memory_of(model).state == TN_STATE_SUSPENDED);
    wait_until(memory_of(stateful).scratch.now == 0);
    assert_int_equal(memory_of(stateful).state, TN_STATE_READY);
  }
  wait_until(threads_have_ended());
  assert_ok(run_once(model));
  tn_model_dispose(model, 0);
  tn_model_dispose(stateful, 0);
  wait_until(threads_have_ended());
}

static tn_status hold_it(tn_model model) { return tn_model_suspend(model, TN_SUSPEND_HOLD, NULL); }

TEST(a_suspend_that_is_refused_late_leaves_no_hold) {
  tn_model model = load_fake("stateful");
  side_call run, suspension;
  assert_ok(tn_model_suspend(model, TN_SUSPEND_DROP_STATE, E));
  fake.stall_create = true;
  start_call(&run, run_once, model);
  wait_until(fake.created == 2);
  start_call(&suspension, hold_it, model);
  wait_until(turn_count(model) == 2);
  fake.stall_create = false;
  assert_int_equal(finish_call(&run), TN_OK);
  assert_int_equal(finish_call(&suspension), TN_STATEFUL);
  assert_ok(run_once(model));
  tn_model_dispose(model, 0);
}

TEST(resuming_all_goes_on_past_a_failure_and_names_the_first) {
  test_path path = scratch_path("gone");
  tn_model models[3];
  write_file(path.text, "first", 5);
  assert_ok(load_path(path.text, "fake", &models[0]));
  models[1] = load_fake("");
  assert_ok(load_path(path.text, "fake", &models[2]));
  assert_ok(tn_model_suspend(TN_ALL_MODELS, 0, E));
  write_file(path.text, "other", 5);
  assert_fails(tn_model_resume(TN_ALL_MODELS, 0, E), TN_MODEL_CHANGED, "gone\": \"");
  assert_int_equal(memory_of(models[1]).state, TN_STATE_READY);
  for (int i = 0; i < 3; i++) {
    tn_model_dispose(models[i], 0);
  }
}

TEST(each_excess_trim_takes_twice_as_many_small_runs_up_to_64) {
  static const int waits[] = {2, 4, 8, 16, 32, 64, 64};
  tn_model model = load_fake("heavy");
  for (int i = 0; i < (int)TN_COUNT(waits); i++) {
    assert_ok(run_sized(model, 8));
    for (int small = 1; small <= waits[i]; small++) {
      assert_ok(run_once(model));
      assert_int_equal(fake.trims, i + (small == waits[i]));
    }
  }
  tn_model_dispose(model, 0);
}

TEST(the_longest_idle_time_never_comes) {
  tn_load_options options = fake_options("");
  tn_model patient, brief;
  options.idle_ms = UINT64_MAX;
  assert_ok(tn_model_load(&options, &patient, E));
  options.idle_ms = 5;
  assert_ok(tn_model_load(&options, &brief, E));
  wait_until(memory_of(brief).state == TN_STATE_SUSPENDED);
  assert_int_equal(memory_of(patient).state, TN_STATE_READY);
  tn_model_dispose(patient, 0);
  tn_model_dispose(brief, 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      fake_test(each_step_is_counted_and_announced),
      fake_test(a_held_model_refuses_runs_until_it_is_resumed),
      fake_test(state_is_lost_only_on_request),
      fake_test(suspend_waits_its_turn_and_a_failed_resume_can_be_retried),
      fake_test(the_budget_trims_then_suspends_the_least_recently_used_then_refuses),
      fake_test(the_budget_never_suspends_a_pinned_or_stateful_model),
      fake_test(a_budget_can_be_a_share),
      fake_test(a_cap_refuses_a_run_and_leaves_the_model_usable),
      fake_test(the_excess_of_a_huge_input_goes_back_unasked),
      fake_test(an_idle_model_is_suspended_and_then_no_thread_is_left),
      fake_test(a_suspend_that_is_refused_late_leaves_no_hold),
      fake_test(resuming_all_goes_on_past_a_failure_and_names_the_first),
      fake_test(each_excess_trim_takes_twice_as_many_small_runs_up_to_64),
      fake_test(the_longest_idle_time_never_comes),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

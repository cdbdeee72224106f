/* Waiting for room under the budget. A heavy model has 4 MiB of weights. */
#include "budget/room.h"
#include "fake/child.h"
#include "fake/fake.h"
#include "model/shedding.h"

enum { MEBI = 1 << 20, THREADS = 8 };

static tn_status run_sized(tn_model model, size_t scratch_mib) {
  float y = 0;
  return run_fake(model, scratch_mib * 1024, &y);
}

static tn_status run_two(tn_model model) { return run_sized(model, 2); }
static tn_status run_six(tn_model model) { return run_sized(model, 6); }
static void set_budget(uint64_t mib) { assert_ok(tn_set_budget(mib * MEBI + MEBI / 2, 0, E)); }

/* One that has shown its need, and is suspended. */
static tn_model load_known(const char *traits, tn_status (*run)(tn_model)) {
  tn_model model = load_fake(traits);
  assert_ok(run(model));
  assert_ok(tn_model_suspend(model, TN_SUSPEND_DROP_STATE, E));
  return model;
}

/* A run that has 10 MiB of a budget of 12, and stays inside. */
static tn_model holder;
static side_call holding;

static void hold_the_room(void) {
  holder = load_known("heavy", run_six);
  set_budget(12);
  fake.stall = true;
  start_call(&holding, run_six, holder);
  wait_until(fake.inside == 1);
}

static void let_go(void) {
  fake.stall = false;
  assert_int_equal(finish_call(&holding), TN_OK);
}

static int clean_up(void **state) {
  fake.stall = false;
  for (tn_model model; tn_model_list(&model, 1) > 0;) {
    tn_model_dispose(model, TN_DISPOSE_CANCEL);
  }
  return fake_teardown(state);
}

static tn_model resumed[8];
static _Atomic int resume_count;

static void note_resume(void *context, const tn_event *event) {
  (void)context;
  resumed[resume_count++] = event->model;
}

static void assert_run_outwaits(tn_status (*ending)(tn_model)) {
  tn_model next = load_known("heavy", run_six);
  tn_model leaving = load_known("heavy", run_six);
  set_budget(12);
  assert_ok(run_six(leaving));
  side_call ends;
  side_call runs;
  fake.stall_destroy = true;
  start_call(&ends, ending, leaving);
  wait_until(fake.destroying == 1);
  start_call(&runs, run_six, next);
  wait_until(runs.done || tn__room_waiting() == 1);
  sleep_ms(50);
  bool waited = !runs.done;
  fake.stall_destroy = false;
  assert_int_equal(finish_call(&ends), TN_OK);
  assert_int_equal(finish_call(&runs), TN_OK);
  assert_true(waited);
}

TEST(a_run_waits_for_a_model_that_is_being_suspended) { assert_run_outwaits(suspend_it); }
TEST(a_run_waits_for_a_model_that_is_being_disposed) { assert_run_outwaits(dispose_it); }

TEST(runs_are_let_in_first_come_first_served) {
  tn_model models[] = {load_known("heavy", run_six), load_known("heavy", run_six),
                       load_known("heavy", run_six)};
  tn_model slight = load_fake("stateful");
  side_call calls[4];
  hold_the_room();
  tn_listener listener;
  assert_ok(tn_listener_add(TN_EVENT_RESUMED, note_resume, NULL, &listener, E));
  for (size_t i = 0; i < 4; i++) {
    start_call(&calls[i], i < 3 ? run_six : run_once, i < 3 ? models[i] : slight);
    wait_until(tn__room_waiting() == i + 1); /* the last would fit, and must not overtake */
  }
  assert_int_equal(fake.inside, 1);
  let_go();
  for (int i = 0; i < 4; i++) {
    assert_int_equal(finish_call(&calls[i]), TN_OK);
  }
  tn_listener_remove(listener);
  assert_int_equal(resume_count, 3);
  assert_memory_equal(resumed, models, sizeof models);
}

TEST(a_wait_ends_with_its_timeout_its_token_or_its_model) {
  tn_model models[] = {load_known("heavy", run_once), load_known("heavy", run_once),
                       load_known("heavy", run_once)};
  outcome late = {0}, cancelled = {0};
  side_call disposed;
  tn_token token;
  assert_ok(tn_token_create(&token, E));
  hold_the_room();
  assert_ok(submit_fake(models[0], token, 0, &cancelled));
  start_call(&disposed, run_once, models[1]);
  wait_until(tn__room_waiting() == 2);
  assert_ok(submit_fake(models[2], (tn_token){0}, 30, &late));
  wait_until(late.calls);
  assert_int_equal(late.status, TN_TIMED_OUT);
  tn_stats stats = {.size = sizeof stats};
  assert_ok(tn_model_stats(models[2], &stats, E));
  assert_true(stats.waiting_ns >= 30 * TN_MS);

  tn_model_dispose(models[1], 0);
  assert_int_equal(finish_call(&disposed), TN_DISPOSED);
  tn_token_cancel(token);
  wait_until(cancelled.calls);
  assert_int_equal(cancelled.status, TN_CANCELLED);
  assert_int_equal(tn__room_waiting(), 0);
  let_go();
  assert_ok(run_once(models[0]));
  tn_token_release(token);
}

TEST(a_timeout_is_delivered_while_more_runs_wait_than_there_are_threads) {
  enum { WAITING = 260 };
  static outcome outcomes[WAITING];
  tn_model models[WAITING + 1];
  outcome late = {0};
  for (int i = 0; i <= WAITING; i++) {
    models[i] = load_known("heavy", run_once);
  }
  hold_the_room();
  for (int i = 0; i < WAITING; i++) {
    assert_ok(submit_fake(models[i], (tn_token){0}, 0, &outcomes[i]));
  }
  wait_until(tn__room_waiting() == 256);
  assert_ok(submit_fake(models[WAITING], (tn_token){0}, 30, &late));
  wait_until(late.calls);
  assert_int_equal(late.status, TN_TIMED_OUT);
  let_go();
  for (int i = 0; i < WAITING; i++) {
    wait_until(outcomes[i].calls);
    assert_int_equal(outcomes[i].status, TN_OK);
  }
}

static tn_status resume_it(tn_model model) { return tn_model_resume(model, 0, E); }

static tn_status load_another(tn_model unused) {
  tn_load_options options = fake_options("heavy");
  return tn_model_load(&options, &unused, E);
}

TEST(loads_and_resumes_wait_too) {
  tn_model model = load_known("heavy", run_once);
  side_call load, resume;
  hold_the_room();
  start_call(&load, load_another, model);
  wait_until(tn__room_waiting() == 1);
  start_call(&resume, resume_it, model);
  wait_until(tn__room_waiting() == 2);
  let_go();
  assert_int_equal(finish_call(&load) | finish_call(&resume), TN_OK);
}

TEST(a_run_that_began_before_the_budget_is_waited_for) {
  tn_model running = load_fake("heavy");
  side_call inside, load;
  fake.stall = true;
  start_call(&inside, run_once, running);
  wait_until(fake.inside == 1);
  set_budget(5);
  start_call(&load, load_another, running);
  wait_until(tn__room_waiting() == 1 && fake.instances == 1);
  fake.stall = false;
  assert_int_equal(finish_call(&inside) | finish_call(&load), TN_OK);
  assert_int_equal(memory_of(running).state, TN_STATE_SUSPENDED);
}

/* Were the second's weights kept for it, the first could never fit. */
TEST(a_model_whose_run_waits_is_shed_for_one_ahead_of_it) {
  tn_model first = load_known("heavy", run_six);
  tn_model second = load_known("heavy parallel", run_six);
  tn_model stalled = load_fake("");
  side_call calls[4];
  assert_ok(resume_it(second));
  set_budget(12);
  fake.stall = true;
  start_call(&calls[0], run_once, stalled);
  wait_until(fake.inside == 1);
  set_budget(9); /* so that the first waits to be alone, and sheds nothing yet */
  start_call(&calls[1], run_six, first);
  wait_until(tn__room_waiting() == 1);
  start_call(&calls[2], run_six, second);
  wait_until(tn__room_waiting() == 2);
  start_call(&calls[3], run_six, second);
  wait_until(turn_count(second) == 2);
  set_budget(12);
  wait_until(fake.inside == 2);
  assert_int_equal(memory_of(second).state, TN_STATE_SUSPENDED);
  fake.stall = false;
  for (int i = 0; i < 4; i++) {
    assert_int_equal(finish_call(&calls[i]), TN_OK);
  }
}

TEST(runs_that_outgrow_their_room_together_start_again_alone) {
  tn_model models[] = {load_fake("heavy"), load_fake("heavy")};
  side_call calls[2];
  set_budget(12);
  fake.stall = true;
  start_call(&calls[0], run_six, models[0]);
  start_call(&calls[1], run_six, models[1]);
  wait_until(fake.inside == 2);
  fake.stall = false;
  assert_int_equal(finish_call(&calls[0]) | finish_call(&calls[1]), TN_OK);
  assert_true(memory_of(models[0]).state == TN_STATE_SUSPENDED ||
              memory_of(models[1]).state == TN_STATE_SUSPENDED);
}

TEST(only_what_could_not_fit_alone_is_refused) {
  tn_model model = load_fake("heavy");
  tn_value ballast = make_tensor(TN_UINT8, SHAPE(64 * MEBI), NULL);
  set_budget(12);
  assert_ok(run_sized(model, 8));
  assert_fails(run_sized(model, 9), TN_OVER_BUDGET, "13.0 MiB, of a budget of 12.5 MiB");
  assert_ok(run_sized(model, 8));
  tn_value_release(ballast);
}

/* As when a pinned model's own run is about to step aside. */
TEST(scratch_that_a_trim_would_free_is_no_reason_to_refuse) {
  tn_model model = load_fake("heavy");
  tn_model pinned = load_fake("heavy stateful");
  assert_ok(run_six(pinned));
  assert_at_most(tn__unsheddable_bytes(NULL), 4.1 * MEBI);
  set_budget(12);
  assert_ok(run_sized(model, 4));
  assert_fails(run_sized(model, 5), TN_OVER_BUDGET, "hold 4.0 MiB");
}

TEST(a_stateful_models_runs_keep_their_order_through_a_wait) {
  tn_model model = load_known("heavy stateful", run_once);
  outcome outcomes[5] = {0};
  hold_the_room();
  for (int i = 0; i < 5; i++) {
    assert_ok(submit_fake(model, (tn_token){0}, 0, &outcomes[i]));
  }
  wait_until(tn__room_waiting() == 1);
  let_go();
  for (int i = 0; i < 5; i++) {
    wait_until(outcomes[i].calls);
    assert_true(outcomes[i].status == TN_OK && outcomes[i].y == (float)(2 + i));
  }
}

TEST(the_records_of_many_models_take_room_but_refuse_nothing) {
  tn_model first = load_known("heavy", run_two);
  tn_model second = load_known("heavy", run_two);
  set_budget(12);
  assert_ok(run_two(first));
  assert_ok(run_two(second));
  assert_true(memory_of(first).total.now >= 6 * MEBI);
  for (int i = 0; i < 1000; i++) {
    load_fake("");
  }
  assert_true(memory_of(first).total.now < 6 * MEBI);
  assert_ok(run_sized(first, 8));
}

TEST(lifting_the_budget_ends_every_wait) {
  tn_model model = load_known("heavy", run_six);
  side_call waiting;
  hold_the_room();
  start_call(&waiting, run_six, model);
  wait_until(tn__room_waiting() == 1);
  assert_ok(tn_set_budget(0, 0, E));
  wait_until(fake.inside == 2);
  let_go();
  assert_int_equal(finish_call(&waiting), TN_OK);
}

static tn_model in_callback;
static tn_status from_callback;

static void run_from_callback(void *context, const tn_event *event) {
  if (event->model.id != in_callback.id) {
    from_callback = run_sized(in_callback, *(size_t *)context);
  }
}

TEST(a_callback_takes_room_that_is_there_and_never_waits_for_its_own_thread) {
  tn_model outer = load_known("heavy", run_two);
  in_callback = load_known("heavy", run_two);
  size_t scratch_mib = 2;
  tn_listener listener;
  assert_ok(tn_listener_add(TN_EVENT_RESUMED, run_from_callback, &scratch_mib, &listener, E));
  set_budget(8);
  assert_ok(run_two(outer));
  assert_int_equal(from_callback, TN_BUSY);
  set_budget(12);
  assert_ok(tn_model_suspend(outer, 0, E));
  assert_ok(run_two(outer));
  assert_int_equal(from_callback, TN_OK);
  tn_listener_remove(listener);
}

#ifndef __SANITIZE_THREAD__
static tn_model waited_for;

static void run_both_in_child(void) {
  fake.stall = false;
  require(run_six(waited_for) == TN_OK && run_six(holder) == TN_OK);
  require(memory_of(waited_for).state == TN_STATE_SUSPENDED);
  end_child(0);
}

TEST(a_forked_child_inherits_no_queue_and_no_reservation) {
  side_call waiting;
  waited_for = load_known("heavy", run_six);
  hold_the_room();
  start_call(&waiting, run_six, waited_for);
  wait_until(tn__room_waiting() == 1);
  assert_int_equal(status_of_child(run_both_in_child), 0);
  let_go();
  assert_int_equal(finish_call(&waiting), TN_OK);
}
#endif

static tn_model crowd[12];

static tn_status use_at_random(tn_model seed) {
  for (int i = 0; i < 300; i++) {
    uint64_t choice = next_random(&seed.id);
    tn_model model = crowd[choice % TN_COUNT(crowd)];
    choice = choice / TN_COUNT(crowd) % 10;
    tn_status status = choice == 9   ? tn_model_suspend(model, 0, E)
                       : choice == 8 ? resume_it(model)
                                     : run_sized(model, 1 + choice);
    if (status != TN_OK) {
      print_error("%s\n", last_error.message);
      return status;
    }
  }
  return TN_OK;
}

TEST(many_threads_are_never_refused_and_never_stuck) {
  side_call calls[THREADS];
  set_budget(24);
  for (size_t i = 0; i < TN_COUNT(crowd); i++) {
    crowd[i] = load_fake(i % 3 ? "heavy" : "parallel");
  }
  for (int i = 0; i < THREADS; i++) {
    start_call(&calls[i], use_at_random, (tn_model){(uint64_t)i + 1});
  }
  for (int i = 0; i < THREADS; i++) {
    pthread_join(calls[i].thread, NULL);
    assert_int_equal(calls[i].status, TN_OK);
  }
}

#define room_test(test) cmocka_unit_test_setup_teardown(test, fake_setup, clean_up)

int main(void) {
  const struct CMUnitTest tests[] = {
      room_test(runs_are_let_in_first_come_first_served),
      room_test(a_wait_ends_with_its_timeout_its_token_or_its_model),
      room_test(a_timeout_is_delivered_while_more_runs_wait_than_there_are_threads),
      room_test(loads_and_resumes_wait_too),
      room_test(a_run_waits_for_a_model_that_is_being_suspended),
      room_test(a_run_waits_for_a_model_that_is_being_disposed),
      room_test(a_run_that_began_before_the_budget_is_waited_for),
      room_test(a_model_whose_run_waits_is_shed_for_one_ahead_of_it),
      room_test(runs_that_outgrow_their_room_together_start_again_alone),
      room_test(only_what_could_not_fit_alone_is_refused),
      room_test(scratch_that_a_trim_would_free_is_no_reason_to_refuse),
      room_test(a_stateful_models_runs_keep_their_order_through_a_wait),
      room_test(the_records_of_many_models_take_room_but_refuse_nothing),
      room_test(lifting_the_budget_ends_every_wait),
      room_test(a_callback_takes_room_that_is_there_and_never_waits_for_its_own_thread),
#ifndef __SANITIZE_THREAD__
      room_test(a_forked_child_inherits_no_queue_and_no_reservation),
#endif
      room_test(many_threads_are_never_refused_and_never_stuck),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

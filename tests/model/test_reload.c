/* A reload, at each moment that another call can meet it. */
#include <sched.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "fake/fake.h"
#include "model/tenant.h"

static void write_traits(const char *traits) {
  test_path next = scratch_path("next");
  write_file(next.text, traits, strlen(traits) + 1);
  assert_int_equal(rename(next.text, scratch_path("model").text), 0);
}

static tn_model load_traits(const char *traits) {
  tn_model model;
  write_traits(traits);
  assert_ok(load_path(scratch_path("model").text, "fake", &model));
  return model;
}

static tn_status reload_it(tn_model model) { return tn_model_reload(model, &last_error); }

static bool is_stateful(tn_model model) {
  tn_info *info;
  assert_ok(tn_model_info(model, &info, E));
  bool stateful = info->stateful;
  tn_free(info);
  return stateful;
}

static void keep_event(void *kept, const tn_event *event) { *(tn_event *)kept = *event; }

TEST(the_handle_stays_and_listeners_hear_of_it) {
  tn_model model = load_traits("old");
  tn_event heard = {0};
  tn_listener listener;
  assert_ok(
      tn_listener_add(TN_EVENT_RELOADED | TN_EVENT_SUSPENDED, keep_event, &heard, &listener, E));
  uint64_t version = tn_model_version(model);
  write_traits("stateful");
  assert_ok(reload_it(model));
  assert_true(heard.kind == TN_EVENT_RELOADED && heard.model.id == model.id);
  assert_true(is_stateful(model) && tn_model_version(model) != version);
  assert_int_equal(fake.instances, 1);

  tn_model listed[2];
  assert_int_equal(tn_model_list(listed, 2), 1);
  assert_int_equal(listed[0].id, model.id);
  assert_ok(tn_model_suspend(model, TN_SUSPEND_DROP_STATE, E));
  assert_true(heard.kind == TN_EVENT_SUSPENDED && heard.model.id == model.id);
  tn_listener_remove(listener);
  tn_model_dispose(model, 0);
  assert_fails(reload_it(model), TN_DISPOSED, "disposed");
  assert_int_equal(tn_model_version(model), 0);
  assert_int_equal(tn_model_list(NULL, 0), 0);
}

TEST(the_old_version_serves_while_the_new_one_loads_and_after_it_fails) {
  tn_model model = load_traits("old");
  side_call reload;
  outcome submitted = {0};
  fake.stall_create = fake.fail_create = true;
  start_call(&reload, reload_it, model);
  wait_until(fake.created == 2);
  assert_ok(run_once(model));
  assert_ok(submit_fake(model, (tn_token){0}, 0, &submitted));
  wait_until(submitted.calls == 1);
  assert_int_equal(tn_model_list(NULL, 0), 1);
  fake.stall_create = false;
  assert_int_equal(finish_call(&reload), TN_BAD_MODEL);
  assert_ok(run_once(model));
  assert_int_equal(fake.instances, 1);
  tn_model_dispose(model, 0);
}

TEST(runs_that_came_first_get_the_old_answer) {
  tn_model model = load_traits("stateful");
  outcome queued[3] = {0};
  side_call reload;
  fake.stall = true;
  for (size_t i = 0; i < TN_COUNT(queued); i++) {
    assert_ok(submit_fake(model, (tn_token){0}, 0, &queued[i]));
  }
  write_traits("new");
  start_call(&reload, reload_it, model);
  wait_until(!is_stateful(model));
  assert_false(reload.done);
  fake.stall = false;
  assert_ok(finish_call(&reload));
  assert_int_equal(fake.instances, 1);
  for (int i = 0; i < (int)TN_COUNT(queued); i++) {
    wait_until(queued[i].calls == 1);
    assert_true(queued[i].status == TN_OK && queued[i].y == (float)(2 + i));
  }
  tn_model_dispose(model, 0);
}

TEST(dispose_ends_a_version_that_is_loading) {
  tn_model model = load_traits("old");
  side_call reload;
  fake.stall_create = true;
  start_call(&reload, reload_it, model);
  wait_until(fake.created == 2);
  tn_model_dispose(model, 0);
  assert_int_equal(fake.instances, 0);
  assert_int_equal(finish_call(&reload), TN_DISPOSED);
}

TEST(dispose_waits_for_a_run_on_the_replaced_version) {
  tn_model model = load_traits("stateful");
  side_call run, reload, dispose;
  fake.stall = true;
  start_call(&run, run_once, model);
  wait_until(fake.inside == 1);
  write_traits("new");
  start_call(&reload, reload_it, model);
  wait_until(!is_stateful(model));
  start_call(&dispose, dispose_it, model);
  wait_until(fake.instances == 1);
  sleep_ms(20);
  assert_false(dispose.done);
  fake.stall = false;
  finish_call(&dispose);
  assert_int_equal(fake.instances, 0);
  assert_ok(finish_call(&run));
  assert_ok(finish_call(&reload));
}

TEST(a_hold_and_the_holders_carry_over) {
  tn_model model = load_traits("old");
  assert_ok(tn_model_retain(model, E));
  assert_ok(tn_model_suspend(model, TN_SUSPEND_HOLD, E));
  assert_ok(reload_it(model));
  assert_int_equal(fake.instances, 0);
  assert_fails(run_once(model), TN_SUSPENDED, "held");
  assert_ok(tn_model_resume(TN_ALL_MODELS, 0, E));
  tn_model_release(model);
  assert_ok(run_once(model));
  tn_model_release(model);
  assert_fails(run_once(model), TN_DISPOSED, "disposed");
}

static void reload_when_done(void *result, const tn_result *run) {
  tn_value_release(run->outputs[0].value);
  record_outcome(result, &(tn_result){.status = reload_it(run->model)});
}

TEST(a_completion_may_reload_ahead_of_queued_runs) {
  tn_model model = load_traits("old");
  outcome reloaded = {0};
  outcome queued = {0};
  tn_io input = {.value = make_tensor(TN_FLOAT32, SHAPE(1), NULL)};
  tn_run run = {.size = sizeof run,
                .inputs = &input,
                .input_count = 1,
                .outputs = &(tn_io){0},
                .output_count = 1};
  fake.stall = true;
  assert_ok(tn_model_submit(model, &run, reload_when_done, &reloaded, E));
  assert_ok(submit_fake(model, (tn_token){0}, 0, &queued));
  fake.stall = false;
  wait_until(reloaded.calls == 1 && queued.calls == 1 && fake.instances == 1);
  assert_true(reloaded.status == TN_OK && queued.status == TN_OK);
  tn_value_release(input.value);
  tn_model_dispose(model, 0);
}

static int tries;

static tn_status enter_after_a_reload(tn_tenant *tenant, const void *model, tn_error *error) {
  if (tries++ == 0) {
    assert_ok(reload_it(*(const tn_model *)model));
  }
  tn_turn turn = {0};
  TN_TRY(tn__gate_enter(&tenant->gate, &turn, true, error));
  tn__gate_leave(&tenant->gate, &turn);
  return TN_OK;
}

TEST(a_call_that_just_misses_a_reload_is_made_again_and_writes_no_error) {
  tn_model model = load_traits("old");
  tn_error error = {0};
  assert_ok(tn__tenant_call(model, enter_after_a_reload, &model, &error));
  assert_int_equal(error.status, TN_OK);
  assert_int_equal(tries, 2);
  tn_model_dispose(model, 0);
}

static _Atomic bool finished;

static tn_status call_everything(tn_model model) {
  while (!finished) {
    outcome results[2] = {0};
    TN_TRY(run_once(model));
    TN_TRY(tn_model_trim(model, E));
    TN_TRY(tn_model_memory(model, &(tn_memory){.size = sizeof(tn_memory)}, NULL));
    TN_TRY(submit_fake(model, (tn_token){0}, 0, &results[0]));
    tn_status status =
        tn_model_submit_action(model, TN_ACTION_TRIM, 0, record_outcome, &results[1], E);
    while (!results[0].calls || (status == TN_OK && !results[1].calls)) {
      sched_yield();
    }
    TN_TRY(status);
    TN_TRY(results[0].status);
    TN_TRY(results[1].status);
    TN_TRY(tn_model_list(NULL, 0) == 1 ? TN_OK : TN_NOT_FOUND);
  }
  return last_error.status; /* a call that was made again leaves no trace of its first try */
}

static tn_status run_until_finished(tn_model model) {
  while (!finished) {
    TN_TRY(run_once(model));
  }
  return last_error.status;
}

static tn_status reload_often(tn_model model) {
  for (int i = 0; i < 500; i++) {
    TN_TRY(reload_it(model));
  }
  return TN_OK;
}

TEST(no_call_fails_while_two_threads_reload) {
  tn_model model = load_traits("parallel");
  side_call callers[4];
  side_call reloader;
  finished = false;
  for (size_t i = 0; i < TN_COUNT(callers); i++) {
    start_call(&callers[i], i % 2 ? call_everything : run_until_finished, model);
  }
  start_call(&reloader, reload_often, model);
  tn_status failures = reload_often(model) | finish_call(&reloader);
  finished = true;
  for (size_t i = 0; i < TN_COUNT(callers); i++) {
    failures |= finish_call(&callers[i]);
  }
  assert_int_equal(failures, TN_OK);
  tn_model_dispose(model, 0);
}

TEST(what_has_no_one_path_is_refused) {
  tn_model model = load_fake("");
  outcome result = {0};
  assert_fails(reload_it(model), TN_UNSUPPORTED, "given as bytes");
  assert_refused(reload_it(TN_ALL_MODELS), "one model at a time");
  assert_ok(tn_model_submit_action(model, TN_ACTION_RELOAD, 0, record_outcome, &result, E));
  wait_until(result.calls == 1);
  assert_int_equal(result.status, TN_UNSUPPORTED);
  tn_model_dispose(model, 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      fake_test(the_handle_stays_and_listeners_hear_of_it),
      fake_test(the_old_version_serves_while_the_new_one_loads_and_after_it_fails),
      fake_test(runs_that_came_first_get_the_old_answer),
      fake_test(dispose_ends_a_version_that_is_loading),
      fake_test(dispose_waits_for_a_run_on_the_replaced_version),
      fake_test(a_hold_and_the_holders_carry_over),
      fake_test(a_completion_may_reload_ahead_of_queued_runs),
      fake_test(a_call_that_just_misses_a_reload_is_made_again_and_writes_no_error),
      fake_test(no_call_fails_while_two_threads_reload),
      fake_test(what_has_no_one_path_is_refused),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

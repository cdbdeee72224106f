/* Checking, queueing, cancelling and timing out. */
#include <pthread.h>
#include <signal.h>
#include <string.h>

#include "fake/fake.h"

TEST(wrong_inputs_are_named_and_never_reach_the_engine) {
  tn_model model = load_fake("");
  tn_value good = make_tensor(TN_FLOAT32, SHAPE(2), NULL);
  tn_value integers = make_tensor(TN_INT32, SHAPE(2), NULL);
  tn_value matrix = make_tensor(TN_FLOAT32, SHAPE(2, 2), NULL);
  tn_value dead = make_tensor(TN_FLOAT32, SHAPE(2), NULL);
  tn_value_release(dead);
  struct {
    tn_io inputs[2];
    size_t count;
    const char *words;
  } cases[] = {
      {{{"x", integers, 0}}, 1, "Input \"x\" was given int32 [2], but needs float32 [?]"},
      {{{"x", matrix, 0}}, 1, "Input \"x\" was given float32 [2, 2], but needs float32 [?]"},
      {{{"z", good, 0}}, 1, "no input \"z\". Its inputs are \"x\"."},
      {{{0}}, 0, "Input \"x\" is missing. It needs float32 [?]"},
      {{{"x", good, 0}, {"x:0", good, 0}}, 2, "given twice"},
      {{{NULL, good, 0}, {NULL, good, 0}}, 2, "Too many inputs"},
  };
  tn_io output = {0};
  for (size_t i = 0; i < TN_COUNT(cases); i++) {
    assert_fails(run_model(model, cases[i].inputs, cases[i].count, &output, 1), TN_INVALID_ARGUMENT,
                 cases[i].words);
    assert_int_equal(output.value.id, 0);
  }
  assert_fails(run_model(model, &(tn_io){.value = dead}, 1, &output, 1), TN_DISPOSED, "\"x\"");
  assert_int_equal(fake.runs, 0);
  assert_ok(run_once(model));
  release_all((tn_io[]){{.value = good}, {.value = integers}, {.value = matrix}}, 3);
  tn_model_dispose(model, 0);
}

TEST(outputs_go_by_name_or_into_the_callers_tensor) {
  tn_model model = load_fake("");
  tn_io input = {.value = make_tensor(TN_FLOAT32, SHAPE(2), (float[]){3, 4})};
  tn_value own = make_tensor(TN_FLOAT32, SHAPE(2), NULL);
  tn_io outputs[] = {{"twice", own, 0}, {"y", {0}, 0}};
  assert_ok(run_model(model, &input, 1, outputs, 2));
  assert_int_equal(outputs[0].value.id, own.id);
  assert_memory_equal(look_at(own).data, ((float[]){6, 8}), 8);
  assert_int_equal(memory_of(model).tensors.now, 8);

  tn_io wrong = {.value = make_tensor(TN_FLOAT32, SHAPE(3), NULL)};
  assert_fails(run_model(model, &input, 1, &wrong, 1), TN_INVALID_ARGUMENT,
               "Output \"y\" was given float32 [3], but needs float32 [2]");
  assert_fails(run_model(model, &input, 1, &(tn_io){.value = input.value}, 1), TN_INVALID_ARGUMENT,
               "shares memory with an input");
  assert_fails(run_model(model, &input, 1, (tn_io[]){{0}, {.name = "y"}}, 2), TN_INVALID_ARGUMENT,
               "asked for twice");
  fake.fail_run = true;
  tn_io lost = {0};
  assert_fails(run_model(model, &input, 1, &lost, 1), TN_ENGINE_FAILED, "on cue");
  assert_int_equal(lost.value.id, 0);
  fake.fail_run = false;
  fake.forget_outputs = true;
  assert_fails(run_model(model, &input, 1, &lost, 1), TN_ENGINE_FAILED,
               "no value for output \"y\"");

  tn_model_dispose(model, 0);
  assert_memory_equal(look_at(outputs[1].value).data, ((float[]){4, 5}), 8);
  release_all(outputs, 2);
  release_all((tn_io[]){input, wrong}, 2);
}

static tn_value lent;
static _Atomic int lent_releases;
static tn_status run_lent(tn_model model) {
  return run_model(model, &(tn_io){.value = lent}, 1, NULL, 0);
}

TEST(releasing_an_input_too_often_during_a_run_is_safe) {
  tn_model model = load_fake("");
  tn_tensor_options options = {.size = sizeof options, .dtype = TN_FLOAT32, .rank = 1};
  options.shape = (int64_t[]){1};
  options.buffer = (tn_buffer){(float[]){1}, 4, TN_OWNER_ADOPTED, count_call, &lent_releases, {0}};
  assert_ok(tn_tensor_create(&options, &lent, &last_error));
  side_call inside;
  fake.stall = true;
  start_call(&inside, run_lent, model);
  wait_until(fake.inside == 1);
  for (int i = 0; i < 3; i++) {
    tn_value_release(lent);
  }
  assert_int_equal(lent_releases, 0);
  fake.stall = false;
  assert_int_equal(finish_call(&inside), TN_OK);
  assert_int_equal(lent_releases, 1);
  tn_model_dispose(model, 0);
}

TEST(submitted_runs_keep_their_order) {
  tn_model model = load_fake("stateful");
  outcome results[100] = {0};
  for (size_t i = 0; i < TN_COUNT(results); i++) {
    assert_ok(submit_fake(model, (tn_token){0}, 0, &results[i]));
  }
  wait_until(results[99].calls == 1);
  for (int i = 0; i < 100; i++) {
    assert_true(results[i].y == (float)(2 + i));
    assert_int_equal(results[i].position, results[0].position + i);
  }
  tn_model_dispose(model, 0);
}

static tn_status reset_it(tn_model model) { return tn_model_reset(model, NULL); }

TEST(a_blocking_call_does_not_overtake_submitted_runs) {
  tn_model model = load_fake("stateful");
  outcome results[3] = {0};
  side_call reset;
  fake.stall = true;
  for (int i = 0; i < 3; i++) {
    assert_ok(submit_fake(model, (tn_token){0}, 0, &results[i]));
  }
  start_call(&reset, reset_it, model);
  wait_until(turn_count(model) == 2);
  fake.stall = false;
  assert_int_equal(finish_call(&reset), TN_OK);
  wait_until(results[2].calls == 1);
  float y = 0;
  assert_ok(run_fake(model, 1, &y));
  assert_true(results[2].y == 4 && y == 2);
  tn_model_dispose(model, 0);
}

TEST(a_stalled_model_holds_up_no_other) {
  tn_model stalled = load_fake("");
  outcome results[300] = {0};
  outcome loaded = {0};
  fake.stall = true;
  for (size_t i = 0; i < TN_COUNT(results); i++) {
    assert_ok(submit_fake(stalled, (tn_token){0}, 0, &results[i]));
  }
  tn_load_options options = fake_options("");
  assert_ok(tn_model_submit_load(&options, record_outcome, &loaded, &last_error));
  wait_until(loaded.calls == 1);
  tn_model_dispose(loaded.model, 0);
  tn_model_dispose(stalled, TN_DISPOSE_CANCEL);
  wait_until(results[0].calls == 1);
}

static tn_token token;

static tn_status run_with(tn_model model, tn_token cancel, uint64_t timeout_ms) {
  tn_io input = {.value = make_tensor(TN_FLOAT32, SHAPE(1), NULL)};
  tn_run run = {.size = sizeof run, .inputs = &input, .input_count = 1};
  run.token = cancel;
  run.timeout_ms = timeout_ms;
  tn_status status = tn_model_run(model, &run, &last_error);
  release_all(&input, 1);
  return status;
}

static tn_status run_with_token(tn_model model) { return run_with(model, token, 0); }

TEST(a_queued_run_can_be_cancelled_or_time_out_on_any_engine) {
  tn_model model = load_fake("deaf");
  outcome first = {0}, cancelled = {0}, late = {0};
  side_call waiting;
  assert_ok(tn_token_create(&token, &last_error));
  fake.stall = true;
  assert_ok(submit_fake(model, token, 0, &first));
  wait_until(fake.inside == 1);
  assert_ok(submit_fake(model, token, 0, &cancelled));
  assert_ok(submit_fake(model, (tn_token){0}, 10, &late));
  start_call(&waiting, run_with_token, model);
  assert_fails(run_with(model, (tn_token){0}, 10), TN_TIMED_OUT, "timeout");
  wait_until(late.calls == 1 && turn_count(model) == 2);
  assert_int_equal(late.status, TN_TIMED_OUT);

  tn_token_cancel(token);
  tn_token_release(token);
  assert_int_equal(finish_call(&waiting), TN_CANCELLED);
  wait_until(cancelled.calls == 1);
  assert_int_equal(cancelled.status, TN_CANCELLED);
  assert_int_equal(fake.runs, 1);

  fake.stall = false;
  wait_until(first.calls == 1);
  assert_int_equal(first.status, TN_OK); /* it could not stop, so its answer stands */
  tn_model_dispose(model, 0);
}

static void cancel_on_signal(int number) { tn_token_cancel(number ? token : (tn_token){0}); }

TEST(a_running_run_stops_at_its_deadline_or_from_a_signal_handler) {
  tn_model model = load_fake("");
  side_call inside;
  fake.stall = true;
  assert_fails(run_with(model, (tn_token){0}, 10), TN_TIMED_OUT, "timeout");
  assert_ok(tn_token_create(&token, &last_error));
  sigaction(SIGUSR1, &(struct sigaction){.sa_handler = cancel_on_signal}, NULL);
  start_call(&inside, run_with_token, model);
  wait_until(fake.inside == 1);
  pthread_kill(inside.thread, SIGUSR1);
  assert_int_equal(finish_call(&inside), TN_CANCELLED);
  fake.stall = false;
  assert_fails(run_with_token(model), TN_CANCELLED, "cancelled");
  tn_token_release(token);
  assert_fails(run_with_token(model), TN_DISPOSED, "token");
  assert_ok(run_with(model, (tn_token){0}, UINT64_MAX));
  tn_model_dispose(model, 0);
}

TEST(older_and_newer_structs_are_understood) {
  struct {
    tn_load_options options;
    int later_field;
  } newer = {fake_options(""), 0};
  tn_model model;
  newer.options.size = sizeof newer.options + sizeof(int);
  assert_ok(tn_model_load(&newer.options, &model, &last_error));
  tn_memory older = {.size = offsetof(tn_memory, limit), .limit = 77};
  assert_ok(tn_model_memory(model, &older, &last_error));
  assert_int_equal(older.limit, 77);
  tn_model_dispose(model, 0);
  newer.later_field = 1;
  assert_fails(tn_model_load(&newer.options, &model, &last_error), TN_UNSUPPORTED, "Upgrade");
  newer.options.size = 0;
  assert_fails(tn_model_load(&newer.options, &model, &last_error), TN_INVALID_ARGUMENT, "sizeof");
  assert_ok(tn_version_check(TN_VERSION_NUMBER, &last_error));
  assert_fails(tn_version_check(990102, &last_error), TN_UNSUPPORTED, "99.1.2");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      fake_test(wrong_inputs_are_named_and_never_reach_the_engine),
      fake_test(outputs_go_by_name_or_into_the_callers_tensor),
      fake_test(releasing_an_input_too_often_during_a_run_is_safe),
      fake_test(submitted_runs_keep_their_order),
      fake_test(a_blocking_call_does_not_overtake_submitted_runs),
      fake_test(a_stalled_model_holds_up_no_other),
      fake_test(a_queued_run_can_be_cancelled_or_time_out_on_any_engine),
      fake_test(a_running_run_stops_at_its_deadline_or_from_a_signal_handler),
      fake_test(older_and_newer_structs_are_understood),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

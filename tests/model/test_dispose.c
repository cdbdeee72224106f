/* Dispose, with runs stalled at chosen moments. */
#include <string.h>

#include "fake/fake.h"
#include "sched/pool.h"

TEST(every_call_on_a_dead_handle_is_an_error) {
  tn_model model = load_fake("");
  tn_model_dispose(model, 0);
  assert_int_equal(fake.instances, 0);
  tn_model next = load_fake(""); /* in the same slot */
  tn_info *info;
  char *path;
  void *recipe;
  size_t bytes;
  outcome result = {0};
  tn_memory memory = {.size = sizeof memory};
  const tn_model dead[] = {model, {0}, {12345}, {next.id + 1}, {next.id ^ 1ULL << 40}};
  for (size_t i = 0; i < TN_COUNT(dead); i++) {
    static const char *const words = "Model was disposed!";
    assert_fails(run_once(dead[i]), TN_DISPOSED, words);
    assert_fails(submit_fake(dead[i], (tn_token){0}, 0, &result), TN_DISPOSED, words);
    assert_fails(tn_model_info(dead[i], &info, &last_error), TN_DISPOSED, words);
    assert_fails(tn_model_memory(dead[i], &memory, &last_error), TN_DISPOSED, words);
    assert_fails(tn_model_recipe(dead[i], &recipe, &bytes, &last_error), TN_DISPOSED, words);
    assert_fails(tn_model_trim(dead[i], &last_error), TN_DISPOSED, words);
    assert_fails(tn_model_suspend(dead[i], 0, &last_error), TN_DISPOSED, words);
    assert_fails(tn_model_resume(dead[i], 0, &last_error), TN_DISPOSED, words);
    assert_fails(tn_model_reset(dead[i], &last_error), TN_DISPOSED, words);
    assert_fails(tn_model_retain(dead[i], &last_error), TN_DISPOSED, words);
    assert_fails(tn_model_end_profiling(dead[i], &path, &last_error), TN_DISPOSED, words);
    tn_model_dispose(dead[i], 0);
    tn_model_abandon(dead[i], 0);
    tn_model_release(dead[i]);
  }
  assert_int_equal(result.calls, 0);
  assert_ok(run_once(next));
  tn_model_dispose(next, 0);
}

TEST(dispose_waits_for_the_run_inside_and_fails_those_waiting) {
  tn_model model = load_fake("");
  side_call inside, waiting, disposers[2];
  fake.stall = true;
  start_call(&inside, run_once, model);
  wait_until(fake.inside == 1);
  start_call(&waiting, run_once, model);
  wait_until(turn_count(model) == 2);
  start_call(&disposers[0], dispose_it, model);
  assert_int_equal(finish_call(&waiting), TN_DISPOSED);
  assert_fails(run_once(model), TN_DISPOSED, "");

  start_call(&disposers[1], dispose_it, model);
  fake.stall_destroy = true;
  assert_int_equal(fake.destroying, 0);
  fake.stall = false;
  assert_int_equal(finish_call(&inside), TN_OK);
  wait_until(fake.destroying == 1);
  sleep_ms(20);
  assert_false(disposers[0].done || disposers[1].done);
  fake.stall_destroy = false;
  finish_call(&disposers[1]);
  assert_int_equal(fake.instances, 0);
  finish_call(&disposers[0]);
  assert_int_equal(fake.runs, 1);
}

TEST(dispose_can_cancel_first) {
  tn_model model = load_fake("parallel");
  side_call runs[3];
  fake.stall = true;
  for (int i = 0; i < 3; i++) {
    start_call(&runs[i], run_once, model);
  }
  wait_until(fake.inside == 3);
  tn_model_dispose(model, TN_DISPOSE_CANCEL);
  assert_int_equal(fake.instances, 0);
  for (int i = 0; i < 3; i++) {
    assert_int_equal(finish_call(&runs[i]), TN_DISPOSED);
  }
}

TEST(the_last_run_out_frees_an_abandoned_model) {
  static const char *const traits[] = {"", "heavy"};
  for (size_t i = 0; i < TN_COUNT(traits); i++) {
    tn_model model = load_fake(traits[i]);
    side_call inside;
    fake.stall = true;
    start_call(&inside, run_once, model);
    wait_until(fake.inside == 1);
    tn_model_abandon(model, 0);
    assert_int_equal(fake.instances, 1);
    assert_fails(run_once(model), TN_DISPOSED, "");
    fake.stall = false;
    assert_int_equal(finish_call(&inside), TN_OK);
    wait_until(fake.instances == 0);
  }
}

TEST(abandon_does_not_wait_for_a_large_model_to_be_freed) {
  tn_model model = load_fake("heavy");
  fake.stall_destroy = true;
  tn_model_abandon(model, 0);
  wait_until(fake.destroying == 1);
  fake.stall_destroy = false;
  tn_model_dispose(model, 0);
  assert_int_equal(fake.instances, 0);
}

TEST(the_last_hold_abandons) {
  tn_model model = load_fake("");
  assert_ok(tn_model_retain(model, &last_error));
  tn_model_release(model);
  assert_ok(run_once(model));
  tn_model_release(model);
  assert_fails(run_once(model), TN_DISPOSED, "");
}

TEST(dispose_fails_submitted_runs_itself) {
  tn_model model = load_fake("");
  outcome results[50] = {0};
  outcome disposal = {0};
  fake.stall = true;
  for (size_t i = 0; i < TN_COUNT(results); i++) {
    assert_ok(submit_fake(model, (tn_token){0}, 0, &results[i]));
  }
  wait_until(fake.inside == 1);
  assert_ok(tn_model_submit_action(model, TN_ACTION_DISPOSE, 0, record_outcome, &disposal, NULL));
  for (size_t i = 1; i < TN_COUNT(results); i++) {
    assert_int_equal(results[i].calls, 1);
    assert_int_equal(results[i].status, TN_DISPOSED);
  }
  assert_int_equal(disposal.calls, 0);
  fake.stall = false;
  wait_until(disposal.calls == 1 && results[0].calls == 1);
  assert_int_equal(fake.instances, 0);
  assert_int_equal(results[0].status, TN_OK);
}

static _Atomic int completion_stage;

static void slow_completion(void *context, const tn_result *result) {
  (void)context, (void)result;
  completion_stage = 1;
  while (completion_stage == 1) {
    sleep_ms(1);
  }
}

TEST(dispose_does_not_wait_for_a_completion) {
  tn_model model = load_fake("");
  assert_ok(tn_model_submit_action(model, TN_ACTION_TRIM, 0, slow_completion, NULL, &last_error));
  wait_until(completion_stage == 1);
  tn_model_dispose(model, 0);
  assert_int_equal(fake.instances, 0);
  completion_stage = 2;
}

static tn_model victim;
static void dispose_victim(void *context) { tn_model_dispose(victim, (uint32_t)(context != NULL)); }
static void dispose_when_done(void *context, const tn_result *result) {
  tn_model_dispose(result->model, 0);
  record_outcome(context, result);
}
static void dispose_on_event(void *context, const tn_event *event) {
  (void)event;
  *(tn_status *)context = run_once(victim);
  tn_model_dispose(victim, 0);
}

TEST(disposing_from_any_callback_does_not_deadlock) {
  outcome result = {0};
  victim = load_fake("");
  assert_ok(tn_model_submit_action(victim, TN_ACTION_TRIM, 0, dispose_when_done, &result, NULL));
  wait_until(result.calls == 1);
  assert_int_equal(fake.instances, 0);

  static _Alignas(16) const char bytes[] = "";
  tn_load_options options = fake_options(bytes);
  options.bytes.owner = TN_OWNER_ADOPTED;
  options.bytes.release = dispose_victim;
  assert_ok(tn_model_load(&options, &victim, &last_error));
  tn_model_dispose(victim, 0);

  tn_listener listener;
  tn_status nested = TN_OK;
  victim = load_fake("");
  assert_ok(tn_listener_add(TN_EVENT_TRIMMED, dispose_on_event, &nested, &listener, &last_error));
  assert_ok(tn_model_trim(victim, &last_error));
  tn_listener_remove(listener);
  assert_int_equal(nested, TN_BUSY);
  assert_int_equal(fake.instances, 0);
}

TEST(thousands_of_failed_completions_may_each_dispose_again) {
  static outcome results[20000];
  tn_model model = load_fake("");
  outcome first = {0};
  fake.stall = true;
  assert_ok(submit_fake(model, (tn_token){0}, 0, &first));
  for (size_t i = 0; i < TN_COUNT(results); i++) {
    assert_ok(
        tn_model_submit_action(model, TN_ACTION_TRIM, 0, dispose_when_done, &results[i], NULL));
  }
  tn_model_dispose(model, TN_DISPOSE_CANCEL);
  assert_true(tn__pool_wait_until_idle(tn__after_ms(10000)));
  assert_int_equal(results[TN_COUNT(results) - 1].status, TN_DISPOSED);
}

static void release_after_instance(void *counter) {
  fake.broken_rules += fake.instances != 0;
  count_call(counter);
}

TEST(adopted_bytes_go_once_and_last_on_every_path) {
  static _Alignas(16) const char bytes[] = " ";
  _Atomic int releases = 0;
  tn_model model;
  tn_load_options options = fake_options(bytes);
  options.bytes.owner = TN_OWNER_ADOPTED;
  options.bytes.release = release_after_instance;
  options.bytes.context = &releases;
  assert_ok(tn_model_load(&options, &model, &last_error));
  assert_ok(tn_model_suspend(model, 0, &last_error));
  assert_ok(run_once(model));
  assert_int_equal(releases, 0);
  tn_model_dispose(model, 0);
  assert_int_equal(releases, 1);

  fake.fail_create = true;
  assert_fails(tn_model_load(&options, &model, &last_error), TN_BAD_MODEL, "on cue");
  assert_int_equal(releases, 2);
  assert_int_equal(model.id, 0);
  assert_fails(tn_model_submit_load(&options, NULL, NULL, &last_error), TN_INVALID_ARGUMENT,
               "done");
  assert_int_equal(releases, 3);
  options.engine = "caffe";
  assert_fails(tn_model_load(&options, &model, &last_error), TN_INVALID_ARGUMENT, "onnx, tflite");
  assert_int_equal(releases, 4);
}

TEST(a_thread_bound_model_stays_on_one_thread) {
  tn_load_options options = fake_options("parallel");
  options.delegates = &(tn_delegate){.name = "gpu"};
  options.delegate_count = 1;
  tn_model model;
  side_call calls[4];
  assert_ok(tn_model_load(&options, &model, &last_error));
  for (int i = 0; i < 4; i++) {
    start_call(&calls[i], run_once, model);
  }
  assert_ok(tn_model_trim(model, &last_error));
  assert_ok(tn_model_suspend(model, 0, &last_error));
  for (int i = 0; i < 4; i++) {
    assert_int_equal(finish_call(&calls[i]), TN_OK);
  }
  assert_ok(run_once(model));
  start_call(&calls[0], dispose_it, model);
  finish_call(&calls[0]);
}

static tn_status trim_it(tn_model model) { return tn_model_trim(model, NULL); }

static tn_status end_profiling(tn_model model) {
  char *path = NULL;
  return tn_model_end_profiling(model, &path, NULL);
}

TEST(dispose_fails_the_calls_that_wait_behind_a_submitted_run) {
  tn_model model = load_fake("");
  outcome inside = {0};
  side_call waiting[3];
  fake.stall = true;
  assert_ok(submit_fake(model, (tn_token){0}, 0, &inside));
  wait_until(fake.inside == 1);
  start_call(&waiting[0], run_once, model);
  start_call(&waiting[1], trim_it, model);
  start_call(&waiting[2], end_profiling, model);
  wait_until(turn_count(model) == 4);
  tn_model_abandon(model, 0);
  for (size_t i = 0; i < TN_COUNT(waiting); i++) {
    assert_int_equal(finish_call(&waiting[i]), TN_DISPOSED);
  }
  fake.stall = false;
  wait_until(inside.calls == 1);
  assert_int_equal(inside.status, TN_OK);
  assert_int_equal(fake.runs + fake.trims, 1);
}

TEST(a_run_that_fails_while_its_model_closes_reports_disposed) {
  tn_model model = load_fake("");
  side_call inside;
  fake.stall = fake.fail_run = true;
  start_call(&inside, run_once, model);
  wait_until(fake.inside == 1);
  tn_model_abandon(model, 0);
  fake.stall = false;
  assert_int_equal(finish_call(&inside), TN_DISPOSED);
}

TEST(dispose_can_cancel_a_resume) {
  tn_model model = load_fake("");
  side_call resuming;
  assert_ok(tn_model_suspend(model, 0, E));
  fake.stall_create = true;
  start_call(&resuming, run_once, model);
  wait_until(fake.created == 2);
  tn_model_dispose(model, TN_DISPOSE_CANCEL);
  assert_int_equal(fake.instances, 0);
  assert_int_equal(finish_call(&resuming), TN_DISPOSED);
}

TEST(a_model_that_is_still_loading_has_no_handle) {
  tn_model earlier = load_fake("");
  tn_model next = {earlier.id + (1ULL << 26)}; /* its slot's next generation */
  tn_load_options options = fake_options("");
  outcome loaded = {0};
  tn_model_dispose(earlier, 0);
  fake.stall_create = true;
  assert_ok(tn_model_submit_load(&options, record_outcome, &loaded, E));
  wait_until(fake.created == 2);
  assert_fails(run_once(next), TN_DISPOSED, "");
  tn_model_dispose(next, TN_DISPOSE_CANCEL);
  assert_int_equal(tn_model_list(NULL, 0), 0);
  fake.stall_create = false;
  wait_until(loaded.calls == 1);
  assert_int_equal(loaded.model.id, next.id);
  assert_ok(run_once(next));
  tn_model_dispose(next, 0);
}

TEST(a_submitted_dispose_of_a_dead_model_succeeds) {
  outcome result = {0};
  assert_ok(
      tn_model_submit_action((tn_model){0}, TN_ACTION_DISPOSE, 0, record_outcome, &result, E));
  wait_until(result.calls == 1);
  assert_int_equal(result.status, TN_OK);
}

TEST(dispose_takes_the_idle_timer_with_it) {
  tn_load_options options = fake_options("");
  options.idle_ms = 3600000;
  tn_model model;
  assert_ok(tn_model_load(&options, &model, E));
  tn_model_dispose(model, 0);
  wait_until(threads_have_ended());
}

int main(void) {
  const struct CMUnitTest tests[] = {
      fake_test(every_call_on_a_dead_handle_is_an_error),
      fake_test(dispose_waits_for_the_run_inside_and_fails_those_waiting),
      fake_test(dispose_can_cancel_first),
      fake_test(the_last_run_out_frees_an_abandoned_model),
      fake_test(abandon_does_not_wait_for_a_large_model_to_be_freed),
      fake_test(the_last_hold_abandons),
      fake_test(dispose_fails_submitted_runs_itself),
      fake_test(dispose_does_not_wait_for_a_completion),
      fake_test(disposing_from_any_callback_does_not_deadlock),
      fake_test(thousands_of_failed_completions_may_each_dispose_again),
      fake_test(adopted_bytes_go_once_and_last_on_every_path),
      fake_test(a_thread_bound_model_stays_on_one_thread),
      fake_test(dispose_fails_the_calls_that_wait_behind_a_submitted_run),
      fake_test(a_run_that_fails_while_its_model_closes_reports_disposed),
      fake_test(dispose_can_cancel_a_resume),
      fake_test(a_model_that_is_still_loading_has_no_handle),
      fake_test(a_submitted_dispose_of_a_dead_model_succeeds),
      fake_test(dispose_takes_the_idle_timer_with_it),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

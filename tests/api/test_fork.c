/* What a forked child inherits, whatever the parent's other threads were doing. */
#include "fake/child.h"
#include "fake/fake.h"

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

static void use_a_stateful_model_that_never_ran(void) {
  fake.stall_create = fake.stall_destroy = false;
  require(tn_model_list(NULL, 0) == 1);
  require(run_once(stateful) == TN_OK);
  require(run_once(plain) == TN_DISPOSED);
  tn_model_dispose(plain, 0);
  require(tn_shutdown(10000) == TN_OK);
}

TEST(a_child_does_not_wait_for_the_parents_loads_and_disposes) {
  tn_load_options options = fake_options("");
  outcome loaded = {0};
  side_call disposer;
  plain = load_fake("");
  stateful = load_fake("stateful");
  fake.stall_create = fake.stall_destroy = true;
  start_call(&disposer, dispose_it, plain);
  assert_ok(tn_model_submit_load(&options, record_outcome, &loaded, E));
  wait_until(fake.destroying == 1 && fake.created == 3);
  assert_int_equal(status_of_child(use_a_stateful_model_that_never_ran), 0);
  fake.stall_create = fake.stall_destroy = false;
  finish_call(&disposer);
  wait_until(loaded.calls == 1);
  tn_model_dispose(loaded.model, 0);
  tn_model_dispose(stateful, 0);
}

static tn_queue queue;
static tn_listener listener;
static tn_token token;
static _Atomic int calls;

static void wait_on_event(void *place, const tn_event *event) {
  (void)event;
  wait_at(place);
}

static tn_status post_one(tn_model unused) {
  (void)unused;
  return tn_queue_post(queue, count_call, &calls);
}

static tn_status trim_it(tn_model model) { return tn_model_trim(model, NULL); }

static void end_the_callbacks(void) {
  tn_listener_remove(listener);
  tn_queue_detach(queue);
  require(calls == 1);
}

TEST(a_child_does_not_wait_for_the_parents_callbacks) {
  turnstile callbacks = {0};
  side_call poster, trimmer;
  plain = load_fake("");
  assert_ok(tn_queue_create(wait_at, &callbacks, &queue, E));
  assert_ok(tn_listener_add(TN_EVENT_TRIMMED, wait_on_event, &callbacks, &listener, E));
  start_call(&poster, post_one, plain);
  start_call(&trimmer, trim_it, plain);
  wait_until(callbacks.arrivals == 2);
  assert_int_equal(status_of_child(end_the_callbacks), 0);
  callbacks.open = true;
  assert_int_equal(finish_call(&poster) | finish_call(&trimmer), TN_OK);
  tn_listener_remove(listener);
  tn_queue_detach(queue);
  tn_model_dispose(plain, 0);
}

static void cancel_a_run_of_its_own(void) {
  outcome result = {0};
  require(submit_fake(plain, token, 0, &result) == TN_OK);
  wait_until(fake.inside == 2);
  tn_token_cancel(token);
  wait_until(result.calls == 1);
  require(result.status == TN_CANCELLED);
}

TEST(a_childs_token_cancels_only_the_childs_runs) {
  outcome result = {0};
  plain = load_fake("");
  assert_ok(tn_token_create(&token, E));
  fake.stall = true;
  assert_ok(submit_fake(plain, token, 0, &result));
  wait_until(fake.inside == 1);
  assert_int_equal(status_of_child(cancel_a_run_of_its_own), 0);
  fake.stall = false;
  wait_until(result.calls == 1);
  assert_int_equal(result.status, TN_OK);
  tn_token_release(token);
  tn_model_dispose(plain, 0);
}

static tn_value shared;

static void overwrite_the_tensor(void) {
  tn_value_info info = look_at(shared);
  require(info.flags == 0 && *(char *)info.data == 'p');
  *(char *)info.data = 'c';
  tn_value_release(shared);
}

TEST(a_shared_tensor_becomes_the_childs_own_copy) {
  tn_tensor_options options = {.size = sizeof options, .dtype = TN_UINT8};
  options.buffer = (tn_buffer){.data = "p", .bytes = 1};
  options.flags = TN_TENSOR_SHARED;
  assert_ok(tn_tensor_create(&options, &shared, E));
  assert_int_equal(status_of_child(overwrite_the_tensor), 0);
  assert_int_equal(look_at(shared).flags, TN_TENSOR_SHARED);
  assert_int_equal(*(char *)look_at(shared).data, 'p');
  tn_value_release(shared);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      fake_test(a_child_reloads_and_never_touches_the_parents_instances),
      fake_test(a_child_does_not_wait_for_the_parents_loads_and_disposes),
      fake_test(a_child_does_not_wait_for_the_parents_callbacks),
      fake_test(a_childs_token_cancels_only_the_childs_runs),
      fake_test(a_shared_tensor_becomes_the_childs_own_copy),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

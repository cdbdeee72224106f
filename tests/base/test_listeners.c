/* Hearing of events, and ceasing to. */
#include <stdlib.h>

#include "base/events.h"
#include "fake/fake.h"

static void count_event(void *counter, const tn_event *event) {
  (void)event;
  count_call(counter);
}

TEST(a_listener_hears_only_its_kinds_and_only_until_it_is_removed) {
  _Atomic int heard = 0;
  tn_listener listener;
  tn_model model = load_fake("");
  assert_ok(tn_listener_add(TN_EVENT_SUSPENDED, count_event, &heard, &listener, E));
  assert_ok(tn_model_trim(model, E));
  assert_int_equal(heard, 0);
  assert_ok(tn_model_suspend(model, 0, E));
  assert_ok(tn_model_resume(model, 0, E));
  assert_int_equal(heard, 1);
  tn_listener_remove(listener);
  tn_listener_remove(listener);
  assert_ok(tn_model_suspend(model, 0, E));
  assert_int_equal(heard, 1);
  tn_model_dispose(model, 0);
}

static tn_listener in_use;

static void remove_itself(void *counter, const tn_event *event) {
  tn_listener_remove(in_use);
  tn_listener_remove(in_use);
  tn__log(TN_LOG_INFO, "Nobody hears this.");
  count_event(counter, event);
}

TEST(a_listener_may_remove_itself) {
  _Atomic int heard = 0;
  assert_ok(tn_listener_add(TN_EVENT_LOG, remove_itself, &heard, &in_use, E));
  tn__log(TN_LOG_INFO, "One.");
  tn__log(TN_LOG_INFO, "Two.");
  assert_int_equal(heard, 1);
}

static void wait_on_event(void *place, const tn_event *event) {
  (void)event;
  wait_at(place);
}

static tn_status trim_it(tn_model model) { return tn_model_trim(model, NULL); }

static tn_status remove_it(tn_model unused) {
  (void)unused;
  tn_listener_remove(in_use);
  return TN_OK;
}

TEST(every_remover_waits_for_a_call_in_progress) {
  turnstile call = {0};
  side_call trim, removers[2];
  tn_model model = load_fake("");
  assert_ok(tn_listener_add(TN_EVENT_TRIMMED, wait_on_event, &call, &in_use, E));
  start_call(&trim, trim_it, model);
  wait_until(call.arrivals == 1);
  start_call(&removers[0], remove_it, model);
  start_call(&removers[1], remove_it, model);
  sleep_ms(20);
  assert_false(removers[0].done || removers[1].done);
  call.open = true;
  assert_int_equal(finish_call(&trim) | finish_call(&removers[0]) | finish_call(&removers[1]),
                   TN_OK);
  tn_model_dispose(model, 0);
}

static void expect_next_number(void *counter, const tn_event *event) {
  assert_int_equal(strtol(event->message, NULL, 10), (*(int *)counter)++);
}

TEST(queued_events_come_in_order_and_only_so_many_wait) {
  int heard = 0;
  tn_queue queue;
  assert_ok(tn_queue_create(NULL, NULL, &queue, E));
  assert_ok(tn_listener_add_queued(TN_EVENT_LOG, queue, expect_next_number, &heard, &in_use, E));
  for (int i = 0; i < TN_MAX_WAITING_EVENTS + 50; i++) {
    tn__log(TN_LOG_INFO, "%d", i);
  }
  assert_int_equal(heard, 0);
  assert_int_equal(tn_queue_drain(queue), TN_MAX_WAITING_EVENTS);

  tn__log(TN_LOG_INFO, "%d", heard);
  tn_listener_remove(in_use);
  tn__log(TN_LOG_INFO, "Nobody hears this.");
  tn_queue_detach(queue);
  assert_int_equal(heard, TN_MAX_WAITING_EVENTS + 1);
}

TEST(a_queued_listener_may_outlast_its_queue) {
  _Atomic int heard = 0;
  tn_queue queue;
  assert_ok(tn_queue_create(NULL, NULL, &queue, E));
  assert_ok(tn_listener_add_queued(TN_EVENT_LOG, queue, count_event, &heard, &in_use, E));
  tn_queue_detach(queue);
  tn__log(TN_LOG_INFO, "Nobody hears this.");
  tn_listener_remove(in_use);
  assert_int_equal(heard, 0);
  assert_fails(tn_listener_add_queued(TN_EVENT_LOG, queue, count_event, &heard, &in_use, E),
               TN_DISPOSED, "queue");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      fake_test(a_listener_hears_only_its_kinds_and_only_until_it_is_removed),
      fake_test(a_listener_may_remove_itself),
      fake_test(every_remover_waits_for_a_call_in_progress),
      fake_test(queued_events_come_in_order_and_only_so_many_wait),
      fake_test(a_queued_listener_may_outlast_its_queue),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

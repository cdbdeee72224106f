/* Callbacks handed to a thread of the user's. */
#include "fake/fake.h"

TEST(a_queue_defers_releases_until_it_is_drained_or_detached) {
  _Atomic int wakes = 0;
  _Atomic int releases = 0;
  tn_queue queue;
  tn_value tensors[4];
  assert_ok(tn_queue_create(count_call, &wakes, &queue, &last_error));
  tn_tensor_options options = {.size = sizeof options, .dtype = TN_UINT8};
  options.buffer = (tn_buffer){"a", 1, TN_OWNER_ADOPTED, count_call, &releases, queue};
  for (int i = 0; i < 4; i++) {
    assert_ok(tn_tensor_create(&options, &tensors[i], &last_error));
  }
  tn_value_release(tensors[0]);
  tn_value_release(tensors[1]);
  assert_int_equal(wakes, 1);
  assert_int_equal(releases, 0);
  assert_int_equal(tn_queue_drain(queue), 2);
  tn_value_release(tensors[2]);
  tn_queue_detach(queue);
  assert_int_equal(releases, 3);
  tn_value_release(tensors[3]);
  assert_int_equal(tn_queue_post(queue, count_call, &releases), TN_DISPOSED);
  tn_queue_detach(queue);
  assert_int_equal(wakes, 2);
  assert_int_equal(releases, 3);
}

static tn_queue queue_in_use;

enum { POSTERS = 4, POSTS = 20000 };
static int posts[POSTERS][POSTS];
static int arrived[POSTERS];

static void arrive(void *context) {
  ptrdiff_t number = (int *)context - &posts[0][0];
  assert_int_equal(number % POSTS, arrived[number / POSTS]++);
}

static tn_status post_many(tn_model poster) {
  tn_status status = TN_OK;
  for (int i = 0; i < POSTS && status == TN_OK; i++) {
    status = tn_queue_post(queue_in_use, arrive, &posts[poster.id][i]);
  }
  return status;
}

TEST(each_threads_calls_arrive_once_and_in_order) {
  side_call posters[POSTERS];
  size_t made = 0;
  assert_ok(tn_queue_create(NULL, NULL, &queue_in_use, E));
  for (uint64_t i = 0; i < POSTERS; i++) {
    start_call(&posters[i], post_many, (tn_model){i});
  }
  wait_until((made += tn_queue_drain(queue_in_use)) == POSTERS * POSTS);
  for (int i = 0; i < POSTERS; i++) {
    assert_int_equal(finish_call(&posters[i]), TN_OK);
    assert_int_equal(arrived[i], POSTS);
  }
  tn_queue_detach(queue_in_use);
}

static _Atomic int calls;

static tn_status post_one(tn_model unused) {
  (void)unused;
  return tn_queue_post(queue_in_use, count_call, &calls);
}

static tn_status detach(tn_model unused) {
  (void)unused;
  tn_queue_detach(queue_in_use);
  return TN_OK;
}

TEST(detach_waits_for_a_wake_in_progress_and_makes_every_accepted_call) {
  turnstile wake = {0};
  side_call poster, detachers[2];
  int accepted = 1;
  assert_ok(tn_queue_create(wait_at, &wake, &queue_in_use, E));
  start_call(&poster, post_one, (tn_model){0});
  wait_until(wake.arrivals == 1);
  start_call(&detachers[0], detach, (tn_model){0});
  start_call(&detachers[1], detach, (tn_model){0});
  for (; post_one((tn_model){0}) == TN_OK; sleep_ms(1)) {
    accepted++;
  }
  sleep_ms(20);
  assert_false(detachers[0].done || detachers[1].done);
  wake.open = true;
  assert_int_equal(finish_call(&poster), TN_OK);
  finish_call(&detachers[0]);
  finish_call(&detachers[1]);
  assert_int_equal(calls, accepted);
  assert_int_equal(wake.arrivals, 1);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      fake_test(a_queue_defers_releases_until_it_is_drained_or_detached),
      fake_test(each_threads_calls_arrive_once_and_in_order),
      fake_test(detach_waits_for_a_wake_in_progress_and_makes_every_accepted_call),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Models that are trimmed with no call. */
#include <stdlib.h>

#include "fake/child.h"
#include "fake/fake.h"
#include "model/tenant.h"

enum { HOUR_MS = 3600 * 1000 };

static bool is_trimmed(tn_model model) { return memory_of(model).scratch.now == 0; }

/* From the model's last run to its next reminder, in milliseconds. */
static uint64_t planned_wait(tn_model model) {
  tn_tenant *tenant = tn__tenant_pin(model);
  uint64_t time = tn__reminder_time(&tenant->idle.reminder);
  uint64_t wait = time == TN_NEVER ? TN_NEVER : (time - tenant->usage.last_used) / TN_MS;
  tn__tenant_unpin(tenant);
  return wait;
}

static uint64_t wait_after_a_run(void) {
  tn_model model = load_fake("heavy");
  assert_int_equal(planned_wait(model), TN_NEVER);
  assert_ok(run_once(model));
  uint64_t wait = planned_wait(model);
  tn_model_dispose(model, 0);
  return wait;
}

/* First, since a call ends the environment's say. */
TEST(the_wait_is_ten_seconds_unless_the_environment_or_a_call_says_otherwise) {
  unsetenv("TENURE_IDLE_TRIM");
  assert_int_equal(wait_after_a_run(), 10000);
  setenv("TENURE_IDLE_TRIM", "90.5", 1);
  assert_int_equal(wait_after_a_run(), 90500);
  setenv("TENURE_IDLE_TRIM", "0", 1);
  assert_int_equal(wait_after_a_run(), TN_NEVER);
  setenv("TENURE_IDLE_TRIM", "soon", 1);
  tn_load_options options = fake_options("heavy");
  tn_model model;
  assert_refused(tn_model_load(&options, &model, E), "TENURE_IDLE_TRIM");
  tn_set_idle_trim(HOUR_MS);
  assert_int_equal(wait_after_a_run(), HOUR_MS);
  tn_set_idle_trim(UINT64_MAX);
  assert_int_equal(wait_after_a_run(), TN_NEVER);
}

TEST(state_stays_and_no_thread_does) {
  tn_set_idle_trim(10);
  tn_model model = load_fake("heavy stateful");
  for (int round = 0; round < 3; round++) {
    float y = 0;
    assert_ok(run_fake(model, 1024, &y));
    assert_true(y == 2.0F + (float)round);
    wait_until(is_trimmed(model));
    wait_until(threads_have_ended());
    assert_int_equal(fake.trims, round + 1);
  }
  assert_int_equal(fake.created, 1);
  tn_model_dispose(model, 0);
}

TEST(a_new_wait_reaches_models_that_are_already_idle) {
  tn_set_idle_trim(HOUR_MS);
  tn_model model = load_fake("heavy");
  assert_ok(run_once(model));
  tn_set_idle_trim(0);
  wait_until(threads_have_ended());
  assert_false(is_trimmed(model));
  tn_set_idle_trim(1);
  wait_until(is_trimmed(model));
  tn_model_dispose(model, 0);
}

TEST(a_model_in_use_is_not_trimmed) {
  enum { WAIT_MS = 100 };
  tn_set_idle_trim(WAIT_MS);
  tn_model model = load_fake("heavy");
  uint64_t began = tn__now();
  for (int i = 0; i < 30; i++) {
    int trims = fake.trims;
    uint64_t before = began;
    began = tn__now();
    assert_ok(run_once(model));
    sleep_ms(10);
    /* A slow machine may leave it idle for that long. */
    assert_true(fake.trims == trims || tn__now() - before >= WAIT_MS * TN_MS);
  }
  side_call run;
  fake.stall = true;
  start_call(&run, run_once, model);
  wait_until(fake.inside == 1);
  sleep_ms(2 * WAIT_MS);
  fake.stall = false;
  assert_int_equal(finish_call(&run), TN_OK);
  wait_until(is_trimmed(model));
  tn_model_dispose(model, 0);
}

TEST(a_model_that_is_slow_to_rebuild_waits_longer) {
  tn_set_idle_trim(10000);
  tn_model model = load_fake("heavy");
  tn_tenant *tenant = tn__tenant_pin(model);
  assert_true(tenant->instance.build_time > 0);
  tenant->instance.build_time = 3000 * TN_MS;
  tn__tenant_unpin(tenant);
  assert_ok(run_once(model));
  assert_int_equal(planned_wait(model), 60000);
  tn_model_dispose(model, 0);
}

TEST(a_trim_comes_again_while_a_suspension_is_far_off) {
  tn_set_idle_trim(10);
  tn_load_options options = fake_options("heavy");
  options.idle_ms = HOUR_MS;
  tn_model model;
  assert_ok(tn_model_load(&options, &model, E));
  for (int round = 0; round < 2; round++) {
    assert_ok(run_once(model));
    wait_until(is_trimmed(model) && planned_wait(model) == HOUR_MS);
  }
  assert_int_equal(memory_of(model).state, TN_STATE_READY);
  tn_model_dispose(model, 0);
}

static tn_model parents;

static void idle_in_child(void) {
  tn_set_idle_trim(10);
  require(run_once(parents) == TN_OK);
  while (!is_trimmed(parents)) {
    sleep_ms(1);
  }
  end_child(0);
}

TEST(a_forked_child_keeps_its_own_time) {
  tn_set_idle_trim(HOUR_MS);
  parents = load_fake("heavy");
  assert_ok(run_once(parents));
  assert_int_equal(status_of_child(idle_in_child), 0);
  assert_false(is_trimmed(parents));
  tn_model_dispose(parents, 0);
}

int main(void) {
#ifdef __SANITIZE_THREAD__
  cmocka_set_skip_filter("*fork*"); /* it cannot follow one */
#endif
  const struct CMUnitTest tests[] = {
      fake_test(the_wait_is_ten_seconds_unless_the_environment_or_a_call_says_otherwise),
      fake_test(state_stays_and_no_thread_does),
      fake_test(a_new_wait_reaches_models_that_are_already_idle),
      fake_test(a_model_in_use_is_not_trimmed),
      fake_test(a_model_that_is_slow_to_rebuild_waits_longer),
      fake_test(a_trim_comes_again_while_a_suspension_is_far_off),
      fake_test(a_forked_child_keeps_its_own_time)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}

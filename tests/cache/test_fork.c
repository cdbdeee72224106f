/* Moves to the cache, and the forks that come before, during or after them. */
#include "cache/helpers.h"
#include "model/tenant.h"
#include "support/workload.h"

TEST(a_child_that_was_forked_before_the_entry_existed_moves_to_it) {
  tn_model model = load_cached(made("batch").text);
  pid_t child = start_child();
  if (child == 0) {
    eventually(try_batch(model, 1) == TN_OK && is_prepared(model));
    _exit(try_batch(model, 2));
  }
  assert_exits_well(child);
  assert_int_equal(entry_count(), 1);
}

TEST(a_child_that_cannot_find_the_entry_keeps_its_parents_weights) {
  session one;
  session_prepare(&one, workload_named("OCR recognition"));
  session_load(&one, 2, 0);
  assert_ok(tn_model_prepare(one.model, &last_error));
  uint64_t answer = session_run(&one);
  assert_ok(tn_cache_clear(NULL, &last_error));
  pid_t child = start_child();
  if (child == 0) {
    bool kept = session_run(&one) == answer;
    for (int i = 0; kept && i < 30; i++, sleep_ms(10)) {
      kept = is_prepared(one.model);
    }
    _exit(!kept || session_run(&one) != answer);
  }
  assert_exits_well(child);
  session_end(&one);
}

static const tn_engine *real_engine;
static _Atomic bool destroying;

static void destroy_after_the_usual_wait(void *instance) {
  destroying = true;
  sleep_ms(400);
  real_engine->destroy(instance);
}

TEST(a_fork_waits_for_a_move_that_tenure_began_by_itself) {
  static tn_engine slow;
  tn_model model = load_cached(made("batch").text);
  tn_tenant *tenant = tn__tenant_pin(model);
  real_engine = tenant->instance.engine;
  slow = *real_engine;
  slow.destroy = destroy_after_the_usual_wait;
  tenant->instance.engine = &slow;
  tn__tenant_unpin(tenant);
  assert_ok(try_batch(model, 1));
  eventually(destroying);
  pid_t child = start_child();
  if (child == 0) {
    _exit(!is_prepared(model) || try_batch(model, 2) != TN_OK);
  }
  assert_exits_well(child);
}

int main(int argc, char **argv) {
  const struct CMUnitTest tests[] = {
      cache_test(a_child_that_was_forked_before_the_entry_existed_moves_to_it),
      cache_test(a_child_that_cannot_find_the_entry_keeps_its_parents_weights),
      cache_test(a_fork_waits_for_a_move_that_tenure_began_by_itself),
  };
  return run_cache_tests(argc, argv, tests, COUNT(tests));
}

/* One model, many threads. */
#include "suite/crowd.h"

TEST(threads_that_share_a_model_each_get_their_own_answer) {
  crowd_start(load("batch"), 8);
  for (int i = rounds(2000, 100000); i > 0; i--) {
    crowd_await_answer();
  }
  assert_int_equal(crowd_stop(), 0);
}

TEST(eight_threads_race_dispose_and_reload) {
  test_path path = made(engine->single_file);
  tn_load_options options = options_for(path.text);
  crowd_start(load_with(&options), 8);
  for (int i = load_rounds(2000, 10000); i > 0; i--) {
    crowd_replace(&options, i % 2 ? TN_DISPOSE_CANCEL : 0);
  }
  assert_true(crowd_stop() > 0);
}

TEST(runs_race_trim_suspend_and_reset) {
  tn_model model = load(engine->single_file);
  crowd_start(model, 4);
  tn_status failure = TN_OK;
  for (int i = load_rounds(600, 10000); i > 0 && failure == TN_OK; i--) {
    crowd_await_answer();
    failure = i % 3 == 0   ? tn_model_trim(model, &last_error)
              : i % 3 == 1 ? tn_model_suspend(model, 0, &last_error)
                           : tn_model_reset(model, &last_error);
  }
  assert_int_equal(crowd_stop(), 0);
  assert_ok(failure);
}

int main(int argc, char **argv) {
  const suite_case cases[] = {
      CASE(threads_that_share_a_model_each_get_their_own_answer, 0),
      CASE(eight_threads_race_dispose_and_reload, 0),
      CASE(runs_race_trim_suspend_and_reset, 0),
  };
  return run_suite(argc, argv, cases, COUNT(cases));
}

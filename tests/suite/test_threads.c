/* Many threads at once. */
#include <pthread.h>

#include "suite/crowd.h"

TEST(threads_that_share_a_model_each_get_their_own_answer) {
  crowd_start(load("batch"), 8);
  for (int i = rounds(1000, 100000); i > 0; i--) {
    crowd_await_answer();
  }
  assert_int_equal(crowd_stop(), 0);
}

TEST(eight_threads_race_dispose_and_reload) {
  test_path path = made(engine->single_file);
  tn_load_options options = options_for(path.text);
  crowd_start(load_with(&options), 8);
  for (int i = load_rounds(800, 10000); i > 0; i--) {
    crowd_replace(&options, i % 2 ? TN_DISPOSE_CANCEL : 0);
  }
  assert_true(crowd_stop() > 0);
}

TEST(runs_race_trim_suspend_and_reset) {
  tn_model model = load(engine->single_file);
  crowd_start(model, 4);
  tn_status failure = TN_OK;
  for (int i = load_rounds(300, 10000); i > 0 && failure == TN_OK; i--) {
    crowd_await_answer();
    failure = i % 3 == 0   ? tn_model_trim(model, &last_error)
              : i % 3 == 1 ? tn_model_suspend(model, 0, &last_error)
                           : tn_model_reset(model, &last_error);
  }
  assert_int_equal(crowd_stop(), 0);
  assert_ok(failure);
}

static void *live_many_lives(void *options) {
  tn_status status = TN_OK;
  for (int i = load_rounds(100, 2000); i > 0 && status == TN_OK; i--) {
    tn_model model;
    status = tn_model_load(options, &model, &last_error);
    status = status == TN_OK ? try_batch(model, i) : status;
    tn_model_dispose(model, 0);
  }
  return status == TN_OK ? NULL : strdup(last_error.message);
}

/* First, so that they also race to start the engine, whose environment they then share. */
TEST(threads_load_run_and_dispose_models_of_their_own) {
  test_path path = made("batch");
  tn_load_options options = options_for(path.text);
  options.threads = 2;
  pthread_t threads[4];
  void *complaints[COUNT(threads)];
  for (size_t i = 0; i < COUNT(threads); i++) {
    assert_int_equal(pthread_create(&threads[i], NULL, live_many_lives, &options), 0);
  }
  for (size_t i = 0; i < COUNT(threads); i++) {
    pthread_join(threads[i], &complaints[i]);
  }
  for (size_t i = 0; i < COUNT(threads); i++) {
    assert_string_equal(complaints[i] ? complaints[i] : "", "");
  }
}

typedef struct {
  pending_run pending;
  tn_model model;
  pthread_t thread;
} errand;

static void note_errand(void *context, const tn_result *result) {
  errand *done = context;
  done->model = result->model;
  done->thread = pthread_self();
  done->pending.status = result->status;
  done->pending.done = true;
}

static void assert_done_elsewhere(errand *submitted) {
  assert_int_equal(wait_for(&submitted->pending), TN_OK);
  assert_false(pthread_equal(submitted->thread, pthread_self()));
}

TEST(a_submitted_load_and_dispose_leave_the_callers_thread_free) {
  errand loading = {0};
  errand disposing = {0};
  test_path path = made("batch");
  tn_load_options options = options_for(path.text);
  assert_ok(tn_model_submit_load(&options, note_errand, &loading, &last_error));
  assert_done_elsewhere(&loading);
  assert_ok(try_batch(loading.model, 1));
  assert_ok(tn_model_submit_action(loading.model, TN_ACTION_DISPOSE, 0, note_errand, &disposing,
                                   &last_error));
  assert_done_elsewhere(&disposing);
  assert_int_equal(tn_model_list(NULL, 0), 0);
}

int main(int argc, char **argv) {
  const suite_case cases[] = {
      CASE(threads_load_run_and_dispose_models_of_their_own, 0),
      CASE(a_submitted_load_and_dispose_leave_the_callers_thread_free, 0),
      CASE(threads_that_share_a_model_each_get_their_own_answer, 0),
      CASE(eight_threads_race_dispose_and_reload, 0),
      CASE(runs_race_trim_suspend_and_reset, 0),
  };
  return run_suite(argc, argv, cases, COUNT(cases));
}

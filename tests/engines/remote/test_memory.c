/* Every byte back, and limits on the worker's measured size. */
#include "os/child.h"
#include "remote.h"

/* 100 MiB of scratch in the model of that name. */
#define HUGE_INPUT 25600

static double mib_of(pid_t process, const char *field) {
  return strtod(status_field(process, field), NULL) / 1024;
}

/* The first case, so that this process has used no engine yet. */
TEST(tensorflow_leaves_nothing_in_the_host) {
  choose_engine("tensorflow");
  int threads = thread_count();
  int files = open_file_count();
  int64_t before = resident_bytes();
  double with_files = mib_of(getpid(), "VmRSS");
  tn_model model = load("big");
  tn_value_release(run_one(model, ramp(SHAPE(1, 512))));
  double held = (double)(resident_bytes() - before) / MIB;
  tn_model_dispose(model, 0);
  double left = (double)(resident_bytes() - before) / MIB;
  with_files = mib_of(getpid(), "VmRSS") - with_files;
  print_message("held %.1f MiB, left %.2f, or %.2f with mapped files\n", held, left, with_files);
  assert_true(held > 100);
  assert_at_most(left, 1);
  assert_at_most(with_files, 1);
  await_thread_count(threads);
  assert_int_equal(thread_count(), threads);
  assert_int_equal(open_file_count(), files);
}

TEST(the_figures_are_the_workers_own) {
  choose_engine("tflite");
  tn_model model = load("scratch");
  for (int step = 0; step < 2; step++) {
    tn_value_release(run_one(model, ramp(SHAPE(HUGE_INPUT))));
    assert_ok(step ? tn_model_trim(model, &last_error) : TN_OK);
    tn_memory memory = memory_of(model);
    double measured = mib_of(worker_id(), "RssAnon");
    assert_int_equal(memory.total.basis, TN_BASIS_MEASURED);
    assert_true(step ? measured < 10 : measured > 90);
    assert_float_equal((double)memory.total.now / MIB, measured, 1);
    assert_ok(tn_process_memory(&memory, &last_error));
    assert_float_equal((double)memory.resident.now / MIB, (double)resident_bytes() / MIB, 1);
  }
  /* What came and went is still seen, once. */
  tn_child worker = {.id = worker_id()};
  assert_true(tn__child_take_peak(&worker) > 90 << 20);
  assert_at_most(tn__child_take_peak(&worker), 10 << 20);
  assert_ok(tn_model_suspend(model, 0, &last_error));
  assert_int_equal(child_count(), 0);
  assert_int_equal(memory_of(model).total.now, 0);
}

/* TensorFlow frees this scratch before the run returns. */
TEST(a_cap_holds_on_every_engine) {
  for (size_t i = 0; i < COUNT(suite_engines); i++) {
    choose_engine(suite_engines[i].name);
    tn_model model = load("scratch");
    assert_gives(model, FLOATS(1), 1024);
    test_path path = made("scratch");
    tn_load_options options = options_for(path.text);
    options.memory_cap = memory_of(model).total.now + (60 << 20);
    tn_model_dispose(model, 0);
    model = load_with(&options);
    assert_ok(try_one(model, NULL, ramp(SHAPE(HUGE_INPUT / 5)), NULL));
    assert_fails(try_one(model, NULL, ramp(SHAPE(HUGE_INPUT)), NULL), TN_OVER_BUDGET, "cap");
    assert_gives(model, FLOATS(2), 1025);
    assert_at_most(memory_of(model).total.now, options.memory_cap);
    tn_model_dispose(model, 0);
  }
}

TEST(a_run_far_past_its_cap_or_the_budget_is_ended_on_the_way) {
  choose_engine("tensorflow"); /* which cannot refuse it beforehand */
  for (int capped = 0; capped < 2; capped++) {
    test_path path = made("scratch");
    tn_load_options options = options_for(path.text);
    options.memory_cap = capped ? 128 << 20 : 0;
    assert_ok(tn_set_budget(capped ? 0 : 128 << 20, 0, &last_error));
    tn_model model = load_with(&options);
    assert_fails(try_one(model, NULL, ramp(SHAPE(20 * HUGE_INPUT)), NULL), TN_OVER_BUDGET,
                 capped ? "passed the cap" : "budget");
    assert_int_equal(child_count(), 0);
    assert_at_most((double)memory_of(model).total.peak / MIB, 1000); /* of 2000 */
    tn_model_dispose(model, 0);
  }
}

int main(int argc, char **argv) {
  const struct CMUnitTest tests[] = {
      REMOTE(tensorflow_leaves_nothing_in_the_host),
      REMOTE(the_figures_are_the_workers_own),
      REMOTE(a_cap_holds_on_every_engine),
      REMOTE(a_run_far_past_its_cap_or_the_budget_is_ended_on_the_way),
  };
  return RUN_CASES(tests, argc, argv);
}

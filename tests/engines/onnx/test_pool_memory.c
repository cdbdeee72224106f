/* Models and outputs that share the pool, by the operating system's figures. */
#include <sys/resource.h>

#include "helpers.h"

enum { MODELS = 5, MEBI = 1 << 20 };

static long page_faults(void) {
  struct rusage usage;
  getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_minflt;
}

static double mib_since(int64_t baseline) { return (double)(resident_bytes() - baseline) / MIB; }

static void models_in_turn_hold_the_largest_scratch(void **state) {
  (void)state;
  tn_model models[MODELS];
  for (int i = 0; i < MODELS; i++) {
    models[i] = load("fill");
    check_floats(run_one(models[i], int64_of(1)), 1);
  }
  int64_t baseline = resident_bytes();
  for (int i = 0; i < 3 * MODELS; i++) {
    check_floats(run_one(models[i % MODELS], int64_of((4 + i % MODELS) * MEBI)), 1);
  }
  assert_in_range(mib_since(baseline), 31, 34);
  /* Whichever is trimmed, and not only the last to run. */
  assert_ok(tn_model_trim(models[0], &last_error));
  assert_at_most(mib_since(baseline), 1);
  check_floats(run_one(models[0], int64_of(8 * MEBI)), 1);
  for (int i = MODELS - 1; i >= 0; i--) {
    tn_model_dispose(models[i], 0);
    assert_at_most(mib_since(baseline), 1);
  }
}

static void outputs_that_are_fed_back_take_no_new_pages(void **state) {
  (void)state;
  enum { COUNT = 50000, ROUNDS = 100 };
  tn_model model = load("identity_float32");
  tn_value value = make_tensor(TN_FLOAT32, SHAPE(COUNT), NULL);
  ((float *)look_at(value).data)[COUNT - 1] = 7;
  value = run_one(model, value);
  long before = page_faults();
  for (int i = 0; i < ROUNDS; i++) {
    value = run_one(model, value);
  }
  assert_at_most(page_faults() - before, ROUNDS);
  assert_true(((float *)look_at(value).data)[COUNT - 1] == 7);
  tn_value_release(value);
  tn_model_dispose(model, 0);
}

static void an_output_kept_from_among_many_holds_its_own_pages(void **state) {
  (void)state;
  enum { OUTPUTS = 40 };
  int64_t baseline = resident_bytes();
  tn_model model = load("identity_float32");
  tn_value outputs[OUTPUTS];
  for (int i = 0; i < OUTPUTS; i++) {
    outputs[i] = run_one(model, make_tensor(TN_FLOAT32, SHAPE(MEBI / 4), NULL));
  }
  tn_model_dispose(model, 0);
  for (int i = 0; i < OUTPUTS - 1; i++) {
    tn_value_release(outputs[i]);
  }
  assert_at_most(mib_since(baseline), 1.5);
  tn_value_release(outputs[OUTPUTS - 1]);
  assert_at_most(mib_since(baseline), 0.5);
}

int main(void) {
  tn_set_idle_trim(0);
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(models_in_turn_hold_the_largest_scratch),
      cmocka_unit_test(outputs_that_are_fed_back_take_no_new_pages),
      cmocka_unit_test(an_output_kept_from_among_many_holds_its_own_pages),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

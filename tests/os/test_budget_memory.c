#include "support/support.h"
#include "support/workload.h"

static void twenty_real_models_stay_within_a_budget_for_three(void **state) {
  (void)state;
  rotation result = rotate_under_budget(60, true);
  print_message("budget %.0f MiB, peak %.0f MiB\n", result.budget / MIB, result.peak / MIB);
  assert_int_equal(result.wrong_answers, 0);
  assert_true(result.unbudgeted > 2 * result.budget);
  assert_at_most(result.peak, 1.1 * result.budget);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(twenty_real_models_stay_within_a_budget_for_three)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "support/inherited.h"
#include "support/support.h"

static void a_child_frees_the_variables_that_it_inherited(void **state) {
  (void)state;
  assert_at_most(60, percent_returned_in_child("64 MiB on TensorFlow", 0));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_child_frees_the_variables_that_it_inherited)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}

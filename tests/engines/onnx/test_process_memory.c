/* What models take of their process's address space. */
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "helpers.h"

static void forty_models_leave_the_host_its_address_space(void **state) {
  (void)state;
  const size_t gib = (size_t)1 << 30;
  struct rlimit old;
  tn_model models[40];
  assert_int_equal(getrlimit(RLIMIT_AS, &old), 0);
  assert_int_equal(setrlimit(RLIMIT_AS, &(struct rlimit){3 * gib, old.rlim_max}), 0);
  for (int i = 0; i < 40; i++) {
    models[i] = load("fill");
    check_floats(run_one(models[i], int64_of(1 << 18)), 1);
  }
  void *block = mmap(NULL, gib, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  assert_ptr_not_equal(block, MAP_FAILED);
  munmap(block, gib);
  for (int i = 0; i < 40; i++) {
    tn_model_dispose(models[i], 0);
  }
  assert_int_equal(setrlimit(RLIMIT_AS, &old), 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(forty_models_leave_the_host_its_address_space),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

/* What a finalizer calls never walks the host's heap, which can take a tenth of a second. */
#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>

#include "support/support.h"

static pthread_t finalizer;
static _Atomic int walks_by_the_finalizer, walks_by_others;

int malloc_trim(size_t pad) {
  (*(pthread_equal(pthread_self(), finalizer) ? &walks_by_the_finalizer : &walks_by_others))++;
  return ((int (*)(size_t))dlsym(RTLD_NEXT, "malloc_trim"))(pad);
}

static void small_models_are_swept_up_on_another_thread(void **state) {
  (void)state;
  static tn_model models[200];
  test_path path = dev_path("made/batch.onnx");
  for (size_t i = 0; i < sizeof models / sizeof *models; i++) {
    tn_load_options options = {.size = sizeof options, .path = path.text, .threads = 1};
    assert_ok(tn_model_load(&options, &models[i], &last_error));
  }
  finalizer = pthread_self();
  walks_by_others = 0;
  for (size_t i = 0; i < sizeof models / sizeof *models; i++) {
    tn_model_release(models[i]);
  }
  for (int waited = 0; !walks_by_others && !walks_by_the_finalizer && waited < 10000; waited++) {
    sleep_ms(1);
  }
  assert_int_equal(walks_by_the_finalizer, 0);
  assert_int_not_equal(walks_by_others, 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(small_models_are_swept_up_on_another_thread)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}

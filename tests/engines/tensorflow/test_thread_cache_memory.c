/* Loading and optimising a graph frees many small blocks, of which each thread keeps a few. */
#include <pthread.h>
#include <stdlib.h>

#include "support/process.h"
#include "support/support.h"
#include "support/workload.h"

enum { STEPS = 3, LIVES = 2 };

static session lives[LIVES];
static pthread_barrier_t next_step;

/* Each thread takes one step of each life, and stays for the measurement. */
static void *take_part(void *step) {
  tn_error error;
  for (session *life = lives; life < lives + LIVES; life++) {
    for (int now = 0; now < STEPS; now++) {
      pthread_barrier_wait(&next_step);
      if (now == *(int *)step && now == 0) {
        session_load(life, 1, 0);
      } else if (now == *(int *)step && now == 1) {
        session_run(life);
      } else if (now == *(int *)step) {
        must(tn_model_suspend(life->model, 0, &error), &error);
      }
    }
    pthread_barrier_wait(&next_step);
  }
  pthread_barrier_wait(&next_step);
  return NULL;
}

static void the_threads_that_used_a_model_pin_none_of_its_pages(void **state) {
  (void)state;
  static int steps[STEPS] = {0, 1, 2};
  pthread_t threads[STEPS];
  int64_t after[LIVES];
  session_prepare(&lives[0], workload_named("Tiny on TensorFlow"));
  session_prepare(&lives[1], workload_named("64 MiB on TensorFlow"));
  pthread_barrier_init(&next_step, NULL, STEPS + 1);
  for (int i = 0; i < STEPS; i++) {
    assert_int_equal(pthread_create(&threads[i], NULL, take_part, &steps[i]), 0);
  }
  for (int life = 0; life < LIVES; life++) {
    for (int now = 0; now <= STEPS; now++) {
      pthread_barrier_wait(&next_step);
    }
    after[life] = resident_bytes();
  }
  pthread_barrier_wait(&next_step);
  for (int i = 0; i < STEPS; i++) {
    pthread_join(threads[i], NULL);
  }
  print_message("left %.2f MiB\n", (double)(after[1] - after[0]) / MIB);
  assert_true((double)(after[1] - after[0]) < MIB);
}

int main(void) {
  setenv("TF_ENABLE_ONEDNN_OPTS", "0", 1); /* whose tables would hide the effect */
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(the_threads_that_used_a_model_pin_none_of_its_pages)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Every engine in one process, used from two threads under a budget. The argument is for how many
 * seconds; `make soak` gives twenty minutes. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "os/os.h"
#include "support/support.h"
#include "support/workload.h"

enum { THREADS = 2, STEPS_A_ROUND = 20, WARM_UP_ROUNDS = 3 };

static const char *const names[] = {
    "OCR recognition",    "Face",           "Hand lite", "Tiny", "Tiny on LiteRT",
    "Tiny on TensorFlow", "Tiny on TFLite", "Pose lite"};
static uint64_t answers[TN_COUNT(names)];
static uint64_t seconds = 4;
static pthread_barrier_t round_edge;
static _Atomic bool ending;
static _Atomic long runs, refusals, wrong_answers;

static void step(session *self, uint64_t answer, uint64_t *seed) {
  uint64_t choice = next_random(seed) % 10;
  uint64_t digest = 0;
  tn_error error;
  if (!self->model.id) {
    session_load(self, 1, 0);
  }
  if (choice == 0) {
    tn_model_dispose(self->model, 0);
    self->model.id = 0;
  } else if (choice == 1) {
    must(tn_model_trim(TN_ALL_MODELS, &error), &error);
  } else if (choice == 2) {
    must(tn_model_suspend(self->model, 0, &error), &error);
  } else {
    /* The other thread may be using, or trimming, the very model that would have to make room. */
    tn_status status = session_try(self, &digest, &error);
    must(status == TN_OVER_BUDGET ? TN_OK : status, &error);
    refusals += status != TN_OK;
    wrong_answers += status == TN_OK && digest != answer;
    runs++;
  }
}

static void *work(void *context) {
  uint64_t seed = *(int *)context;
  session sessions[TN_COUNT(names)];
  for (size_t i = 0; i < TN_COUNT(names); i++) {
    session_prepare(&sessions[i], workload_named(names[i]));
  }
  for (pthread_barrier_wait(&round_edge); !ending; pthread_barrier_wait(&round_edge)) {
    for (int i = 0; i < STEPS_A_ROUND; i++) {
      size_t which = next_random(&seed) % TN_COUNT(names);
      step(&sessions[which], answers[which], &seed);
      sleep_ms(seconds > 60 ? 50 : 0);
    }
    pthread_barrier_wait(&round_edge);
  }
  for (size_t i = 0; i < TN_COUNT(names); i++) {
    session_end(&sessions[i]);
  }
  return NULL;
}

static void memory_does_not_drift(void **state) {
  (void)state;
  for (size_t i = 0; i < TN_COUNT(names); i++) {
    session once;
    session_prepare(&once, workload_named(names[i]));
    session_load(&once, 1, 0);
    answers[i] = session_run(&once);
    session_end(&once);
  }
  assert_ok(tn_set_budget(140 << 20, 0, &last_error));
  static int seeds[THREADS] = {1, 2};
  pthread_t threads[THREADS];
  pthread_barrier_init(&round_edge, NULL, THREADS + 1);
  for (int i = 0; i < THREADS; i++) {
    assert_int_equal(pthread_create(&threads[i], NULL, work, &seeds[i]), 0);
  }
  /* Each figure is taken in the same state: between rounds, with every model suspended. */
  uint64_t warm = tn__after_ms(100 * seconds);
  uint64_t end = tn__after_ms(1000 * seconds);
  int64_t baseline = 0;
  int64_t drift = 0;
  for (int round = 0; !baseline || tn__now() < end || round < 2 * WARM_UP_ROUNDS; round++) {
    pthread_barrier_wait(&round_edge);
    pthread_barrier_wait(&round_edge);
    assert_ok(tn_model_suspend(TN_ALL_MODELS, 0, &last_error));
    if (!baseline && round >= WARM_UP_ROUNDS && tn__now() >= warm) {
      baseline = resident_bytes();
    }
    drift = resident_bytes() - baseline;
  }
  ending = true;
  pthread_barrier_wait(&round_edge);
  for (int i = 0; i < THREADS; i++) {
    pthread_join(threads[i], NULL);
  }
  print_message("%ld runs, %ld refused, and a drift of %.2f MiB\n", (long)runs, (long)refusals,
                (double)drift / MIB);
  assert_int_equal(wrong_answers, 0);
  assert_at_most(20 * refusals, runs);
  assert_at_most(drift, MIB);
}

int main(int count, char **arguments) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(memory_does_not_drift)};
  seconds = count > 1 ? strtoull(arguments[1], NULL, 10) : seconds;
  return cmocka_run_group_tests(tests, NULL, NULL);
}

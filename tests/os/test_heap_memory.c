/* The C heap's free pages go back, whichever thread allocated them. */
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>

#include "os/os.h"
#include "sched/pool.h"
#include "support/support.h"
#include "support/workload.h"

enum { HOLES = 4, BLOCKS = 24, BLOCK_BYTES = 1 << 20 };

static void *volatile blocks[BLOCKS];
static void *volatile fences[HOLES + 1];
static sem_t allocated, finished;

static void *allocate_and_stay(void *unused) {
  tn__heap_note_thread();
  /* Holes of every size that the anchor could move into, each between blocks that stay. */
  for (size_t i = 0; i < HOLES; i++) {
    fences[i] = malloc(24);
    blocks[i] = malloc(1272 + 16 * i);
  }
  fences[HOLES] = malloc(24);
  for (size_t i = 0; i < HOLES; i++) {
    free(blocks[i]);
  }
  for (int i = 0; i < BLOCKS; i++) {
    blocks[i] = malloc(BLOCK_BYTES);
    memset(blocks[i], 1, BLOCK_BYTES);
  }
  sem_post(&allocated);
  sem_wait(&finished);
  return unused;
}

static void the_top_of_another_threads_heap_goes_back(void **state) {
  (void)state;
  /* As in any host that has freed one large block: glibc now maps and trims much less eagerly. */
  blocks[0] = malloc(30 << 20);
  free(blocks[0]);
  pthread_t thread;
  int64_t baseline = resident_bytes();
  sem_init(&allocated, 0, 0);
  sem_init(&finished, 0, 0);
  assert_int_equal(pthread_create(&thread, NULL, allocate_and_stay, NULL), 0);
  sem_wait(&allocated);
  for (int i = 0; i < BLOCKS; i++) {
    free(blocks[i]);
  }
  assert_true(resident_bytes() - baseline > 20 << 20);
  /* This thread's cache is full, as it is after destroying a model. */
  for (size_t bytes = 24; bytes < 1024; bytes += 16) {
    for (int i = 0; i < 8; i++) {
      blocks[i] = malloc(bytes);
    }
    for (int i = 0; i < 8; i++) {
      free(blocks[i]);
    }
  }
  for (int round = 0; round < 200; round++) {
    tn__heap_release();
    assert_at_most(resident_bytes() - baseline, 512 << 10);
  }
  sem_post(&finished);
  pthread_join(thread, NULL);
}

static void a_block_is_made_resident_only_for_work_that_fills_it(void **state) {
  (void)state;
  enum { BYTES = 40 << 20, SLACK = 1 << 20 };
  char *pages = tn__pages_map_for_good(3 * (size_t)BYTES);
  assert_non_null(pages);
  int64_t baseline = resident_bytes();
  tn__heap_begin_filling();
  tn__heap_note_taken(NULL, BYTES);
  tn__heap_note_taken(pages + BYTES + 16, BYTES);
  tn__heap_end_filling();
  tn__heap_note_taken(pages, BYTES);
  assert_in_range(resident_bytes() - baseline, BYTES - SLACK, BYTES + SLACK);
  tn__pages_discard(pages, 3 * (size_t)BYTES);
}

static void heap_trim_can_be_turned_off(void **state) {
  (void)state;
  const workload *pose = workload_named("Pose full");
  cycle(pose, 1);
  int64_t baseline = resident_bytes();
  tn_set_heap_trim(false);
  cycle(pose, 1);
  assert_true(resident_bytes() - baseline > 4 << 20);
  tn_set_heap_trim(true);
  cycle(pose, 1);
  assert_at_most(resident_bytes() - baseline, 512 << 10);
}

/* Leaves 64 MiB of free pages in the heap, below the block that it returns. */
static void *drop_a_copy(void) {
  static void *volatile copy[1025];
  for (size_t i = 0; i < TN_COUNT(copy); i++) {
    copy[i] = memset(malloc(64 << 10), 1, 64 << 10);
  }
  for (size_t i = 0; i + 1 < TN_COUNT(copy); i++) {
    free(copy[i]);
  }
  return copy[TN_COUNT(copy) - 1];
}

static void run_a_large_model(session *model) {
  tn_set_idle_trim(3600 * 1000ULL);
  session_prepare(model, workload_named("Pose"));
  session_load(model, 1, 0);
  session_run(model);
  assert_true(tn__pool_wait_until_idle(TN_NEVER));
}

/* How much of a copy, which the host drops after a model's first run, goes back after the next. */
static int64_t returned_by_a_later_run(void) {
  session model;
  run_a_large_model(&model);
  void *fence = drop_a_copy();
  int64_t before = resident_bytes();
  sleep_ms(300); /* at least the second wait */
  session_run(&model);
  assert_true(tn__pool_wait_until_idle(TN_NEVER));
  int64_t returned = before - resident_bytes();
  free(fence);
  session_end(&model);
  return returned;
}

static void what_a_busy_host_drops_after_a_large_load_goes_back(void **state) {
  (void)state;
  assert_true(returned_by_a_later_run() > 56 << 20);
}

static void hold_the_next_look(void *trimmed, const tn_event *event) {
  (void)event;
  tn_set_idle_trim(3600 * 1000ULL);
  *(_Atomic bool *)trimmed = true;
}

static void what_an_idle_host_drops_after_the_trim_goes_back(void **state) {
  (void)state;
  static _Atomic bool trimmed;
  session model;
  tn_listener listener;
  run_a_large_model(&model);
  assert_ok(
      tn_listener_add(TN_EVENT_TRIMMED, hold_the_next_look, &trimmed, &listener, &last_error));
  tn_set_idle_trim(100);
  while (!trimmed) {
    sleep_ms(1);
  }
  tn_listener_remove(listener);
  assert_true(tn__pool_wait_until_idle(TN_NEVER));
  void *fence = drop_a_copy();
  int64_t before = resident_bytes();
  tn_set_idle_trim(1);
  for (int waited = 0; before - resident_bytes() < 56 << 20; waited++, sleep_ms(1)) {
    assert_at_most(waited, 10000);
  }
  free(fence);
  session_end(&model);
}

static void a_large_host_is_not_walked_on_that_guess(void **state) {
  (void)state;
  blocks[0] = memset(malloc(300 << 20), 1, 300 << 20);
  assert_at_most(returned_by_a_later_run(), 8 << 20);
  free(blocks[0]);
}

static uint64_t reported_for_pose(uint32_t flags, int64_t *resident) {
  test_path path = dev_path("models/pose_landmark_full.tflite");
  tn_load_options options = {
      .size = sizeof options, .path = path.text, .flags = flags, .cache = TN_CACHE_OFF};
  tn_memory memory = {.size = sizeof memory};
  tn_model model;
  assert_ok(tn_model_load(&options, &model, &last_error));
  assert_ok(tn_model_suspend(model, 0, &last_error));
  assert_ok(tn_model_resume(model, 0, &last_error));
  assert_ok(tn_model_memory(model, &memory, &last_error));
  *resident = resident_bytes() + mapped_bytes(".tflite");
  tn_model_dispose(model, 0);
  return memory.total.now + memory.shared.now;
}

static void estimates_are_not_fooled_by_mapped_files_or_the_hosts_free_pages(void **state) {
  (void)state;
  int64_t baseline = resident_bytes();
  int64_t resident = 0;
  uint64_t mapped = reported_for_pose(TN_LOAD_MAP, &resident);
  double measured = (double)(resident - baseline);
  assert_in_range(mapped, 0.9 * measured, 1.1 * measured);

  drop_a_copy();
  assert_in_range(reported_for_pose(0, &resident), 0.9 * measured, 1.1 * measured);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(the_top_of_another_threads_heap_goes_back),
      cmocka_unit_test(a_block_is_made_resident_only_for_work_that_fills_it),
      cmocka_unit_test(heap_trim_can_be_turned_off),
      cmocka_unit_test(estimates_are_not_fooled_by_mapped_files_or_the_hosts_free_pages),
      cmocka_unit_test(what_a_busy_host_drops_after_a_large_load_goes_back),
      cmocka_unit_test(what_an_idle_host_drops_after_the_trim_goes_back),
      cmocka_unit_test(a_large_host_is_not_walked_on_that_guess)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}

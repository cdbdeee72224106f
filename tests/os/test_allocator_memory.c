/* Dispose beside the host's own allocator and heap. area.cmake runs it with each one preloaded. */
#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "os/heap.h"
#include "support/support.h"
#include "support/workload.h"

static session ours;
static sem_t stepped;

/* The thread stays, as a host's would, and so keeps its part of the heap. */
static void *take_step(void *step) {
  if (strcmp(step, "load") == 0) {
    session_load(&ours, 1, 0);
  } else if (strcmp(step, "run") == 0) {
    session_run(&ours);
  } else {
    tn_model_dispose(ours.model, 0);
  }
  sem_post(&stepped);
  pause();
  return NULL;
}

static void on_a_new_thread(const char *step) {
  pthread_t thread;
  sem_init(&stepped, 0, 0);
  assert_int_equal(pthread_create(&thread, NULL, take_step, (void *)step), 0);
  sem_wait(&stepped);
}

/* As the core's own thread does now and then, after a run. */
static void *keep_releasing(void *done) {
  while (!*(_Atomic bool *)done) {
    tn__heap_release();
    usleep(100);
  }
  return NULL;
}

static void assert_dispose_returns(const char *name) {
  session_prepare(&ours, workload_named(name));
  cycle(tiny_beside(ours.work), 1);
  int64_t baseline = resident_bytes();
  on_a_new_thread("load");
  on_a_new_thread("run");
  double held = (double)(resident_bytes() - baseline) / MIB;
  _Atomic bool done = false;
  pthread_t other;
  assert_int_equal(pthread_create(&other, NULL, keep_releasing, &done), 0);
  on_a_new_thread("dispose");
  double left = (double)(resident_bytes() - baseline) / MIB;
  done = true;
  pthread_join(other, NULL);
  print_message("%s: held %.1f MiB, left %.2f\n", name, held, left);
  assert_at_most(left, 0.05 * held);
  session_end(&ours);
}

static void dispose_returns_the_memory(void **state) {
  (void)state;
  assert_non_null(dlopen(getenv("LD_PRELOAD"), RTLD_LAZY | RTLD_NOLOAD));
  assert_dispose_returns("Pose");
  assert_dispose_returns("MiniLM");
}

/* A walk would hand the holes back, with a system call for each, under the heap's lock. */
static void a_large_host_heap_is_not_walked_for_a_small_model(void **state) {
  (void)state;
  enum { BLOCKS = 32768, BLOCK_BYTES = 16 << 10 };
  static void *blocks[BLOCKS];
  session_prepare(&ours, workload_named("Pose full"));
  cycle(tiny_beside(ours.work), 1);
  for (int i = 0; i < BLOCKS; i++) {
    blocks[i] = malloc(BLOCK_BYTES);
    memset(blocks[i], 1, BLOCK_BYTES);
  }
  for (int i = 0; i < BLOCKS; i += 2) {
    free(blocks[i]);
  }
  int64_t baseline = resident_bytes();
  for (int round = 0; round < 3; round++) {
    session_load(&ours, 1, 0);
    session_run(&ours);
    tn_model_dispose(ours.model, 0);
    int64_t left = resident_bytes() - baseline;
    assert_at_most(left, 1 << 20);
    assert_at_most(-left, 8 << 20);
  }
}

int main(void) {
  const struct CMUnitTest preloaded[] = {cmocka_unit_test(dispose_returns_the_memory)};
  const struct CMUnitTest plain[] = {
      cmocka_unit_test(a_large_host_heap_is_not_walked_for_a_small_model)};
  return getenv("LD_PRELOAD") ? cmocka_run_group_tests(preloaded, NULL, NULL)
                              : cmocka_run_group_tests(plain, NULL, NULL);
}

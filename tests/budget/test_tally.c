/* Marks on made-up addresses, which the tally never reads. */
#include <pthread.h>

#include "os/os.h"
#include "support/support.h"

enum { PAGE = 4096, LARGE = 1 << 20, THREADS = 4, BLOCKS = 2000 };

static _Alignas(64 << 10) char heap[16 << 20];

static tn_tally open_and_enter(void) {
  tn_tally tally = tn__tally_open();
  tn__tally_enter(tally);
  return tally;
}

static void *remove_first(void *unused) {
  tn__tally_remove(heap);
  return unused;
}

static void a_block_comes_off_its_own_tally_on_any_thread(void **state) {
  (void)state;
  tn_tally first = open_and_enter();
  tn__tally_add(heap, LARGE);
  tn_tally second = open_and_enter();
  tn__tally_add(heap + 2 * LARGE, 3 * LARGE);
  assert_in_range(tn__tally_bytes(first), 0.998 * LARGE, 1.002 * LARGE);
  pthread_t thread;
  assert_int_equal(pthread_create(&thread, NULL, remove_first, NULL), 0);
  pthread_join(thread, NULL);
  assert_int_equal(tn__tally_bytes(first), 0);
  assert_in_range(tn__tally_take_peak(first), 0.998 * LARGE, 1.002 * LARGE);
  assert_int_equal(tn__tally_take_peak(first), 0);

  uint32_t mark = tn__tally_remove(heap + 2 * LARGE);
  tn__tally_enter(first);
  tn__tally_restore(heap + 8 * LARGE, mark, 4 * LARGE);
  assert_in_range(tn__tally_bytes(second), 3.99 * LARGE, 4.01 * LARGE);
  tn__tally_remove(heap + 8 * LARGE);
  assert_int_equal(tn__tally_bytes(first) + tn__tally_bytes(second), 0);
  tn__tally_close(first);
  tn__tally_close(second);
}

static void what_is_not_marked_changes_nothing(void **state) {
  (void)state;
  tn_tally tally = open_and_enter();
  tn__tally_add(heap, 1000); /* small */
  tn__tally_enter(0);
  tn__tally_add(heap + PAGE, LARGE);
  tn__tally_enter(tally);
  assert_int_equal(tn__tally_bytes(tally), 0);
  tn__tally_begin_small(tally);
  tn__tally_add(heap + 32, 248);
  tn__tally_add(heap + 32, 248); /* as by operator new, after its own call to malloc */
  tn__tally_end_small(tally);
  assert_int_equal(tn__tally_remove(heap), 0);
  assert_int_equal(tn__tally_remove(NULL), 0);
  assert_int_equal(tn__tally_bytes(tally), 256);
  assert_int_not_equal(tn__tally_remove(heap + 32), 0);
  assert_int_equal(tn__tally_bytes(tally), 0);
  tn__tally_close(tally);
}

static void what_a_closed_tally_leaves_is_never_anothers(void **state) {
  (void)state;
  for (int i = 0; i < 70000; i++) { /* more than there are indices */
    tn_tally tally = open_and_enter();
    assert_true(tally != 0 && tn__tally_bytes(tally) == 0);
    tn__tally_add(heap + (size_t)64 * (i % 5000), TN_TALLY_LARGE);
    tn__tally_close(tally);
    tn__tally_add(heap + LARGE, LARGE); /* by a thread that outlives it */
    tn__tally_tidy(1024);
  }
  assert_int_equal(tn__tally_remove(heap + LARGE), 0);
}

static void a_block_alone_on_its_page_leaves_slack(void **state) {
  (void)state;
  tn_tally tally = open_and_enter();
  tn__tally_begin_small(tally);
  for (size_t i = 0; i < 256; i++) {
    tn__tally_add(heap + i * tn__page_size(), 248);
  }
  tn__tally_end_small(tally);
  tn__tally_tidy(sizeof heap);
  assert_in_range(tn__tally_slack(), 256 * (tn__page_size() - 256), 280 * tn__page_size());
  tn__tally_close(tally);
  assert_int_equal(tn__tally_slack(), 0);
}

static void tiny_blocks_are_counted_by_a_sample(void **state) {
  (void)state;
  enum { COUNT = 10000 };
  for (size_t apart = 32; apart <= 192; apart += 16) {
    tn_tally tally = open_and_enter();
    tn__tally_begin_small(tally);
    for (size_t i = 0; i < COUNT; i++) {
      tn__tally_add(heap + i * apart, apart - 8);
    }
    tn__tally_end_small(tally);
    assert_in_range(tn__tally_bytes(tally), COUNT * apart * 95 / 100, COUNT * apart * 105 / 100);
    for (size_t i = 0; i < COUNT; i++) {
      tn__tally_remove(heap + i * apart);
    }
    assert_int_equal(tn__tally_bytes(tally), 0);
    tn__tally_close(tally);
  }
}

static _Atomic int finished;

static void *churn(void *part) {
  tn_tally tally = open_and_enter();
  bool right = true;
  tn__tally_begin_small(tally);
  for (int round = 0; round < 100; round++) {
    for (size_t i = 0; i < BLOCKS; i++) {
      tn__tally_add((char *)part + i * 4096, 248);
    }
    right &= tn__tally_bytes(tally) == (uint64_t)BLOCKS * 256;
    for (size_t i = 0; i < BLOCKS; i++) {
      tn__tally_remove((char *)part + i * 4096);
    }
    right &= tn__tally_bytes(tally) == 0;
  }
  tn__tally_end_small(tally);
  tn__tally_close(tally);
  finished++;
  return right ? part : NULL;
}

static void tidying_beside_other_threads_loses_no_mark(void **state) {
  (void)state;
  pthread_t threads[THREADS];
  for (size_t i = 0; i < THREADS; i++) {
    assert_int_equal(pthread_create(&threads[i], NULL, churn, heap + 64 * i), 0);
  }
  while (finished < THREADS) {
    tn__tally_tidy(sizeof heap);
  }
  for (int i = 0; i < THREADS; i++) {
    void *right = NULL;
    pthread_join(threads[i], &right);
    assert_non_null(right);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_block_comes_off_its_own_tally_on_any_thread),
      cmocka_unit_test(what_is_not_marked_changes_nothing),
      cmocka_unit_test(what_a_closed_tally_leaves_is_never_anothers),
      cmocka_unit_test(a_block_alone_on_its_page_leaves_slack),
      cmocka_unit_test(tiny_blocks_are_counted_by_a_sample),
      cmocka_unit_test(tidying_beside_other_threads_loses_no_mark),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

/* The pool of pages, through borrowers and tensors. */
#include <string.h>

#include "fake/child.h"
#include "fake/fake.h"
#include "memory/page_pool.h"

enum { MEBI = 1 << 20, SLACK = 64 << 10, THREADS = 4 };

static tn_borrower new_borrower(uint64_t cap) {
  return (tn_borrower){.ledger = tn__ledger_new(cap)};
}

static void end(tn_borrower *borrower) {
  tn__borrower_end(borrower);
  assert_int_equal(tn__ledger_now(borrower->ledger, TN_SCRATCH), 0);
  tn__ledger_release(borrower->ledger);
  tn__page_pool_drain();
}

static tn_status use(tn_borrower *borrower, size_t bytes) {
  void *block = NULL;
  tn_status status = tn__borrow(borrower, bytes, false, &block, E);
  if (status == TN_OK) {
    tn__page_pool_release(block);
  }
  tn__borrower_rest(borrower);
  return status;
}

static uint64_t scratch_of(const tn_borrower *borrower) {
  return tn__ledger_now(borrower ? borrower->ledger : NULL, TN_SCRATCH);
}

TEST(free_pages_are_the_processs_and_show_on_the_last_model_to_run) {
  tn_set_idle_trim(0);
  tn_borrower large = new_borrower(0), small = new_borrower(2 * MEBI);
  assert_ok(use(&large, 8 * MEBI));
  assert_int_equal(scratch_of(&large), 8 * MEBI);
  assert_ok(use(&small, 2 * MEBI));
  assert_int_equal(scratch_of(&large), 0);
  assert_int_equal(scratch_of(&small), 2 * MEBI);
  assert_in_range(scratch_of(NULL), 8 * MEBI, 8 * MEBI + SLACK);
  /* Pages that are there already still count against a cap. */
  assert_fails(use(&small, 3 * MEBI), TN_OVER_BUDGET, "cap");
  assert_in_range(tn__page_pool_give_back(3 * MEBI), 3 * MEBI, 3 * MEBI + 4 * SLACK);
  assert_in_range(tn__page_pool_spare(), 5 * MEBI - 4 * SLACK, 5 * MEBI + SLACK);
  end(&large);
  end(&small);
  assert_int_equal(scratch_of(NULL), 0);
}

TEST(a_tensors_pages_wait_for_reuse_only_while_there_are_runs) {
  tn_set_idle_trim(0);
  tn_value_release(make_tensor(TN_UINT8, SHAPE(MEBI), NULL));
  assert_int_equal(scratch_of(NULL), 0);
  tn_model model = load_fake("");
  assert_ok(run_once(model));
  tn_value tensor = make_tensor(TN_UINT8, SHAPE(MEBI), NULL);
  char *data = memset(look_at(tensor).data, 1, MEBI);
  assert_at_most(scratch_of(NULL), SLACK);
  tn_value_release(tensor);
  assert_true(scratch_of(NULL) >= MEBI);
  tensor = make_tensor(TN_UINT8, SHAPE(MEBI), NULL);
  assert_ptr_equal(look_at(tensor).data, data);
  assert_null(memchr(data, 1, MEBI));
  tn_model_dispose(model, 0);
  tn_value_release(tensor);
  assert_int_equal(scratch_of(NULL), 0);
}

TEST(pages_that_smaller_work_leaves_unused_go_back) {
  tn_set_idle_trim(40);
  tn_borrower large = new_borrower(0), small = new_borrower(0);
  uint64_t began = tn__now();
  assert_ok(use(&large, 8 * MEBI));
  wait_until(use(&small, MEBI) == TN_OK && scratch_of(NULL) <= MEBI + SLACK);
  assert_true(tn__now() - began >= 40 * TN_MS);
  wait_until(scratch_of(NULL) == 0 && scratch_of(&small) == 0);
  wait_until(threads_have_ended());
  end(&large);
  end(&small);
}

typedef struct {
  tn_borrower *borrower;
  uint64_t random;
  long faults;
} user;

static _Atomic bool enough;

/* Half of its blocks become outputs. */
static void *churn(void *context) {
  user *self = context;
  for (int i = 0; i < 500 || !enough; i++) {
    size_t bytes = TN_POOLED_FROM + next_random(&self->random) % (256 << 10);
    unsigned char fill = (unsigned char)next_random(&self->random);
    void *block = NULL;
    if (tn__borrow(self->borrower, bytes, false, &block, NULL) != TN_OK) {
      self->faults++;
      continue;
    }
    unsigned char *data = memset(block, fill, bytes);
    if (i % 2) {
      self->faults += !tn__borrower_hand_over(self->borrower, block, bytes);
      tn__page_pool_release(block);
    }
    tn__borrower_rest(self->borrower);
    if (i % 50 == 0) {
      tn__page_pool_drain();
    } else if (i % 7 == 0) {
      tn__page_pool_give_back(bytes);
    }
    self->faults += data[0] != fill || memcmp(data, data + 1, bytes - 1) != 0;
    tn__page_pool_release(block);
  }
  return NULL;
}

static void beside_threads(void (*meanwhile)(void)) {
  tn_set_idle_trim(1);
  tn_borrower borrowers[] = {new_borrower(0), new_borrower(0)};
  user users[THREADS];
  pthread_t threads[THREADS];
  enough = false;
  for (int i = 0; i < THREADS; i++) {
    users[i] = (user){&borrowers[i % 2], .random = 1 + (uint64_t)i};
    assert_int_equal(pthread_create(&threads[i], NULL, churn, &users[i]), 0);
  }
  if (meanwhile) {
    meanwhile();
  }
  enough = true;
  for (int i = 0; i < THREADS; i++) {
    pthread_join(threads[i], NULL);
    assert_int_equal(users[i].faults, 0);
  }
  end(&borrowers[0]);
  end(&borrowers[1]);
  assert_int_equal(scratch_of(NULL), 0);
}

TEST(serves_threads_at_once) { beside_threads(NULL); }

static void use_in_child(void) {
  tn_borrower borrower = new_borrower(0);
  require(tn__page_pool_spare() <= SLACK);
  require(use(&borrower, 8 * MEBI) == TN_OK);
  while (tn__page_pool_spare() > SLACK) {
    sleep_ms(1);
  }
  end_child(0);
}

static void fork_often(void) {
  for (int i = 0; i < 20; i++) {
    assert_int_equal(status_of_child(use_in_child), 0);
  }
}

TEST(a_child_forked_at_any_moment_has_a_drained_pool_that_works) { beside_threads(fork_often); }

int main(void) {
#if defined(__SANITIZE_THREAD__) || defined(__SANITIZE_ADDRESS__)
  cmocka_set_skip_filter("*fork*"); /* their own locks do not survive one */
#endif
  const struct CMUnitTest tests[] = {
      fake_test(free_pages_are_the_processs_and_show_on_the_last_model_to_run),
      fake_test(a_tensors_pages_wait_for_reuse_only_while_there_are_runs),
      fake_test(pages_that_smaller_work_leaves_unused_go_back), fake_test(serves_threads_at_once),
      fake_test(a_child_forked_at_any_moment_has_a_drained_pool_that_works)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}

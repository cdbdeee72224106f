#include <signal.h>

#include "os/os.h"
#include "support/support.h"

enum { ROUNDS = 2000 };

static tn_bell bells[2];
static _Atomic int turn;

static void ring(int signal) {
  (void)signal;
  tn_bell_ring(&bells[0]); /* NOLINT(bugprone-signal-handler) */
}

static void a_ring_is_kept_for_one_wait(void **state) {
  (void)state;
  signal(SIGUSR1, ring);
  raise(SIGUSR1);
  assert_int_not_equal(bells[0].state, 0);
  tn_bell_wait(&bells[0]);
  assert_int_equal(bells[0].state, 0);
  tn_bell_ring(NULL);
  tn_bell_wait(NULL);
}

static void *play(void *bell) {
  int side = bell == &bells[1];
  for (int own = side; own < 2 * ROUNDS; own += 2) {
    while (turn != own) {
      tn_bell_wait(bell);
    }
    turn++;
    tn_bell_ring(&bells[!side]);
  }
  return NULL;
}

/* A lost one would leave both asleep. */
static void no_ring_is_lost(void **state) {
  (void)state;
  tn_thread other;
  assert_true(tn__thread_start(&other, play, &bells[1]));
  play(&bells[0]);
  tn__thread_join(other);
  assert_int_equal(turn, 2 * ROUNDS);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(a_ring_is_kept_for_one_wait),
                                     cmocka_unit_test(no_ring_is_lost)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}

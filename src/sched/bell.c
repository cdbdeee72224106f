#include "os/wait.h"
#include "tenure.h"

enum { QUIET, RUNG, AWAITED };

static _Atomic uint32_t *state_of(tn_bell *bell) { return (_Atomic uint32_t *)&bell->state; }

void tn_bell_ring(tn_bell *bell) {
  if (bell && atomic_exchange(state_of(bell), RUNG) == AWAITED) {
    tn__wake_all(state_of(bell));
  }
}

void tn_bell_wait(tn_bell *bell) {
  if (!bell) {
    return;
  }
  uint32_t seen = QUIET;
  atomic_compare_exchange_strong(state_of(bell), &seen, AWAITED);
  if (seen != RUNG) {
    tn__wait(state_of(bell), AWAITED, TN_NEVER);
  }
  atomic_compare_exchange_strong(state_of(bell), &(uint32_t){RUNG}, QUIET);
}

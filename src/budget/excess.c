#include "budget/excess.h"

enum { SMALL_SHARE = 8, LEAST_EXCESS = 4 << 20, FIRST_PATIENCE = 2, MOST_PATIENCE = 64 };

/* By this run's input, or by what the last one needed, where the engine counts that. */
static bool seems_small(const tn_excess *excess, const tn_ledger *ledger, uint64_t input_bytes) {
  uint64_t spare = tn__ledger_spare(ledger);
  uint64_t scratch = spare >= LEAST_EXCESS ? tn__ledger_now(ledger, TN_SCRATCH) : 0;
  return input_bytes < excess->largest_input / SMALL_SHARE ||
         (scratch && spare > scratch - scratch / SMALL_SHARE);
}

bool tn__excess_is_due(tn_excess *excess, const tn_ledger *ledger, uint64_t input_bytes) {
  if (!seems_small(excess, ledger, input_bytes)) {
    if (excess->small_runs) {
      excess->small_runs = 0;
    }
    return false;
  }
  uint32_t patience = excess->patience ? excess->patience : FIRST_PATIENCE;
  if (++excess->small_runs < patience) {
    return false;
  }
  excess->small_runs = 0;
  if (tn__ledger_now(ledger, TN_SCRATCH) + tn__ledger_loose(ledger) < LEAST_EXCESS) {
    excess->largest_input = input_bytes;
    return false;
  }
  /* Each time takes longer, so that sizes which keep changing do not keep paying for a trim. */
  excess->patience = patience < MOST_PATIENCE ? 2 * patience : patience;
  return true;
}

void tn__excess_note_run(tn_excess *excess, uint64_t input_bytes) {
  if (input_bytes > excess->largest_input) {
    excess->largest_input = input_bytes;
  }
}

void tn__excess_restart(tn_excess *excess, tn_ledger *ledger) {
  excess->largest_input = 0;
  excess->small_runs = 0;
  tn__ledger_set_spare(ledger, 0);
}

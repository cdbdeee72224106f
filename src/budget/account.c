#include "budget/account.h"

void tn__account_open(tn_account *account, bool visible) {
  *account = (tn_account){.tally = visible && tn__tally_sees_libraries ? tn__tally_open() : 0};
}

static uint64_t beyond(uint64_t bytes, uint64_t limit) { return bytes > limit ? bytes - limit : 0; }

static tn_heap_change book(tn_ledger *ledger, uint64_t weights, uint64_t scratch) {
  int64_t change = tn__ledger_estimate(ledger, TN_WEIGHTS, weights) +
                   tn__ledger_estimate(ledger, TN_SCRATCH, scratch);
  return change > 0 ? (tn_heap_change){.grown = (uint64_t)change}
                    : (tn_heap_change){.shrunk = (uint64_t)-change};
}

tn_heap_change tn__account_settle(tn_account *account, tn_ledger *ledger) {
  if (!account->tally) {
    return book(ledger, account->assumed + tn__ledger_believed(ledger, TN_WEIGHTS),
                tn__ledger_believed(ledger, TN_SCRATCH));
  }
  uint64_t now = tn__tally_bytes(account->tally);
  uint64_t scratch = beyond(now, account->weights);
  tn_heap_change change = book(ledger, now - scratch, scratch);
  change.passing = beyond(tn__tally_take_peak(account->tally), now);
  if (change.grown || change.shrunk) {
    tn__tally_tidy(change.grown + change.shrunk);
  }
  return change;
}

tn_heap_change tn__account_settle_load(tn_account *account, tn_ledger *ledger, uint64_t files,
                                       bool counts_scratch) {
  account->weights = counts_scratch ? UINT64_MAX
                                    : beyond(tn__tally_bytes(account->tally),
                                             tn__ledger_believed(ledger, TN_SCRATCH));
  uint64_t copied = tn__ledger_believed(ledger, TN_WEIGHTS) ? 0 : files;
  account->assumed = beyond(copied, tn__ledger_now(ledger, TN_WEIGHTS));
  tn_heap_change change = tn__account_settle(account, ledger);
  /* An engine that parses a model frees about as much as the files hold, once it has the weights.
   */
  change.passing = account->tally ? change.passing : copied;
  return change;
}

uint64_t tn__account_close(tn_account *account, const tn_ledger *ledger) {
  tn_tally tally = account->tally;
  uint64_t most = tally ? tn__tally_take_peak(tally) : tn__ledger_in_heap(ledger);
  *account = (tn_account){0};
  if (tally) {
    tn__tally_close(tally);
    tn__tally_tidy(most);
  }
  return most;
}

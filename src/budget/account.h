/* Puts on a model's ledger what its instance has in the C heap: by a count of the engine's own
 * allocations, or where those cannot be seen, by what the engine believes. The size of the process
 * plays no part. */
#ifndef TN_ACCOUNT_H
#define TN_ACCOUNT_H

#include "base/ledger.h"
#include "os/tally.h"

/* Zero while there is no instance. Parallel runs may settle it; all else needs them gone. */
typedef struct {
  tn_tally tally;   /* zero if the engine's allocations cannot be seen */
  uint64_t weights; /* what is in the heap beyond this is scratch */
  uint64_t assumed; /* the weights, if they are neither counted nor believed */
} tn_account;

typedef struct {
  uint64_t grown, shrunk;
  uint64_t passing; /* taken and freed again since the last settling */
} tn_heap_change;

/* `visible` says whether the engine's library was opened by tenure. */
void tn__account_open(tn_account *account, bool visible);
/* After the engine's `create`. `files` is how much of the model the engine must have copied. An
 * engine that `counts_scratch` has none in the heap. */
tn_heap_change tn__account_settle_load(tn_account *account, tn_ledger *ledger, uint64_t files,
                                       bool counts_scratch);
/* After a run or a trim. Nearly free if nothing has changed. */
tn_heap_change tn__account_settle(tn_account *account, tn_ledger *ledger);
/* After the engine's `destroy`. Returns the most that it had in the heap since the last settling.
 */
uint64_t tn__account_close(tn_account *account, const tn_ledger *ledger);

#endif

/* Noticing that a model still holds the scratch of a huge input, long after it. */
#ifndef TN_EXCESS_H
#define TN_EXCESS_H

#include "base/ledger.h"

/* Parallel runs share it. */
typedef struct {
  _Atomic uint64_t largest_input; /* bytes, since the last load or trim */
  _Atomic uint32_t small_runs;    /* in a row */
  _Atomic uint32_t patience;      /* how many of those it takes to trim */
} tn_excess;

/* Whether runs have been so much smaller, for so long, that this one should trim first. */
bool tn__excess_is_due(tn_excess *excess, const tn_ledger *ledger, uint64_t input_bytes);
void tn__excess_note_run(tn_excess *excess, uint64_t input_bytes);
/* After a load or a trim. */
void tn__excess_restart(tn_excess *excess, tn_ledger *ledger);

#endif

/* What one model holds, and through it what the process holds. Safe from any thread. */
#ifndef TN_LEDGER_H
#define TN_LEDGER_H

#include "base/mapped_files.h"
#include "tenure.h"

typedef struct tn_ledger tn_ledger;
typedef enum { TN_WEIGHTS, TN_SCRATCH, TN_TENSORS, TN_PART_COUNT } tn_part;

/* ---- For engines ----------------------------------------------------------------------------- */

/* Whether `bytes` more fit under the model's cap and the budget; otherwise TN_OVER_BUDGET. It may
 * trim or suspend other models and call listeners, so hold no lock of your own. Records nothing,
 * and never waits. A run that is refused may be made again, so it must have had no effect yet. */
tn_status tn__ledger_admit(tn_ledger *ledger, uint64_t bytes, tn_error *error);
/* For a load that is about to take roughly `bytes` from the C heap. It makes room as the above
 * does, but as this is only an estimate, it fails only so that the load is made again alone. */
tn_status tn__ledger_foresee(tn_ledger *ledger, uint64_t bytes, tn_error *error);
/* As tn__ledger_admit, for the cap alone, for bytes that the process already holds. It calls
 * nothing. */
tn_status tn__ledger_check_cap(const tn_ledger *ledger, uint64_t bytes, tn_error *error);
/* Records bytes that were counted as they became resident, or (if negative) went back. A NULL
 * ledger means the process alone. Takes no lock. */
void tn__ledger_add(tn_ledger *ledger, tn_part part, int64_t bytes);
/* What the instance has in the C heap, as far as the engine can tell. It stands in for a count
 * where the system allows none. */
void tn__ledger_believe(tn_ledger *ledger, tn_part part, uint64_t bytes);
/* The files that the instance keeps mapped, to add to. They are forgotten when it is destroyed. */
tn_mapped_files *tn__ledger_mapped(tn_ledger *ledger);
/* How much of what is recorded is resident in a worker, and so not in this process. */
void tn__ledger_set_elsewhere(tn_ledger *ledger, uint64_t bytes);
/* How much of the scratch the last run did not need, for an engine that can tell. */
void tn__ledger_set_spare(tn_ledger *ledger, uint64_t bytes);
/* For something that outlives its instance. Whatever is left on a ledger's weights and scratch is
 * written off when the instance is destroyed, so add nothing after that. */
tn_ledger *tn__ledger_retain(tn_ledger *ledger);
void tn__ledger_release(tn_ledger *ledger);
uint64_t tn__ledger_now(const tn_ledger *ledger, tn_part part);

/* ---- For the core. Here too, a NULL ledger reads as the process's. --------------------------- */

tn_ledger *tn__ledger_new(uint64_t cap);
size_t tn__ledger_count(void);
/* Sets the part of a figure that is in the C heap, where not every byte that is taken is resident.
 * Returns the change. */
int64_t tn__ledger_estimate(tn_ledger *ledger, tn_part part, uint64_t bytes);
uint64_t tn__ledger_in_heap(const tn_ledger *ledger);
uint64_t tn__ledger_believed(const tn_ledger *ledger, tn_part part);
/* What runs took from the C heap and freed again, which may stay resident until the next trim. It
 * takes room in the budget, but is in no figure. */
void tn__ledger_set_loose(tn_ledger *ledger, uint64_t bytes);
uint64_t tn__ledger_loose(const tn_ledger *ledger);
uint64_t tn__ledger_footprint(const tn_ledger *ledger); /* weights and scratch */
/* The largest footprint that tn__ledger_admit has allowed since the last call. */
uint64_t tn__ledger_take_most_asked(tn_ledger *ledger);
uint64_t tn__ledger_elsewhere(void); /* in all workers */
uint64_t tn__ledger_spare(const tn_ledger *ledger);
uint64_t tn__ledger_total(const tn_ledger *ledger);
/* Puts on a model's ledger bytes that are already on the process's, or takes them off it. */
void tn__ledger_claim(tn_ledger *ledger, tn_part part, int64_t bytes);
/* Leaves `kept` bytes of weights, and no scratch. */
void tn__ledger_write_off(tn_ledger *ledger, uint64_t kept);
void tn__ledger_report(const tn_ledger *ledger, tn_memory *memory);
uint64_t tn__ledger_cap(const tn_ledger *ledger);
void tn__ledger_lift_cap(tn_ledger *ledger);

/* The limit on all ledgers together, or zero. `grow` is the budget's half of tn__ledger_admit. */
typedef tn_status tn_grower(const tn_ledger *ledger, uint64_t bytes, bool sure, tn_error *error);
void tn__ledger_set_budget(uint64_t bytes, tn_grower *grow);
uint64_t tn__ledger_budget(void);
/* TN_OVER_BUDGET, for a model that needs `own` bytes beside those that cannot be shed. */
tn_status tn__ledger_refuse(uint64_t own, uint64_t unsheddable, tn_error *error);

#endif

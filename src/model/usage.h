/* Estimates of the memory that nobody counted, and what runs have shown that a model needs. */
#ifndef TN_USAGE_H
#define TN_USAGE_H

#include "base/ledger.h"
#include "describe/description.h"
#include "model/gauge.h"

typedef struct tn_tenant tn_tenant;

/* Parallel runs share it. */
typedef struct {
  _Atomic uint64_t last_used;
  _Atomic uint64_t largest_input; /* bytes, since the last load or trim */
  _Atomic uint32_t watched_runs;  /* since then, or since an input larger than that */
  _Atomic uint32_t small_runs;    /* in a row */
  _Atomic uint32_t patience;      /* how many of those it takes to trim */
  _Atomic uint64_t loading_peak;  /* beyond what a suspended model takes */
  _Atomic uint64_t after_run;     /* its footprint after the last watched run */
  _Atomic uint64_t after_run_input;
  _Atomic uint64_t undisturbed_load; /* estimates, for tn__usage_charge */
  _Atomic uint64_t undisturbed_run;
  _Atomic bool trimmed;
} tn_usage;

/* Before a load under a limit: an engine that reused the host's free pages would seem to take none.
 */
void tn__usage_prepare_load(const tn_tenant *tenant);
/* Drops what loading alone needed, puts what stays on the ledger, and ends the gauge. `freed` is
 * what earlier attempts gave to the C heap. */
void tn__usage_settle_load(tn_tenant *tenant, const tn_description *description,
                           const tn_gauge *gauge, uint64_t freed);
/* Ends the gauge, and moves the model's estimate of `part` by its change. Where other models were
 * at work meanwhile, `*undisturbed` (if not zero) is a better figure, and is used; where none was,
 * it is set. */
void tn__usage_charge(tn_tenant *tenant, const tn_gauge *gauge, tn_part part,
                      _Atomic uint64_t *undisturbed);

/* Whether runs have been so much smaller, for so long, that this run should trim first. */
bool tn__usage_has_excess(tn_tenant *tenant, uint64_t input_bytes);
/* Whether this run may make the instance grow, and so is worth watching. */
bool tn__usage_may_grow(tn_tenant *tenant, uint64_t input_bytes);
void tn__usage_restart(tn_tenant *tenant);

#endif

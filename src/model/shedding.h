/* Trimming and suspending models unasked, to make room under the budget. */
#ifndef TN_SHEDDING_H
#define TN_SHEDDING_H

#include "model/tenant.h"

bool tn__may_suspend_unasked(const tn_tenant *tenant);
/* Trims or suspends, if that takes no waiting. False if the model is in use. */
bool tn__shed(tn_tenant *tenant, bool suspend, const char *cause);
/* What the models hold that may not be suspended, but for that of `spared`. */
uint64_t tn__unsheddable_bytes(const tn_ledger *spared);

/* Zero lifts it. Sheds at once. */
void tn__budget_set(uint64_t bytes);

#endif

/* Trimming and suspending models unasked, to make room under the budget. */
#ifndef TN_SHEDDING_H
#define TN_SHEDDING_H

#include "model/tenant.h"

bool tn__may_suspend_unasked(const tn_tenant *tenant);
/* Trims or suspends, if that takes no waiting. False if the model is in use. */
bool tn__shed(tn_tenant *tenant, bool suspend, const char *cause);

/* Zero lifts it. Sheds at once. */
void tn__budget_set(uint64_t bytes);

#endif

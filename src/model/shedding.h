/* Trimming and suspending models unasked, to make room under the budget. */
#ifndef TN_SHEDDING_H
#define TN_SHEDDING_H

#include "model/tenant.h"

bool tn__may_suspend_unasked(const tn_tenant *tenant);
/* Trims or suspends, if that takes no waiting. False if the model is in use. */
bool tn__shed(tn_tenant *tenant, bool suspend, const char *cause);

/* Zero lifts it. Sheds at once. */
void tn__budget_set(uint64_t bytes);
/* Sheds for `bytes` that are about to be taken but on no ledger yet, as far as that helps. */
void tn__budget_make_room(const tn_tenant *tenant, uint64_t bytes);
/* The same, and sheds for them until tn__budget_unreserve is given the result. A reservation is a
 * guess, so nothing is refused for it. */
uint64_t tn__budget_reserve(const tn_tenant *tenant, uint64_t bytes);
void tn__budget_unreserve(uint64_t bytes);
/* What to reserve for something never seen before: at least what is likely, and the worst case as
 * far as that is a small part of the budget. */
uint64_t tn__budget_guess(uint64_t likely, uint64_t at_worst);

void tn__budget_after_fork(void);

#endif

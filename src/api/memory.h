#ifndef TN_API_MEMORY_H
#define TN_API_MEMORY_H

#include "tenure.h"

/* Before a load. Sets the budget from TENURE_BUDGET, unless one has been set or lifted. */
tn_status tn__budget_from_environment(tn_error *error);

#endif

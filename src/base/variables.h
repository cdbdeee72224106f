/* Amounts that users set in the environment. Each leaves its result alone if the variable is unset,
 * and fails, naming it, if it is not understood. */
#ifndef TN_VARIABLES_H
#define TN_VARIABLES_H

#include "tenure.h"

/* "30" or "0.5", rounded up to whole milliseconds. */
tn_status tn__env_seconds(const char *name, uint64_t *milliseconds, tn_error *error);
/* "1000", "512M" or "1.5GiB" sets `*bytes`, and "50%" sets `*share`. */
tn_status tn__env_size(const char *name, uint64_t *bytes, double *share, tn_error *error);
tn_status tn__env_switch(const char *name, bool *on, tn_error *error);

#endif

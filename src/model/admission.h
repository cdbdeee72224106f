/* A turn's way through the budget. It waits for room outside its gate, so that its own model can be
 * shed for those ahead of it. */
#ifndef TN_ADMISSION_H
#define TN_ADMISSION_H

#include "model/tenant.h"

typedef struct tn_work {
  tn_tenant *tenant;
  tn_turn *turn; /* inside */
  /* It may be called a second time, if the first failed with TN_OVER_BUDGET. */
  tn_status (*perform)(const struct tn_work *work, tn_error *error);
  bool runs; /* or else it only loads */
  uint64_t input_bytes;
} tn_work;

/* Does the work once there is room for it. After a failure the turn may be outside, and is only to
 * leave. */
tn_status tn__admit(const tn_work *work, tn_error *error);

#endif

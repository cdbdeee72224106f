/* Which kind of processor this is. */
#ifndef TN_OS_PROCESSOR_H
#define TN_OS_PROCESSOR_H

#include "os/common.h"

/* Its model and features, which engines choose their kernels and their weights' layout by. Only to
 * be compared. */
typedef struct {
  uint64_t words[16];
} tn_processor;

tn_processor tn__processor(void);

#endif

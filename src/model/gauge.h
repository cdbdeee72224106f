/* Watches the process's resident memory that is on no ledger, whose change is what an engine took
 * or gave back. A gauge is read on the thread that started it. */
#ifndef TN_GAUGE_H
#define TN_GAUGE_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
  int64_t unexplained;
  uint64_t touched;
  uint64_t gauges_before;
  bool alone;
} tn_gauge;

tn_gauge tn__gauge_start(void);
int64_t tn__gauge_change(const tn_gauge *gauge);
uint64_t tn__gauge_growth(const tn_gauge *gauge);  /* the change, or zero for a fall */
uint64_t tn__gauge_touched(const tn_gauge *gauge); /* bytes that this thread made resident */
/* Returns whether it was the only gauge all along. */
bool tn__gauge_end(const tn_gauge *gauge);

void tn__gauges_after_fork(void);

#endif

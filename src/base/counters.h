/* What has happened to one model, and through it in the process. Safe from any thread. */
#ifndef TN_COUNTERS_H
#define TN_COUNTERS_H

#include "tenure.h"

typedef enum {
  TN_RUNS,
  TN_FAILURES,
  TN_RESUMES,
  TN_SHEDS,
  TN_RELOADS,
  TN_RUNNING_NS,
  TN_WAITING_NS,
  TN_COUNTER_COUNT
} tn_counter;

typedef struct {
  _Atomic uint64_t counts[TN_COUNTER_COUNT];
} tn_counters;

void tn__count(tn_counters *counters, tn_counter counter, uint64_t more);
/* NULL is the process. */
tn_stats tn__counted(const tn_counters *counters);
/* A forked child starts from zero, so that the sum over a server's workers is right. */
void tn__counters_clear(tn_counters *counters);

#endif

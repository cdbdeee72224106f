#include "base/counters.h"

#include <stdatomic.h>

static tn_counters process;

void tn__count(tn_counters *counters, tn_counter counter, uint64_t more) {
  if (more) {
    atomic_fetch_add_explicit(&counters->counts[counter], more, memory_order_relaxed);
    atomic_fetch_add_explicit(&process.counts[counter], more, memory_order_relaxed);
  }
}

tn_stats tn__counted(const tn_counters *counters) {
  const _Atomic uint64_t *counts = (counters ? counters : &process)->counts;
  return (tn_stats){.size = sizeof(tn_stats),
                    .failures = counts[TN_FAILURES],
                    .runs = counts[TN_RUNS],
                    .resumes = counts[TN_RESUMES],
                    .sheds = counts[TN_SHEDS],
                    .reloads = counts[TN_RELOADS],
                    .running_ns = counts[TN_RUNNING_NS],
                    .waiting_ns = counts[TN_WAITING_NS]};
}

void tn__counters_clear(tn_counters *counters) {
  for (int i = 0; i < TN_COUNTER_COUNT; i++) {
    (counters ? counters : &process)->counts[i] = 0;
  }
}

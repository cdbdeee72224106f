#include "model/gauge.h"

#include "source/source.h"

static _Atomic uint64_t gauges_started;
static _Atomic uint32_t gauges_open;

static int64_t unexplained_bytes(void) {
  return (int64_t)(tn__resident_bytes() + tn__mapped_file_bytes() + tn__ledger_elsewhere()) -
         (int64_t)tn__ledger_total(NULL);
}

tn_gauge tn__gauge_start(void) {
  tn_gauge gauge = {.touched = tn__touched_bytes(), .gauges_before = gauges_started++};
  gauge.alone = gauges_open++ == 0;
  gauge.unexplained = unexplained_bytes();
  return gauge;
}

int64_t tn__gauge_change(const tn_gauge *gauge) { return unexplained_bytes() - gauge->unexplained; }

uint64_t tn__gauge_growth(const tn_gauge *gauge) {
  int64_t change = tn__gauge_change(gauge);
  return change > 0 ? (uint64_t)change : 0;
}

uint64_t tn__gauge_touched(const tn_gauge *gauge) { return tn__touched_bytes() - gauge->touched; }

bool tn__gauge_end(const tn_gauge *gauge) {
  bool alone = gauge->alone && gauges_started == gauge->gauges_before + 1;
  gauges_open--;
  return alone;
}

void tn__gauges_after_fork(void) { gauges_open = 0; }

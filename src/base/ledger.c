#include "base/ledger.h"

#include <stdio.h>

#include "base/error.h"

struct tn_ledger {
  _Atomic int64_t now[TN_PART_COUNT];
  _Atomic int64_t estimated[TN_PART_COUNT]; /* a share of `now` */
  _Atomic int64_t peak[TN_PART_COUNT];
  _Atomic int64_t peak_total;
  _Atomic int64_t elsewhere;
  _Atomic int64_t loose;
  _Atomic uint64_t spare;
  _Atomic size_t references;
  _Atomic uint64_t cap;
  _Atomic uint64_t most_asked;
  _Atomic uint64_t believed[TN_PART_COUNT];
  tn_mapped_files mapped;
};

static tn_ledger process;

static const tn_ledger *or_process(const tn_ledger *ledger) { return ledger ? ledger : &process; }

static uint64_t at_least_zero(int64_t bytes) { return bytes > 0 ? (uint64_t)bytes : 0; }

static _Atomic size_t count;

size_t tn__ledger_count(void) { return count; }

tn_ledger *tn__ledger_new(uint64_t cap) {
  tn_ledger *ledger = tn__alloc(1, sizeof *ledger);
  if (ledger) {
    ledger->references = 1;
    ledger->cap = cap;
    count++;
  }
  return ledger;
}

tn_ledger *tn__ledger_retain(tn_ledger *ledger) {
  ledger->references++;
  return ledger;
}

void tn__ledger_release(tn_ledger *ledger) {
  if (ledger && --ledger->references == 0) {
    count--;
    tn__free(ledger);
  }
}

static void raise_peak(_Atomic int64_t *peak, int64_t now) {
  for (int64_t seen = *peak; now > seen && !atomic_compare_exchange_weak(peak, &seen, now);) {
  }
}

static void record(tn_ledger *ledger, tn_part part, int64_t bytes) {
  int64_t now = atomic_fetch_add(&ledger->now[part], bytes) + bytes;
  if (bytes > 0) {
    raise_peak(&ledger->peak[part], now);
    raise_peak(&ledger->peak_total, (int64_t)tn__ledger_total(ledger));
  }
}

void tn__ledger_add(tn_ledger *ledger, tn_part part, int64_t bytes) {
  record(&process, part, bytes);
  if (ledger) {
    record(ledger, part, bytes);
  }
}

void tn__ledger_claim(tn_ledger *ledger, tn_part part, int64_t bytes) {
  record(ledger, part, bytes);
}

int64_t tn__ledger_estimate(tn_ledger *ledger, tn_part part, uint64_t bytes) {
  if (ledger->estimated[part] == (int64_t)bytes) {
    return 0;
  }
  int64_t change = (int64_t)bytes - atomic_exchange(&ledger->estimated[part], (int64_t)bytes);
  process.estimated[part] += change;
  tn__ledger_add(ledger, part, change);
  return change;
}

uint64_t tn__ledger_in_heap(const tn_ledger *ledger) {
  return at_least_zero(ledger->estimated[TN_WEIGHTS] + ledger->estimated[TN_SCRATCH]);
}

void tn__ledger_believe(tn_ledger *ledger, tn_part part, uint64_t bytes) {
  ledger->believed[part] = bytes;
}

uint64_t tn__ledger_believed(const tn_ledger *ledger, tn_part part) {
  return ledger->believed[part];
}

void tn__ledger_set_loose(tn_ledger *ledger, uint64_t bytes) {
  process.loose += (int64_t)bytes - atomic_exchange(&ledger->loose, (int64_t)bytes);
}

uint64_t tn__ledger_loose(const tn_ledger *ledger) {
  return at_least_zero(or_process(ledger)->loose);
}

tn_mapped_files *tn__ledger_mapped(tn_ledger *ledger) { return &ledger->mapped; }

void tn__ledger_set_elsewhere(tn_ledger *ledger, uint64_t bytes) {
  process.elsewhere += (int64_t)bytes - atomic_exchange(&ledger->elsewhere, (int64_t)bytes);
}

uint64_t tn__ledger_elsewhere(void) { return at_least_zero(process.elsewhere); }

void tn__ledger_set_spare(tn_ledger *ledger, uint64_t bytes) {
  atomic_store_explicit(&ledger->spare, bytes, memory_order_relaxed);
}

uint64_t tn__ledger_spare(const tn_ledger *ledger) { return ledger->spare; }

void tn__ledger_write_off(tn_ledger *ledger, uint64_t kept) {
  tn__mapped_files_clear(&ledger->mapped);
  ledger->believed[TN_WEIGHTS] = ledger->believed[TN_SCRATCH] = 0;
  tn__ledger_set_loose(ledger, 0);
  tn__ledger_set_elsewhere(ledger, 0);
  tn__ledger_estimate(ledger, TN_SCRATCH, 0);
  tn__ledger_estimate(ledger, TN_WEIGHTS, 0);
  tn__ledger_add(ledger, TN_SCRATCH, -ledger->now[TN_SCRATCH]);
  tn__ledger_add(ledger, TN_WEIGHTS, (int64_t)kept - ledger->now[TN_WEIGHTS]);
}

uint64_t tn__ledger_now(const tn_ledger *ledger, tn_part part) {
  return at_least_zero(or_process(ledger)->now[part]);
}

uint64_t tn__ledger_footprint(const tn_ledger *ledger) {
  return tn__ledger_now(ledger, TN_WEIGHTS) + tn__ledger_now(ledger, TN_SCRATCH);
}

uint64_t tn__ledger_total(const tn_ledger *ledger) {
  return tn__ledger_footprint(ledger) + tn__ledger_now(ledger, TN_TENSORS);
}

uint64_t tn__ledger_cap(const tn_ledger *ledger) { return or_process(ledger)->cap; }

void tn__ledger_lift_cap(tn_ledger *ledger) { ledger->cap = 0; }

static tn_figure figure(uint64_t now, int64_t peak, bool estimated) {
  return (tn_figure){.now = now,
                     .peak = now > at_least_zero(peak) ? now : at_least_zero(peak),
                     .basis = estimated ? TN_BASIS_ESTIMATED : TN_BASIS_COUNTED};
}

void tn__ledger_report(const tn_ledger *ledger, tn_memory *memory) {
  const tn_mapped_files *mapped = ledger ? &ledger->mapped : tn__mapped_files_of_process();
  memory->shared = figure(mapped->bytes, (int64_t)mapped->peak, false);
  ledger = or_process(ledger);
  tn_figure *parts[] = {&memory->weights, &memory->scratch, &memory->tensors};
  uint64_t total = 0;
  bool estimated = false;
  for (tn_part part = 0; part < TN_PART_COUNT; part++) {
    *parts[part] =
        figure(tn__ledger_now(ledger, part), ledger->peak[part], ledger->estimated[part] > 0);
    total += parts[part]->now;
    estimated |= parts[part]->basis == TN_BASIS_ESTIMATED;
  }
  memory->total = figure(total, ledger->peak_total, estimated);
}

/* ---- The cap and the budget ------------------------------------------------------------------ */

static _Atomic uint64_t budget;
static tn_grower *_Atomic grow_under_budget;

void tn__ledger_set_budget(uint64_t bytes, tn_grower *grow) {
  grow_under_budget = grow;
  budget = bytes;
}

uint64_t tn__ledger_budget(void) { return budget; }

typedef struct {
  char text[32];
} amount;

static amount amount_of(uint64_t bytes) {
  amount out;
  unsigned long long tenths = (unsigned long long)((double)bytes / (1 << 20) * 10 + 0.5);
  if (bytes < 1 << 20) {
    snprintf(out.text, sizeof out.text, "%llu bytes", (unsigned long long)bytes);
  } else {
    snprintf(out.text, sizeof out.text, "%llu.%llu MiB", tenths / 10, tenths % 10);
  }
  return out;
}

static uint64_t footprint_with(const tn_ledger *ledger, uint64_t bytes) {
  uint64_t needed = (ledger ? tn__ledger_footprint(ledger) : 0) + bytes;
  return needed < bytes ? UINT64_MAX : needed;
}

tn_status tn__ledger_check_cap(const tn_ledger *ledger, uint64_t bytes, tn_error *error) {
  uint64_t cap = tn__ledger_cap(ledger);
  uint64_t needed = footprint_with(ledger, bytes);
  if (cap && needed > cap) {
    return tn__fail(error, TN_OVER_BUDGET,
                    "The model needs at least %s, and its cap is %s. Use a smaller input, or raise "
                    "its memory cap.",
                    amount_of(needed).text, amount_of(cap).text);
  }
  return TN_OK;
}

tn_status tn__ledger_admit(tn_ledger *ledger, uint64_t bytes, tn_error *error) {
  TN_TRY(tn__ledger_check_cap(ledger, bytes, error));
  TN_TRY(budget ? grow_under_budget(ledger, bytes, true, error) : TN_OK);
  if (ledger && footprint_with(ledger, bytes) > ledger->most_asked) {
    ledger->most_asked = footprint_with(ledger, bytes);
  }
  return TN_OK;
}

tn_status tn__ledger_foresee(tn_ledger *ledger, uint64_t bytes, tn_error *error) {
  return budget ? grow_under_budget(ledger, bytes, false, error) : TN_OK;
}

uint64_t tn__ledger_take_most_asked(tn_ledger *ledger) {
  return atomic_exchange(&ledger->most_asked, 0);
}

tn_status tn__ledger_refuse(uint64_t own, uint64_t unsheddable, tn_error *error) {
  if (own > budget) {
    return tn__fail(error, TN_OVER_BUDGET,
                    "The model needs at least %s, of a budget of %s. Use a smaller input, or raise "
                    "the budget. A model that `tenure prepare` has put in the cache needs less.",
                    amount_of(own).text, amount_of(budget).text);
  }
  return tn__fail(error, TN_OVER_BUDGET,
                  "The model needs at least %s, of a budget of %s. Nothing more can be trimmed or "
                  "suspended: pinned and stateful models, and the bytes that models were loaded "
                  "from, hold %s. Dispose a model, use a smaller input, or raise the budget.",
                  amount_of(own).text, amount_of(budget).text, amount_of(unsheddable).text);
}

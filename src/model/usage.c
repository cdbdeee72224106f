#include "model/usage.h"

#include "memory/heap_trim.h"
#include "model/tenant.h"

enum {
  WATCHED_RUNS = 3, /* an engine and the C heap settle within so many runs */
  SMALL_SHARE = 8,
  LEAST_EXCESS = 4 << 20,
  FIRST_PATIENCE = 2,
  MOST_PATIENCE = 64
};

void tn__usage_prepare_load(const tn_tenant *tenant) {
  const tn_recipe *recipe = &tenant->recipe;
  if ((tn__ledger_budget() || recipe->options.memory_cap) &&
      !(recipe->options.flags & TN_LOAD_ISOLATE)) {
    tn__return_pages(recipe->options.bytes.bytes + tn__recipe_file_bytes(recipe));
  }
}

static int64_t estimated(const tn_ledger *ledger) {
  return (int64_t)(tn__ledger_estimated(ledger, TN_WEIGHTS) +
                   tn__ledger_estimated(ledger, TN_SCRATCH));
}

void tn__usage_charge(tn_tenant *tenant, const tn_gauge *gauge, tn_part part,
                      _Atomic uint64_t *undisturbed) {
  int64_t change = tn__gauge_change(gauge);
  bool alone = tn__gauge_end(gauge);
  if (!alone && undisturbed && *undisturbed) {
    change = (int64_t)*undisturbed - estimated(tenant->ledger);
  } else if (!alone && !tenant->instance.thread) {
    /* The others' growth is kept out by what this thread touched, taking the engine's own threads
     * to have touched as much, and the files to have been read on any of them. */
    uint64_t most = tn__gauge_touched(gauge) * tenant->info.threads +
                    (part == TN_WEIGHTS ? tn__recipe_file_bytes(&tenant->recipe) : 0);
    change = change < (int64_t)most ? change : (int64_t)most;
  }
  /* What a trim frees beyond the scratch was weights, unpacked for a delegate. */
  for (int at = (int)part; at >= TN_WEIGHTS && change != 0; at--) {
    change += (int64_t)tn__ledger_estimated(tenant->ledger, at);
    tn__ledger_estimate(tenant->ledger, at, change > 0 ? (uint64_t)change : 0);
    change = change > 0 ? 0 : change;
  }
  if (alone && undisturbed) {
    *undisturbed = (uint64_t)estimated(tenant->ledger);
  }
}

void tn__usage_settle_load(tn_tenant *tenant, const tn_description *description,
                           const tn_gauge *gauge, uint64_t freed) {
  uint64_t uncounted = tn__gauge_growth(gauge);
  tenant->usage.loading_peak = tn__source_bytes(&tenant->instance.source) + uncounted +
                               tn__ledger_footprint(tenant->ledger) -
                               tn__recipe_bytes(&tenant->recipe);
  if (description->keeps_files) {
    tn__source_keep(&tenant->instance.source, tenant->ledger);
  } else {
    tn__source_close(&tenant->instance.source);
  }
  tn__usage_restart(tenant);
  if (description->basis == TN_BASIS_MEASURED) {
    tn__gauge_end(gauge);
    return;
  }
  tn__return_pages(freed + uncounted);
  tn__usage_charge(tenant, gauge, TN_WEIGHTS, &tenant->usage.undisturbed_load);
  /* Whatever the process's size seemed to say, the weights are somewhere. */
  uint64_t weights = tn__ledger_now(tenant->ledger, TN_WEIGHTS);
  uint64_t files = tn__recipe_file_bytes(&tenant->recipe);
  if (weights < files) {
    tn__ledger_estimate(tenant->ledger, TN_WEIGHTS,
                        tn__ledger_estimated(tenant->ledger, TN_WEIGHTS) + files - weights);
  }
}

/* By this run's input, or by what the last one needed, where the engine counts that. */
static bool seems_small(const tn_tenant *tenant, uint64_t input_bytes) {
  uint64_t spare = tn__ledger_spare(tenant->ledger);
  uint64_t scratch = spare >= LEAST_EXCESS ? tn__ledger_now(tenant->ledger, TN_SCRATCH) : 0;
  return input_bytes < tenant->usage.largest_input / SMALL_SHARE ||
         (scratch && spare > scratch - scratch / SMALL_SHARE);
}

bool tn__usage_has_excess(tn_tenant *tenant, uint64_t input_bytes) {
  tn_usage *usage = &tenant->usage;
  if (!seems_small(tenant, input_bytes)) {
    if (usage->small_runs) {
      usage->small_runs = 0;
    }
    return false;
  }
  uint32_t patience = usage->patience ? usage->patience : FIRST_PATIENCE;
  if (++usage->small_runs < patience) {
    return false;
  }
  usage->small_runs = 0;
  if (tn__ledger_now(tenant->ledger, TN_SCRATCH) < LEAST_EXCESS) {
    usage->largest_input = input_bytes; /* so that the next large one is watched again */
    return false;
  }
  /* Each time takes longer, so that sizes which keep changing do not keep paying for a trim. */
  usage->patience = patience < MOST_PATIENCE ? 2 * patience : patience;
  return true;
}

bool tn__usage_may_grow(tn_tenant *tenant, uint64_t input_bytes) {
  tn_usage *usage = &tenant->usage;
  if (input_bytes > usage->largest_input) {
    usage->largest_input = input_bytes;
    usage->watched_runs = 0;
  }
  if (usage->watched_runs >= WATCHED_RUNS) {
    return false;
  }
  usage->watched_runs++;
  usage->trimmed = false;
  return true;
}

void tn__usage_restart(tn_tenant *tenant) {
  tenant->usage.largest_input = 0;
  tenant->usage.watched_runs = 0;
  tenant->usage.small_runs = 0;
  tn__ledger_set_spare(tenant->ledger, 0);
  tenant->usage.trimmed = false;
}

/* Seeing memory, and the budget. */
#include "api/memory.h"

#include "base/variables.h"
#include "model/shedding.h"

static _Atomic bool budget_chosen;

tn_status tn_model_memory(tn_model model, tn_memory *memory, tn_error *error) {
  tn_memory ours = {0};
  tn_tenant *tenant = tn__tenant_lock_open(model);
  if (!tenant) {
    tn__write_sized(memory, &ours, sizeof ours, "tn_memory", NULL);
    return tn__model_disposed(error);
  }
  tn__ledger_report(tenant->ledger, &ours);
  tn_basis basis = tenant->instance.basis;
  if (basis != TN_BASIS_COUNTED) {
    ours.total.basis = ours.weights.basis = ours.scratch.basis = basis;
  }
  ours.limit = tenant->recipe.options.memory_cap;
  ours.state = tenant->identity->held    ? TN_STATE_HELD
               : tenant->instance.loaded ? TN_STATE_READY
                                         : TN_STATE_SUSPENDED;
  return tn__tenant_unlock(tenant, tn__write_sized(memory, &ours, sizeof ours, "tn_memory", error));
}

tn_status tn_process_memory(tn_memory *memory, tn_error *error) {
  static _Atomic uint64_t most_seen;
  tn_memory ours = {.limit = tn__ledger_budget()};
  tn__ledger_report(NULL, &ours);
  uint64_t resident = tn__resident_bytes() + tn__ledger_elsewhere();
  uint64_t high = tn__resident_peak();
  high = tn__raise_to(&most_seen, high > resident ? high : resident);
  ours.resident = (tn_figure){resident, high, TN_BASIS_MEASURED};
  return tn__write_sized(memory, &ours, sizeof ours, "tn_memory", error);
}

tn_status tn_set_budget(uint64_t bytes, double share, tn_error *error) {
  if (!(share >= 0 && share <= 1) || (bytes && share > 0)) {
    return tn__fail(error, TN_INVALID_ARGUMENT,
                    "A budget is a number of bytes, or else a share above 0 and up to 1.");
  }
  tn__budget_set(share > 0 ? 1 + (uint64_t)(share * (double)(tn__memory_limit() - 1)) : bytes);
  budget_chosen = true;
  return TN_OK;
}

tn_status tn__budget_from_environment(tn_error *error) {
  uint64_t bytes = 0;
  double share = 0;
  TN_TRY(budget_chosen ? TN_OK : tn__env_size("TENURE_BUDGET", &bytes, &share, error));
  return bytes || share > 0 ? tn_set_budget(bytes, share, error) : TN_OK;
}

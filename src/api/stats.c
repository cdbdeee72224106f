/* The counts of what has happened. */
#include "model/tenant.h"

tn_status tn_model_stats(tn_model model, tn_stats *stats, tn_error *error) {
  tn_stats ours = {0};
  tn_tenant *tenant = tn__tenant_lock_open(model);
  if (!tenant) {
    tn__write_sized(stats, &ours, sizeof ours, "tn_stats", NULL);
    return tn__model_disposed(error);
  }
  ours = tn__counted(&tenant->identity->counters);
  return tn__tenant_unlock(tenant, tn__write_sized(stats, &ours, sizeof ours, "tn_stats", error));
}

tn_status tn_process_stats(tn_stats *stats, tn_error *error) {
  tn_stats ours = tn__counted(NULL);
  return tn__write_sized(stats, &ours, sizeof ours, "tn_stats", error);
}

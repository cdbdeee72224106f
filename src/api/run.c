/* The blocking run. */
#include "model/run.h"

tn_status tn_model_run(tn_model model, const tn_run *run, tn_error *error) {
  tn_tenant *tenant = tn__tenant_pin(model);
  if (!tenant) {
    return tn__model_disposed(error);
  }
  tn_run ours;
  tn_status status = tn__read_sized(&ours, sizeof ours, run, "tn_run", error);
  if (status == TN_OK) {
    tn_run_state state;
    status = tn__run_begin(&state, tenant, &ours, error);
    status = status == TN_OK ? tn__run_perform(&state, tenant, &ours, error) : status;
    tn__run_end(&state);
  }
  tn__tenant_unpin(tenant);
  return status;
}

/* The blocking run. */
#include "model/run.h"

static tn_status run_on(tn_tenant *tenant, const void *run, tn_error *error) {
  tn_run ours;
  TN_TRY(tn__read_sized(&ours, sizeof ours, run, "tn_run", error));
  tn_run_state state;
  tn_status status = tn__run_begin(&state, tenant, &ours, error);
  status = status == TN_OK ? tn__run_perform(&state, tenant, &ours, error) : status;
  tn__run_end(&state, tenant, status);
  return status;
}

tn_status tn_model_run(tn_model model, const tn_run *run, tn_error *error) {
  return tn__tenant_call(model, run_on, run, error);
}

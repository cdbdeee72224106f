/* The blocking run. */
#include "model/run.h"

static tn_status not_here(tn_error *error) {
  return tn__fail(error, TN_BUSY, "The run was not made on this thread. Submit it.");
}

static inline tn_status run_here(tn_tenant *tenant, const void *run, bool trying, tn_error *error) {
  tn_run ours;
  TN_TRY(tn__read_sized(&ours, sizeof ours, run, "tn_run", error));
  tn_run_state state;
  tn_status status = tn__run_begin(&state, tenant, &ours, error);
  status = status == TN_OK ? tn__run_perform(&state, tenant, &ours, error) : status;
  if (trying && status == TN_CANCELLED) {
    tn__run_end_uncounted(&state);
    return not_here(error);
  }
  tn__run_end(&state, tenant, status);
  return status;
}

static tn_status run_on(tn_tenant *tenant, const void *run, tn_error *error) {
  return run_here(tenant, run, false, error);
}

static tn_status try_on(tn_tenant *tenant, const void *run, tn_error *error) {
  bool stop_would_show = tenant->description.stateful || tenant->description.drifts;
  return stop_would_show ? not_here(error) : run_here(tenant, run, true, error);
}

tn_status tn_model_run(tn_model model, const tn_run *run, tn_error *error) {
  return tn__tenant_call(model, run_on, run, error);
}

tn_status tn_model_try_run(tn_model model, const tn_run *run, tn_error *error) {
  return tn__tenant_call(model, try_on, run, error);
}

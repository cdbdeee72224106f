/* Trim, suspend, resume, reset, reload and prepare, as the user asks for them. */
#include "model/actions.h"

#include "model/tenant.h"

tn_status tn_model_act(tn_model model, tn_action action, uint32_t flags, tn_error *error) {
  if (action == TN_ACTION_DISPOSE) {
    tn_model_dispose(model, flags);
    return TN_OK;
  }
  TN_TRY(tn__action_begin(model, action, flags, error));
  return tn__action_finish(model, action, flags, error);
}

tn_status tn_model_trim(tn_model model, tn_error *error) {
  return tn_model_act(model, TN_ACTION_TRIM, 0, error);
}

tn_status tn_model_suspend(tn_model model, uint32_t flags, tn_error *error) {
  return tn_model_act(model, TN_ACTION_SUSPEND, flags, error);
}

tn_status tn_model_resume(tn_model model, uint32_t flags, tn_error *error) {
  return tn_model_act(model, TN_ACTION_RESUME, flags, error);
}

tn_status tn_model_reset(tn_model model, tn_error *error) {
  return tn_model_act(model, TN_ACTION_RESET, 0, error);
}

tn_status tn_model_reload(tn_model model, tn_error *error) {
  return tn_model_act(model, TN_ACTION_RELOAD, 0, error);
}

tn_status tn_model_prepare(tn_model model, tn_error *error) {
  return tn_model_act(model, TN_ACTION_PREPARE, 0, error);
}

static tn_status end_profiling(tn_tenant *tenant, const void *path, tn_error *error) {
  tn_turn turn = {.alone = true};
  TN_TRY(tn__gate_enter(&tenant->gate, &turn, true, error));
  tn_status status = tn__instance_end_profiling(tenant, (char **)path, error);
  tn__gate_leave(&tenant->gate, &turn);
  return status;
}

tn_status tn_model_end_profiling(tn_model model, char **path, tn_error *error) {
  if (!path) {
    return tn__missing(error, "path");
  }
  *path = NULL;
  return tn__tenant_call(model, end_profiling, (const void *)path, error);
}

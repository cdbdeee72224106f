#include "model/actions.h"

#include "memory/heap_trim.h"
#include "memory/page_pool.h"
#include "model/creation.h"
#include "model/preparing.h"
#include "model/reload.h"

static tn_status check(tn_model model, tn_action action, uint32_t flags, tn_error *error) {
  static const uint32_t allowed[] = {[TN_ACTION_SUSPEND] = TN_SUSPEND_HOLD | TN_SUSPEND_DROP_STATE,
                                     [TN_ACTION_RESUME] = TN_RESUME_LAZY,
                                     [TN_ACTION_PREPARE] = 0};
  if (action < TN_ACTION_TRIM || action > TN_ACTION_PREPARE || (flags & ~allowed[action])) {
    return tn__fail(error, TN_INVALID_ARGUMENT, "The action (%d) or its flags (%#x) are unknown.",
                    action, flags);
  }
  if (action >= TN_ACTION_RESET && model.id == TN_ALL_MODELS_ID) {
    return tn__fail(error, TN_INVALID_ARGUMENT, "%s one model at a time.",
                    action == TN_ACTION_RESET    ? "Reset"
                    : action == TN_ACTION_RELOAD ? "Reload"
                                                 : "Prepare");
  }
  return TN_OK;
}

typedef struct {
  tn_action action;
  uint32_t flags;
  bool for_all;
} order;

static bool would_lose_state(const tn_tenant *tenant, order asked) {
  return asked.action == TN_ACTION_SUSPEND && tenant->description.stateful &&
         tenant->instance.loaded && !(asked.flags & TN_SUSPEND_DROP_STATE);
}

static tn_status refuse_to_lose_state(tn_error *error) {
  return tn__fail(error, TN_STATEFUL,
                  "The model is stateful, and suspending it would lose its state. Trim it instead, "
                  "or accept the loss with the option to drop its state.");
}

static tn_status begin(tn_tenant *tenant, const void *an_order, tn_error *error) {
  order asked = *(const order *)an_order;
  if (!tn__gate_is_open(&tenant->gate)) {
    return tn__model_disposed(error);
  }
  if (!asked.for_all && would_lose_state(tenant, asked)) {
    return refuse_to_lose_state(error);
  }
  if (asked.action == TN_ACTION_RESUME || (asked.flags & TN_SUSPEND_HOLD)) {
    tenant->identity->held = asked.action == TN_ACTION_SUSPEND;
  }
  return TN_OK;
}

static tn_status perform(tn_tenant *tenant, order asked, tn_turn *turn, tn_error *error) {
  tn__instance_drop_if_lost(tenant);
  if (would_lose_state(tenant, asked) && !asked.for_all) {
    /* It was being resumed as the call began, so the hold was granted too early. */
    if (asked.flags & TN_SUSPEND_HOLD) {
      tenant->identity->held = false;
    }
    return refuse_to_lose_state(error);
  }
  if (asked.action == TN_ACTION_TRIM || would_lose_state(tenant, asked)) {
    tn__instance_trim(tenant, "request");
  } else if (asked.action == TN_ACTION_SUSPEND) {
    tn__instance_suspend(tenant, "request");
    tenant->instance.state_lost =
        asked.flags & TN_SUSPEND_DROP_STATE ? TN_OK : tenant->instance.state_lost;
  } else if (asked.action == TN_ACTION_RESUME && !tenant->instance.loaded &&
             !tenant->identity->held) {
    return tn__instance_resume_asked(tenant, turn, error);
  } else if (asked.action == TN_ACTION_RESET) {
    tenant->instance.state_lost = TN_OK;
    tenant->instance.crashes = 0;
    /* An isolated model is also started afresh, which is how to be rid of an engine's leak. */
    if (tenant->instance.loaded &&
        (tenant->description.stateful || tenant->instance.engine->is_lost)) {
      tn__return_pages(tn__instance_destroy(tenant));
      return tn__instance_create(tenant, turn, error);
    }
  }
  return TN_OK;
}

static tn_status finish(tn_tenant *tenant, const void *an_order, tn_error *error) {
  order asked = *(const order *)an_order;
  if (asked.action == TN_ACTION_PREPARE) {
    return tn__prepare_now(tenant, error);
  }
  if (asked.flags & TN_RESUME_LAZY) {
    return TN_OK;
  }
  tn_turn turn = {.alone = true};
  TN_TRY(tn__gate_enter(&tenant->gate, &turn, true, error));
  tn_status status = perform(tenant, asked, &turn, error);
  tn__gate_leave(&tenant->gate, &turn);
  if (asked.action == TN_ACTION_TRIM || asked.action == TN_ACTION_SUSPEND) {
    tn__idle_retime(tenant);
    tn__page_pool_drain();
  }
  return status;
}

/* For all models, it goes on past a failure and reports the first. */
static tn_status apply(tn_tenant_step *take, tn_model model, tn_action action, uint32_t flags,
                       tn_error *error) {
  order asked = {action, flags, model.id == TN_ALL_MODELS_ID};
  if (!asked.for_all) {
    return tn__tenant_call(model, take, &asked, error);
  }
  tn_status status = TN_OK;
  uint32_t cursor = 0;
  for (tn_tenant *tenant; (tenant = tn__tenant_next(&cursor)); tn__tenant_unpin(tenant)) {
    tn_error own;
    tn_status result = tn__tenant_heads_model(tenant)
                           ? tn__tenant_call(tenant->handle, take, &asked, &own)
                           : TN_OK;
    if (status == TN_OK && result != TN_OK && result != TN_DISPOSED) {
      status = tn__fail(error, result, "\"%s\": %s", tenant->info.name, own.message);
    }
  }
  return status;
}

tn_status tn__action_begin(tn_model model, tn_action action, uint32_t flags, tn_error *error) {
  TN_TRY(check(model, action, flags, error));
  return apply(begin, model, action, flags, error);
}

tn_status tn__action_finish(tn_model model, tn_action action, uint32_t flags, tn_error *error) {
  return action == TN_ACTION_RELOAD ? tn__reload(model, error)
                                    : apply(finish, model, action, flags, error);
}

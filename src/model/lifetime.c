#include "model/lifetime.h"

#include "base/shutdown.h"
#include "cache/store.h"
#include "engines/registry.h"
#include "memory/heap_trim.h"
#include "memory/idle_time.h"
#include "memory/page_pool.h"
#include "model/creation.h"
#include "model/inheritance.h"
#include "model/preparing.h"
#include "sched/token.h"

/* The one teardown, for dispose and for a failed load. */
static void tear_down(tn_gate *gate, bool hurried) {
  tn_tenant *tenant = TN_CONTAINER(gate, tn_tenant, gate);
  tn__idle_end(tenant);
  uint64_t freed = tn__instance_destroy(tenant) + tn__recipe_bytes(&tenant->recipe);
  tn__recipe_drop_bytes(&tenant->recipe);
  tn__ledger_write_off(tenant->ledger, 0);
  if (!hurried) {
    tn__page_pool_drain();
  }
  (hurried ? tn__return_pages_later : tn__return_pages)(freed);
  tn__tenant_unpin(tenant);
}

static void interrupt(tn_gate *gate) {
  tn__instance_interrupt(TN_CONTAINER(gate, tn_tenant, gate));
}

static const tn_gate_calls gate_calls = {interrupt, tear_down};

tn_status tn__load_prepare(tn_recipe *recipe, const tn_load_options *options, tn_error *error) {
  TN_TRY(tn__recipe_init(recipe, options, error));
  TN_TRY(tn__idle_time_from_environment(error));
  TN_TRY(tn__store_choose(recipe, error));
  const tn_engine *engine = NULL;
  if (recipe->options.engine) {
    TN_TRY(tn__engine_named(recipe->options.engine, &engine, error));
  }
  return tn__settings_check(recipe->options.settings, recipe->options.setting_count, error);
}

static tn_status create_unless_cancelled(tn_tenant *tenant, tn_turn *turn, tn_error *error) {
  tn_token token = tenant->recipe.token;
  if (!token.id) {
    return tn__instance_create(tenant, turn, error);
  }
  tn_watch watch = {0};
  TN_TRY(tn__token_watch(token, &turn->stop, &watch, error));
  tn_status status =
      tn__stop_reason(&turn->stop) ? TN_OK : tn__instance_create(tenant, turn, error);
  tn__token_unwatch(&watch);
  tn_token_release(token);
  tenant->recipe.token = (tn_token){0};
  return tn__stop_reason(&turn->stop) == TN_CANCELLED
             ? tn__fail(error, TN_CANCELLED, "The load was cancelled.")
         : status != TN_OK ? status
                           : tn__stop_error(&turn->stop, error);
}

tn_status tn__load_version(tn_recipe *recipe, tn_identity *identity, tn_tenant **loaded,
                           tn_error *error) {
  static _Atomic uint64_t loads;
  tn_turn turn = {.alone = true};
  tn_tenant *tenant = tn__tenant_new(recipe, identity, &turn, &gate_calls);
  if (!tenant) {
    return tn__no_memory(error);
  }
  tn_status status = tn__is_shut_down() ? TN_SHUT_DOWN
                     : tenant->identity->disposed
                         ? tn__model_disposed(error)
                         : tn__packed_list(&tenant->packed, &tenant->recipe, error);
  if (status == TN_OK) {
    status = create_unless_cancelled(tenant, &turn, error);
  }
  if (tn__is_shut_down()) {
    status = tn__was_shut_down(error);
  }
  if (status == TN_OK) {
    tenant->gate.lane.width = tenant->gate.shared ? tn__core_count() + 1 : 1;
    tenant->serial = tenant->first.serial = ++loads;
    tn__preparing_after_load(tenant);
    tn__idle_restart(tenant);
    tn__heap_trim_note_load(tn__recipe_file_bytes(&tenant->recipe) +
                            tn__recipe_bytes(&tenant->recipe));
  } else {
    tn__gate_close(&tenant->gate, false);
    tn__gate_finish_closing(&tenant->gate, 0);
  }
  tn__gate_leave(&tenant->gate, &turn);
  if (status == TN_OK) {
    *loaded = tenant;
  } else {
    tn__tenant_unpin(tenant);
  }
  return status;
}

tn_status tn__load(tn_recipe *recipe, tn_model *model, tn_error *error) {
  tn_tenant *tenant = NULL;
  TN_TRY(tn__load_version(recipe, NULL, &tenant, error));
  *model = tenant->handle;
  tn__tenant_unpin(tenant);
  return TN_OK;
}

/* A reload may be loading one, and the one that it replaced may still have runs. */
static void close_other_versions(const tn_tenant *tenant, bool cancel, uint64_t deadline) {
  uint32_t cursor = 0;
  for (tn_tenant *other; tenant->identity->reloads_begun && (other = tn__tenant_next(&cursor));
       tn__tenant_unpin(other)) {
    if (other != tenant && other->identity == tenant->identity) {
      tn__gate_close(&other->gate, cancel || !other->serial);
      tn__gate_finish_closing(&other->gate, deadline);
    }
  }
}

void tn__model_close(tn_tenant *tenant, bool cancel) {
  tenant->identity->disposed = true;
  tn__gate_close(&tenant->gate, cancel);
  close_other_versions(tenant, cancel, 0);
}

void tn__model_finish_closing(tn_tenant *tenant, uint64_t deadline) {
  tn__gate_finish_closing(&tenant->gate, deadline);
  close_other_versions(tenant, false, deadline);
}

void tn__models_after_fork(void) {
  tn__preparing_after_fork();
  uint32_t cursor = 0;
  for (tn_tenant *tenant; (tenant = tn__tenant_next(&cursor)); tn__tenant_unpin(tenant)) {
    tn__gate_after_fork(&tenant->gate, tn__tenant_is_live(tenant) && !tenant->identity->disposed);
    tn__instance_after_fork(tenant);
    tenant->idle = (tn_idle){0};
    tenant->preparing.stage = tenant->preparing.stage ? TN_WANTS_ENTRY : TN_CONTENT;
    tn__counters_clear(&tenant->first.counters);
  }
  tn__counters_clear(NULL);
}

#include "model/tenant.h"

#include "base/handles.h"

tn_tenant *tn__tenant_pin(tn_model model) {
  tn_tenant *tenant = tn__handle_pin(TN_HANDLE_MODEL, model.id);
  if (tenant && !tenant->serial) {
    tn__tenant_unpin(tenant);
    return NULL;
  }
  return tenant;
}

void tn__tenant_repin(tn_tenant *tenant) { tn__handle_repin(tenant->handle.id); }

static void free_tenant(tn_tenant *tenant) {
  tn__recipe_free(&tenant->recipe);
  tn__arena_free(&tenant->description.arena);
  tn__arena_free(&tenant->delegates);
  tn__arena_free(&tenant->packed.zip.arena);
  tn__ledger_release(tenant->ledger);
  tn__free(tenant);
}

void tn__tenant_unpin(tn_tenant *tenant) {
  if (tn__handle_unpin(tenant->handle.id)) {
    free_tenant(tenant);
  }
}

tn_tenant *tn__tenant_next(uint32_t *cursor) {
  uint64_t id = 0;
  return tn__handle_next(TN_HANDLE_MODEL, cursor, &id);
}

tn_tenant *tn__tenant_new(tn_recipe *recipe, tn_turn *turn, const tn_gate_calls *calls) {
  tn_tenant *tenant = tn__alloc(1, sizeof *tenant);
  if (!tenant) {
    tn__recipe_free(recipe);
    return NULL;
  }
  tenant->recipe = *recipe;
  tenant->instance.source.recipe = &tenant->recipe;
  tenant->owners = 1;
  tenant->info.threads = recipe->options.threads ? recipe->options.threads : tn__core_count();
  tenant->ledger = tn__ledger_new(recipe->options.memory_cap);
  tn__gate_init(&tenant->gate, calls);
  tn__gate_enter(&tenant->gate, turn, false, NULL);
  if (!tenant->ledger || !tn__handle_new(TN_HANDLE_MODEL, tenant, &tenant->handle.id)) {
    free_tenant(tenant);
    return NULL;
  }
  tn__tenant_repin(tenant);
  tn__ledger_add(tenant->ledger, TN_WEIGHTS, (int64_t)tn__recipe_bytes(&tenant->recipe));
  return tenant;
}

tn_tenant *tn__tenant_lock_open(tn_model model) {
  tn_tenant *tenant = tn__tenant_pin(model);
  if (!tenant) {
    return NULL;
  }
  tn__lock(&tenant->gate.lock);
  if (tn__gate_is_open(&tenant->gate)) {
    return tenant;
  }
  tn__tenant_unlock(tenant, TN_DISPOSED);
  return NULL;
}

tn_status tn__tenant_unlock(tn_tenant *tenant, tn_status status) {
  tn__unlock(&tenant->gate.lock);
  tn__tenant_unpin(tenant);
  return status;
}

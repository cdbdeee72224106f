#include "model/tenant.h"

#include "base/handles.h"

static tn_tenant *first_of(tn_identity *identity) {
  return TN_CONTAINER(identity, tn_tenant, first);
}

/* It may be replaced and freed between the look and the pin. */
static tn_tenant *pin_current(const tn_identity *identity) {
  for (;;) {
    uint64_t id = identity->current;
    tn_tenant *tenant = tn__handle_pin(TN_HANDLE_MODEL, id ? id : identity->handle.id);
    if (tenant || id == identity->current) {
      return tenant;
    }
  }
}

tn_tenant *tn__tenant_pin(tn_model model) {
  tn_tenant *tenant = tn__handle_pin(TN_HANDLE_MODEL, model.id);
  bool is_model = tenant && tenant->serial && tenant->identity == &tenant->first;
  if (!tenant || (is_model && !tenant->first.current)) {
    return tenant;
  }
  tn_tenant *current = is_model ? pin_current(&tenant->first) : NULL;
  tn__tenant_unpin(tenant);
  return current;
}

tn_tenant *tn__tenant_take_over(tn_tenant *tenant, uint64_t ticket) {
  tn_identity *identity = tenant->identity;
  tn_mutex *lock = &first_of(identity)->gate.lock;
  tn__lock(lock);
  bool wanted = !identity->disposed && ticket > identity->latest_reload;
  tn_tenant *replaced = wanted ? pin_current(identity) : NULL;
  if (replaced) {
    identity->latest_reload = ticket;
    identity->current = tenant->handle.id;
    identity->version++;
  }
  tn__unlock(lock);
  return replaced;
}

void tn__tenant_repin(tn_tenant *tenant) { tn__handle_repin(tenant->handle.id); }

static void free_tenant(tn_tenant *tenant) {
  tn__recipe_free(&tenant->recipe);
  tn__arena_free(&tenant->description.arena);
  tn__arena_free(&tenant->delegates);
  tn__arena_free(&tenant->packed.zip.arena);
  tn__ledger_release(tenant->ledger);
  if (tenant->identity != &tenant->first) {
    tn__tenant_unpin(first_of(tenant->identity));
  }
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

tn_tenant *tn__tenant_new(tn_recipe *recipe, tn_identity *identity, tn_turn *turn,
                          const tn_gate_calls *calls) {
  tn_tenant *tenant = tn__alloc(1, sizeof *tenant);
  if (!tenant) {
    tn__recipe_free(recipe);
    return NULL;
  }
  tenant->recipe = *recipe;
  tenant->instance.source.recipe = &tenant->recipe;
  tenant->identity = identity ? identity : &tenant->first;
  tenant->first.owners = 1;
  if (identity) {
    tn__tenant_repin(first_of(identity));
  }
  tenant->info.threads = recipe->options.threads ? recipe->options.threads : tn__core_count();
  tenant->share.ledger = tenant->ledger = tn__ledger_new(recipe->options.memory_cap);
  tn__gate_init(&tenant->gate, calls);
  tn__gate_enter(&tenant->gate, turn, false, NULL);
  if (!tenant->ledger || !tn__handle_new(TN_HANDLE_MODEL, tenant, &tenant->handle.id)) {
    free_tenant(tenant);
    return NULL;
  }
  tenant->first.handle = tenant->handle;
  tn__tenant_repin(tenant);
  tn__ledger_add(tenant->ledger, TN_WEIGHTS, (int64_t)tn__recipe_bytes(&tenant->recipe));
  return tenant;
}

tn_tenant *tn__tenant_lock_open(tn_model model) {
  for (tn_tenant *tenant; (tenant = tn__tenant_pin(model));) {
    tn__lock(&tenant->gate.lock);
    if (tn__gate_is_open(&tenant->gate)) {
      return tenant;
    }
    bool again = tn__missed_reload(tenant, TN_DISPOSED);
    tn__tenant_unlock(tenant, TN_DISPOSED);
    if (!again) {
      break;
    }
  }
  return NULL;
}

tn_status tn__tenant_unlock(tn_tenant *tenant, tn_status status) {
  tn__unlock(&tenant->gate.lock);
  tn__tenant_unpin(tenant);
  return status;
}

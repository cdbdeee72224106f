#include "model/inheritance.h"

#include "engine/startup.h"

/* One that another thread was making or destroying is left as it is, for ever. */
void tn__instance_after_fork(tn_tenant *tenant) {
  tn_instance *instance = &tenant->instance;
  bool open = tn__gate_is_open(&tenant->gate);
  tenant->share = (tn_share){.ledger = tenant->ledger};
  bool has_state = tenant->description.stateful && instance->has_run;
  if (has_state) {
    instance->state_lost = TN_FORKED;
  }
  if (instance->loaded) {
    instance->adoptable = !has_state;
  }
  instance->inherited =
      open && tn__instance_takes_room(instance) && instance->basis != TN_BASIS_MEASURED;
  if (!instance->inherited) {
    tn__account_close(&instance->account, tenant->ledger);
    instance->source = (tn_source){.recipe = &tenant->recipe};
    tn__ledger_write_off(tenant->ledger, open ? tn__recipe_bytes(&tenant->recipe) : 0);
  }
  if (!instance->inherited || instance->thread || !instance->engine->destroy_inherited ||
      tn__engine_is_lost(instance->engine)) {
    instance->object = NULL;
  }
  instance->loaded = instance->leaving = instance->has_run = false;
  instance->thread = NULL;
}

bool tn__instance_adopt(tn_tenant *tenant) {
  tn_instance *instance = &tenant->instance;
  if (!instance->inherited || !instance->adoptable || !instance->object ||
      !instance->engine->adopt) {
    return false;
  }
  tn__callers_enter(instance->callers);
  bool adopted = instance->engine->adopt(instance->object);
  if (adopted) { /* before another fork can go ahead */
    instance->inherited = false;
    tn__instance_publish(tenant, &tenant->description);
  }
  tn__callers_leave(instance->callers);
  /* A new one on the same prepared weights costs little, and is made once this run is over. */
  if (adopted && tenant->info.prepared && instance->engine->lacks_threads &&
      instance->engine->lacks_threads(instance->object)) {
    tenant->preparing.rebuild = true;
  }
  return adopted;
}

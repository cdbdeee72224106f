/* A tenant is the object behind a tn_model. Its handle keeps this struct alive, and its gate
 * decides who may use the engine's instance inside it. Each part is changed by its own file alone.
 */
#ifndef TN_TENANT_H
#define TN_TENANT_H

#include "model/gate.h"
#include "model/idle.h"
#include "model/instance.h"
#include "model/usage.h"
#include "source/packed.h"

typedef struct tn_tenant {
  tn_model handle;
  _Atomic uint64_t serial; /* zero until the first load has succeeded */
  tn_ledger *ledger;

  /* Fixed once `serial` is set. */
  tn_recipe recipe;
  const tn_engine *engine;
  tn_format format;
  tn_description description;
  tn_packed packed;
  tn_info info; /* but for what tn__info_update changes, under the gate's lock */

  /* Changed under the gate's lock. */
  uint32_t owners;    /* the load, and each tn_model_retain */
  tn_arena delegates; /* the names in `info`, since the latest resume */
  _Atomic bool held;  /* runs are refused until a resume */

  tn_gate gate;
  tn_instance instance;
  tn_usage usage;
  tn_idle idle;
} tn_tenant;

/* Takes over the recipe, whatever happens. The tenant has `turn` inside its gate, and two pins: the
 * caller's, and one for its teardown to let go of. NULL if there is no memory. */
tn_tenant *tn__tenant_new(tn_recipe *recipe, tn_turn *turn, const tn_gate_calls *calls);

/* NULL if the handle is dead. A pin keeps the struct, and says nothing of the instance. */
tn_tenant *tn__tenant_pin(tn_model model);
void tn__tenant_repin(tn_tenant *tenant); /* for a caller that knows it to be pinned */
void tn__tenant_unpin(tn_tenant *tenant);
/* Walks every tenant, loading and closing ones too, from `*cursor` zero. Each comes pinned. */
tn_tenant *tn__tenant_next(uint32_t *cursor);

/* Pinned, and with its gate's lock, which keeps it whole. NULL once dispose has begun. */
tn_tenant *tn__tenant_lock_open(tn_model model);
/* Undoes that, and returns `status`. */
tn_status tn__tenant_unlock(tn_tenant *tenant, tn_status status);

static inline bool tn__tenant_is_live(const tn_tenant *tenant) {
  return tenant->serial && tn__gate_is_open(&tenant->gate);
}

#define tn__is_held(error) \
  tn__fail(error, TN_SUSPENDED, "The model is suspended and held. Resume it before running it.")

#endif

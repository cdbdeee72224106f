/* A tenant is one version of a tn_model. Its handle keeps this struct alive, and its gate
 * decides who may use the engine's instance inside it. Each part is changed by its own file alone.
 */
#ifndef TN_TENANT_H
#define TN_TENANT_H

#include "base/counters.h"
#include "budget/excess.h"
#include "budget/room.h"
#include "model/idle.h"
#include "model/instance.h"
#include "sched/gate.h"
#include "source/packed.h"

/* What a model keeps through its reloads. */
typedef struct {
  tn_model handle;          /* the one that users know, which is its first tenant's */
  uint64_t serial;          /* its first tenant's too */
  _Atomic uint64_t current; /* the id of the tenant that serves; zero for the first */
  _Atomic uint64_t version; /* how often the info has changed */
  _Atomic uint64_t reloads_begun;
  uint64_t latest_reload;  /* of those, the one that serves; under the first tenant's lock */
  _Atomic uint32_t owners; /* the load, and each tn_model_retain */
  _Atomic bool held;       /* runs are refused until a resume */
  _Atomic bool disposed;
  tn_counters counters;
} tn_identity;

/* Each new instance sets one of the first two, and preparing.c moves it on. */
typedef enum { TN_CONTENT, TN_WANTS_ENTRY, TN_QUEUED, TN_ASKED } tn_stage;

/* How a tenant stands with the cache. */
typedef struct {
  _Atomic tn_stage stage;
  _Atomic bool could_be;
  _Atomic bool rebuild;        /* a prepared instance is to be made afresh, after the next run */
  _Atomic uint64_t not_before; /* after a failure */
} tn_preparing;

typedef struct tn_tenant {
  tn_model handle;
  tn_identity *identity; /* `first`, of a tenant that each later one keeps pinned */
  tn_identity first;
  _Atomic uint64_t serial; /* zero until the first load has succeeded */
  tn_ledger *ledger;

  /* Fixed once `serial` is set. */
  tn_recipe recipe;
  const tn_engine *engine;
  tn_format format;
  tn_description description;
  tn_packed packed;
  tn_info info; /* but for what tn__info_update changes, under the gate's lock */

  char unprepared[400]; /* for `info`, under the same lock */
  tn_arena delegates;   /* the names in `info`, since the latest resume; under the gate's lock */

  tn_gate gate;
  tn_instance instance;
  struct {
    _Atomic uint64_t last_used;
    _Atomic uint64_t last_input; /* bytes, plus one; zero after a load or a trim */
    _Atomic bool quick;          /* its last run was, by the clock that timed it */
    _Atomic bool trimmed;
    _Atomic bool too_large; /* its last run was refused once it had ended */
  } usage;
  tn_excess excess;
  tn_needs needs;
  tn_share share;
  tn_idle idle;
  tn_preparing preparing;
} tn_tenant;

/* Takes over the recipe, whatever happens. The tenant has `turn` inside its gate, and two pins: the
 * caller's, and one for its teardown to let go of. NULL if there is no memory. `identity` is NULL
 * but for a reload. */
tn_tenant *tn__tenant_new(tn_recipe *recipe, tn_identity *identity, tn_turn *turn,
                          const tn_gate_calls *calls);
/* Makes it the one that serves, and returns the one that did, pinned. NULL, with nothing changed,
 * after a dispose or a reload with a higher ticket. */
tn_tenant *tn__tenant_take_over(tn_tenant *tenant, uint64_t ticket);

/* The one that serves now, or NULL if the handle is dead. A pin keeps the struct, and says nothing
 * of the instance. */
tn_tenant *tn__tenant_pin(tn_model model);
void tn__tenant_repin(tn_tenant *tenant); /* for a caller that knows it to be pinned */
void tn__tenant_unpin(tn_tenant *tenant);
/* Walks every tenant, loading and closing ones too, from `*cursor` zero. Each comes pinned. */
tn_tenant *tn__tenant_next(uint32_t *cursor);

/* Pinned, and with its gate's lock, which keeps it whole. NULL once dispose has begun. */
tn_tenant *tn__tenant_lock_open(tn_model model);
/* Undoes that, and returns `status`. */
tn_status tn__tenant_unlock(tn_tenant *tenant, tn_status status);

static inline bool tn__tenant_serves(const tn_tenant *tenant) {
  uint64_t current = tenant->identity->current;
  return current ? current == tenant->handle.id : tenant->identity == &tenant->first;
}

static inline bool tn__tenant_is_live(const tn_tenant *tenant) {
  return tenant->serial && tn__gate_is_open(&tenant->gate) && tn__tenant_serves(tenant);
}

/* True of one tenant of each live model, even while a reload swaps them. */
static inline bool tn__tenant_heads_model(const tn_tenant *tenant) {
  return tenant->serial && tenant->identity == &tenant->first && !tenant->first.disposed &&
         (tn__gate_is_open(&tenant->gate) || tenant->first.current);
}

/* Whether a call came too late to a version that a reload has replaced, and is to be made again. */
static inline bool tn__missed_reload(const tn_tenant *tenant, tn_status status) {
  return status == TN_DISPOSED && !tn__tenant_serves(tenant);
}

/* Calls `step` with the tenant that serves, pinned, and again whenever it missed a reload. Inline,
 * as every run comes this way. */
typedef tn_status tn_tenant_step(tn_tenant *tenant, const void *context, tn_error *error);
static inline tn_status tn__tenant_call(tn_model model, tn_tenant_step *step, const void *context,
                                        tn_error *error) {
  for (tn_tenant *tenant; (tenant = tn__tenant_pin(model));) {
    tn_error why; /* `error` is written only on failure */
    tn_status status = step(tenant, context, &why);
    bool again = tn__missed_reload(tenant, status);
    tn__tenant_unpin(tenant);
    if (!again) {
      return status == TN_OK ? TN_OK : tn__fail(error, status, "%s", why.message);
    }
  }
  return tn__model_disposed(error);
}

#define tn__is_held(error) \
  tn__fail(error, TN_SUSPENDED, "The model is suspended and held. Resume it before running it.")

#endif

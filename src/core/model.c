/* Loading, describing and disposing a model. */
#include <stdlib.h>
#include <string.h>

#include "core/handles.h"
#include "core/process.h"
#include "core/snapshot.h"
#include "core/tenant.h"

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

/* With `turn` inside, and pinned for the caller as well as for its own life. */
static tn_tenant *new_tenant(tn_recipe *recipe, tn_turn *turn) {
  tn_tenant *tenant = tn__alloc(1, sizeof *tenant);
  if (!tenant) {
    tn__recipe_free(recipe);
    return NULL;
  }
  tenant->recipe = *recipe;
  tenant->source.recipe = &tenant->recipe;
  tenant->holds = 1;
  tenant->info.threads = recipe->options.threads ? recipe->options.threads : tn__core_count();
  tenant->ledger = tn__ledger_new(recipe->options.memory_cap);
  tn__mutex_init(&tenant->lock);
  tn__gate_enter(tenant, turn, false, NULL);
  if (!tenant->ledger || !tn__handle_new(TN_HANDLE_MODEL, tenant, &tenant->handle.id)) {
    free_tenant(tenant);
    return NULL;
  }
  tn__tenant_repin(tenant);
  tn__ledger_add(tenant->ledger, TN_WEIGHTS, (int64_t)tn__recipe_bytes(&tenant->recipe));
  return tenant;
}

tn_status tn__tenant_load(tn_recipe *recipe, tn_model *model, tn_error *error) {
  static _Atomic uint64_t loads;
  tn_turn turn = {.alone = true};
  tn_tenant *tenant = new_tenant(recipe, &turn);
  if (!tenant) {
    return tn__no_memory(error);
  }
  tn_status status =
      tn__is_shut_down() ? TN_SHUT_DOWN : tn__packed_list(&tenant->packed, &tenant->recipe, error);
  if (status == TN_OK) {
    status = tn__instance_create(tenant, &turn.stop, error);
  }
  if (tn__is_shut_down()) {
    status = tn__was_shut_down(error);
  }
  if (status == TN_OK) {
    tenant->serial = ++loads;
    *model = tenant->handle;
    tn__idle_restart(tenant);
  } else {
    tn__gate_close(tenant, false);
    tn__gate_finish_closing(tenant, 0);
  }
  tn__gate_leave(tenant, &turn);
  tn__tenant_unpin(tenant);
  return status;
}

tn_status tn_model_load(const tn_load_options *options, tn_model *model, tn_error *error) {
  tn_recipe recipe;
  tn_status status = tn__recipe_init(&recipe, options, error);
  if (model) {
    model->id = 0;
  }
  if (status != TN_OK || !model) {
    tn__recipe_free(&recipe);
    return status != TN_OK ? status : tn__missing(error, "model");
  }
  return tn__tenant_load(&recipe, model, error);
}

void tn_model_dispose(tn_model model, uint32_t flags) {
  if (tn__in_callback()) {
    tn_model_abandon(model, flags);
    return;
  }
  tn_tenant *tenant = tn__tenant_pin(model);
  if (tenant) {
    tn__gate_close(tenant, flags & TN_DISPOSE_CANCEL);
    tn__gate_finish_closing(tenant, TN_NEVER);
    tn__tenant_unpin(tenant);
  }
}

static void ignore(void *context, const tn_result *result) { (void)context, (void)result; }

void tn_model_abandon(tn_model model, uint32_t flags) {
  enum { SLOW_TO_FREE = 2 << 20 };
  tn_tenant *tenant = tn__tenant_pin(model);
  if (!tenant) {
    return;
  }
  /* Freeing a large model takes milliseconds, which a collector or an event loop cannot spare. */
  bool slow =
      tn__ledger_held(tenant->ledger) >= SLOW_TO_FREE || (tenant->info.isolated && tenant->loaded);
  if (tenant->phase != TN_OPEN || !slow ||
      tn_model_submit_action(model, TN_ACTION_DISPOSE, flags, ignore, NULL, NULL) != TN_OK) {
    tn__gate_close(tenant, flags & TN_DISPOSE_CANCEL);
    tn__gate_finish_closing(tenant, 0);
  }
  tn__tenant_unpin(tenant);
}

/* Pinned and locked, or NULL once dispose has begun. */
static tn_tenant *lock_open(tn_model model) {
  tn_tenant *tenant = tn__tenant_pin(model);
  if (!tenant) {
    return NULL;
  }
  tn__lock(&tenant->lock);
  if (tenant->phase == TN_OPEN) {
    return tenant;
  }
  tn__unlock(&tenant->lock);
  tn__tenant_unpin(tenant);
  return NULL;
}

static tn_status unlock_with(tn_tenant *tenant, tn_status status) {
  tn__unlock(&tenant->lock);
  tn__tenant_unpin(tenant);
  return status;
}

tn_status tn_model_retain(tn_model model, tn_error *error) {
  tn_tenant *tenant = lock_open(model);
  if (!tenant) {
    return tn__model_disposed(error);
  }
  tenant->holds += tenant->holds > 0;
  return unlock_with(tenant, tenant->holds > 0 ? TN_OK : tn__model_disposed(error));
}

void tn_model_release(tn_model model) {
  tn_tenant *tenant = lock_open(model);
  if (tenant) {
    bool last = tenant->holds > 0 && --tenant->holds == 0;
    unlock_with(tenant, TN_OK);
    if (last) {
      tn_model_abandon(model, 0);
    }
  }
}

tn_status tn_model_info(tn_model model, tn_info **info, tn_error *error) {
  if (!info) {
    return tn__missing(error, "info");
  }
  *info = NULL;
  tn_tenant *tenant = lock_open(model);
  return tenant ? unlock_with(tenant, tn__snapshot_info(&tenant->info, info, error))
                : tn__model_disposed(error);
}

tn_status tn_model_recipe(tn_model model, void **recipe, size_t *bytes, tn_error *error) {
  if (recipe) {
    *recipe = NULL;
  }
  if (bytes) {
    *bytes = 0;
  }
  if (!recipe || !bytes) {
    return tn__missing(error, "recipe` or `bytes");
  }
  tn_tenant *tenant = lock_open(model);
  return tenant ? unlock_with(tenant, tn__recipe_encode(&tenant->recipe, recipe, bytes, error))
                : tn__model_disposed(error);
}

/* Dispose frees a model's bytes, so they are read under its lock. */
static bool read_own_bytes(void *context, uint64_t at, void *into, size_t bytes) {
  tn_tenant *tenant = context;
  tn__lock(&tenant->lock);
  bool open = tenant->phase == TN_OPEN;
  if (open) {
    memcpy(into, (const char *)tenant->recipe.options.bytes.data + at, bytes);
  }
  tn__unlock(&tenant->lock);
  return open;
}

tn_status tn_model_read_packed(tn_model model, const char *name, void **data, size_t *bytes,
                               tn_error *error) {
  if (data) {
    *data = NULL;
  }
  if (bytes) {
    *bytes = 0;
  }
  if (!name || !data || !bytes) {
    return tn__missing(error, "name`, `data` or `bytes");
  }
  tn_tenant *tenant = lock_open(model);
  if (!tenant) {
    return tn__model_disposed(error);
  }
  tn_zip_source own = {read_own_bytes, tenant, tenant->recipe.options.bytes.bytes};
  tn__unlock(&tenant->lock);
  tn_status status =
      tn__packed_read(&tenant->packed, &tenant->recipe, &own, name, data, bytes, error);
  if (status != TN_OK && tenant->phase != TN_OPEN) {
    status = tn__model_disposed(error);
  }
  tn__tenant_unpin(tenant);
  return status;
}

tn_status tn_model_memory(tn_model model, tn_memory *memory, tn_error *error) {
  tn_memory ours = {0};
  tn_tenant *tenant = lock_open(model);
  if (!tenant) {
    tn__write_sized(memory, &ours, sizeof ours, "tn_memory", NULL);
    return tn__model_disposed(error);
  }
  tn__ledger_report(tenant->ledger, &ours);
  if (tenant->description.basis != TN_BASIS_COUNTED) {
    ours.total.basis = ours.weights.basis = ours.scratch.basis = tenant->description.basis;
  }
  ours.limit = tn__ledger_cap(tenant->ledger);
  ours.state = tenant->held ? TN_STATE_HELD : tenant->loaded ? TN_STATE_READY : TN_STATE_SUSPENDED;
  return unlock_with(tenant, tn__write_sized(memory, &ours, sizeof ours, "tn_memory", error));
}

tn_status tn_process_memory(tn_memory *memory, tn_error *error) {
  static _Atomic uint64_t most_seen;
  tn_memory ours = {.limit = tn__budget()};
  tn__ledger_report(NULL, &ours);
  uint64_t resident = tn__resident_bytes() + tn__ledger_elsewhere();
  uint64_t peak = most_seen;
  while (peak < resident && !atomic_compare_exchange_weak(&most_seen, &peak, resident)) {
  }
  ours.resident = (tn_figure){resident, peak > resident ? peak : resident, TN_BASIS_MEASURED};
  return tn__write_sized(memory, &ours, sizeof ours, "tn_memory", error);
}

static uint64_t serial_of(const void *model) {
  tn_tenant *tenant = tn__tenant_pin(*(const tn_model *)model);
  uint64_t serial = tenant ? tenant->serial : UINT64_MAX;
  if (tenant) {
    tn__tenant_unpin(tenant);
  }
  return serial;
}

static int by_age(const void *first, const void *second) {
  uint64_t a = serial_of(first);
  uint64_t b = serial_of(second);
  return (a > b) - (a < b);
}

size_t tn_model_list(tn_model *models, size_t capacity) {
  size_t count = 0;
  uint32_t cursor = 0;
  capacity = models ? capacity : 0;
  for (tn_tenant *tenant; (tenant = tn__tenant_next(&cursor)); tn__tenant_unpin(tenant)) {
    if (tn__tenant_is_live(tenant) && count++ < capacity) {
      models[count - 1] = tenant->handle;
    }
  }
  if (capacity > 0) {
    qsort(models, count < capacity ? count : capacity, sizeof *models, by_age);
  }
  return count;
}

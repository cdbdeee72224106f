/* Loading, describing and disposing a model. */
#include <stdlib.h>

#include "api/memory.h"
#include "api/process.h"
#include "describe/snapshot.h"
#include "model/lifetime.h"

tn_status tn_model_load(const tn_load_options *options, tn_model *model, tn_error *error) {
  tn__watch_process();
  tn_recipe recipe;
  tn_status status = tn__load_prepare(&recipe, options, error);
  status = status == TN_OK ? tn__budget_from_environment(error) : status;
  if (model) {
    model->id = 0;
  }
  if (status != TN_OK || !model) {
    tn__recipe_free(&recipe);
    return status != TN_OK ? status : tn__missing(error, "model");
  }
  return tn__load(&recipe, model, error);
}

void tn_model_dispose(tn_model model, uint32_t flags) {
  if (tn__in_callback()) {
    tn_model_abandon(model, flags);
    return;
  }
  tn_tenant *tenant = tn__tenant_pin(model);
  if (tenant) {
    tn__model_close(tenant, flags & TN_DISPOSE_CANCEL);
    tn__model_finish_closing(tenant, TN_NEVER);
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
  bool slow = tn__ledger_footprint(tenant->ledger) >= SLOW_TO_FREE ||
              ((tenant->recipe.options.flags & TN_LOAD_ISOLATE) && tenant->instance.loaded);
  if (!tn__gate_is_open(&tenant->gate) || !slow ||
      tn_model_submit_action(model, TN_ACTION_DISPOSE, flags, ignore, NULL, NULL) != TN_OK) {
    tn__model_close(tenant, flags & TN_DISPOSE_CANCEL);
    tn__model_finish_closing(tenant, 0);
  }
  tn__tenant_unpin(tenant);
}

/* Returns how many there were. With none, the model is dead or about to be, and gets no more. */
static uint32_t add_owners(tn_model model, int change) {
  tn_tenant *tenant = tn__tenant_lock_open(model);
  if (!tenant) {
    return 0;
  }
  _Atomic uint32_t *owners = &tenant->identity->owners;
  uint32_t before = *owners;
  while (before > 0 && !atomic_compare_exchange_weak(owners, &before, before + change)) {
  }
  tn__tenant_unlock(tenant, TN_OK);
  return before;
}

tn_status tn_model_retain(tn_model model, tn_error *error) {
  return add_owners(model, 1) > 0 ? TN_OK : tn__model_disposed(error);
}

void tn_model_release(tn_model model) {
  if (add_owners(model, -1) == 1) {
    tn_model_abandon(model, 0);
  }
}

uint64_t tn_model_version(tn_model model) {
  tn_tenant *tenant = tn__tenant_pin(model);
  if (!tenant) {
    return 0;
  }
  uint64_t version = tenant->identity->disposed ? 0 : 1 + tenant->identity->version;
  tn__tenant_unpin(tenant);
  return version;
}

tn_status tn_model_info(tn_model model, tn_info **info, tn_error *error) {
  if (!info) {
    return tn__missing(error, "info");
  }
  *info = NULL;
  tn_tenant *tenant = tn__tenant_lock_open(model);
  return tenant ? tn__tenant_unlock(tenant, tn__snapshot_info(&tenant->info, info, error))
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
  tn_tenant *tenant = tn__tenant_lock_open(model);
  return tenant
             ? tn__tenant_unlock(tenant, tn__recipe_encode(&tenant->recipe, recipe, bytes, error))
             : tn__model_disposed(error);
}

static uint64_t serial_of(const void *model) {
  tn_tenant *tenant = tn__tenant_pin(*(const tn_model *)model);
  uint64_t serial = tenant ? tenant->identity->serial : UINT64_MAX;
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
    if (tn__tenant_heads_model(tenant) && count++ < capacity) {
      models[count - 1] = tenant->handle;
    }
  }
  if (capacity > 0) {
    qsort(models, count < capacity ? count : capacity, sizeof *models, by_age);
  }
  return count;
}

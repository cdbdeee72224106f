/* Loading, describing and disposing a model. */
#include <stdlib.h>

#include "api/process.h"
#include "describe/snapshot.h"
#include "model/lifetime.h"

tn_status tn_model_load(const tn_load_options *options, tn_model *model, tn_error *error) {
  tn__watch_process();
  tn_recipe recipe;
  tn_status status = tn__load_prepare(&recipe, options, error);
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
    tn__gate_close(&tenant->gate, flags & TN_DISPOSE_CANCEL);
    tn__gate_finish_closing(&tenant->gate, TN_NEVER);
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
    tn__gate_close(&tenant->gate, flags & TN_DISPOSE_CANCEL);
    tn__gate_finish_closing(&tenant->gate, 0);
  }
  tn__tenant_unpin(tenant);
}

tn_status tn_model_retain(tn_model model, tn_error *error) {
  tn_tenant *tenant = tn__tenant_lock_open(model);
  if (!tenant) {
    return tn__model_disposed(error);
  }
  if (tenant->owners == 0) { /* its last owner is about to abandon it */
    return tn__tenant_unlock(tenant, tn__model_disposed(error));
  }
  tenant->owners++;
  return tn__tenant_unlock(tenant, TN_OK);
}

void tn_model_release(tn_model model) {
  tn_tenant *tenant = tn__tenant_lock_open(model);
  if (tenant) {
    bool last = tenant->owners > 0 && --tenant->owners == 0;
    tn__tenant_unlock(tenant, TN_OK);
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

/* Reading the files packed in a model. */
#include <string.h>

#include "model/tenant.h"

/* Dispose frees a model's bytes and closes its range, so they are read under its lock. */
static bool read_own_bytes(void *context, uint64_t at, void *into, size_t bytes) {
  tn_tenant *tenant = context;
  tn__lock(&tenant->gate.lock);
  bool read = tn__gate_is_open(&tenant->gate);
  if (read && tenant->recipe.range.bytes) {
    read = tn__file_read_at(&tenant->recipe.range, at, into, bytes);
  } else if (read) {
    memcpy(into, (const char *)tenant->recipe.options.bytes.data + at, bytes);
  }
  tn__unlock(&tenant->gate.lock);
  return read;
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
  tn_tenant *tenant = tn__tenant_lock_open(model);
  if (!tenant) {
    return tn__model_disposed(error);
  }
  tn_zip_source own = {read_own_bytes, tenant, tn__recipe_given_bytes(&tenant->recipe)};
  tn__unlock(&tenant->gate.lock);
  tn_status status =
      tn__packed_read(&tenant->packed, &tenant->recipe, &own, name, data, bytes, error);
  if (status != TN_OK && !tn__gate_is_open(&tenant->gate)) {
    status = tn__model_disposed(error);
  }
  tn__tenant_unpin(tenant);
  return status;
}

#include "model/moving.h"

#include <string.h>

#include "base/events.h"
#include "memory/heap_trim.h"
#include "model/creation.h"
#include "model/info.h"

static tn_status rebuild(tn_tenant *tenant, tn_turn *turn, tn_error *error) {
  tn_instance *instance = &tenant->instance;
  if (!tn__instance_takes_room(instance) || instance->state_lost) {
    tn__info_explain_unprepared(tenant, "It is in the cache, and its next resume will use that.");
    return TN_OK;
  }
  if (instance->has_run && (tenant->description.stateful || tenant->description.drifts)) {
    tn__info_explain_unprepared(tenant,
                                "It is in the cache, but moving there now would lose its state.");
    return TN_OK;
  }
  /* Or a worker that may not read the cache would trade its parent's weights for its own. */
  if (!tn__instance_finds_entry(tenant)) {
    tenant->preparing.stage = tenant->info.prepared ? TN_CONTENT : TN_WANTS_ENTRY;
    return TN_OK;
  }
  uint64_t last_used = tenant->usage.last_used;
  tn__callers_begin_unasked();
  tn__return_pages(tn__instance_destroy(tenant));
  tn_status status = tn__instance_create(tenant, turn, error); /* or else the next run resumes */
  tn__callers_end_unasked();
  tenant->usage.last_used = last_used;
  tn__idle_restart(tenant);
  return status;
}

/* An `entry` of NULL makes a prepared instance afresh. */
static tn_status move(tn_tenant *tenant, const char *entry, tn_error *error) {
  tn_turn turn = {.alone = true};
  TN_TRY(tn__gate_enter(&tenant->gate, &turn, true, error));
  bool prepared = tenant->info.prepared;
  if (entry) {
    memcpy(tenant->recipe.entry, entry, sizeof tenant->recipe.entry);
  }
  tn_status status = prepared == !entry ? rebuild(tenant, &turn, error) : TN_OK;
  if (status == TN_OK && tenant->preparing.stage == TN_WANTS_ENTRY && !prepared) {
    static const char why[] =
        "The entry that was made for it has left the cache, or is for an "
        "engine that was upgraded since this process started.";
    tn__info_explain_unprepared(tenant, why);
    status = tn__fail(error, TN_UNSUPPORTED, "%s", why);
    tenant->preparing.not_before = tn__after_ms(TN_AFTER_FAILURE_MS);
  }
  tn__gate_leave(&tenant->gate, &turn);
  return status;
}

void tn__move_afresh(tn_tenant *tenant) { move(tenant, NULL, NULL); }

tn_status tn__move_after_job(tn_tenant *tenant, const tn_entry_outcome *result, tn_error *error) {
  tenant->preparing.stage = result->status == TN_OK ? TN_CONTENT : TN_WANTS_ENTRY;
  if (result->status == TN_OK) {
    return move(tenant, result->entry, error);
  }
  /* A file that was deleted at once may have been decrypted, so our hold on it is not written. */
  const char *path = tenant->recipe.options.path;
  bool deleted = result->status == TN_NOT_FOUND && path && tn__file_kind(path) == TN_FILE_MISSING;
  bool changed = result->status == TN_MODEL_CHANGED;
  tenant->preparing.not_before = deleted || changed ? TN_NEVER : tn__after_ms(TN_AFTER_FAILURE_MS);
  const char *why =
      deleted ? "Its file was deleted before it was prepared. Keep it, or prepare the model first."
      : changed ? "Its file changed before it was prepared. Reload it to take the new one."
                : result->error.message;
  tn__info_explain_unprepared(tenant, why);
  if (result->status == TN_OVER_BUDGET) {
    tn__log(TN_LOG_WARNING, "\"%s\" stays unprepared. %s", tenant->recipe.options.name, why);
  }
  return tn__fail(error, result->status, "%s", why);
}

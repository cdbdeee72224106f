#include "model/reload.h"

#include <string.h>

#include "describe/names.h"
#include "model/lifetime.h"
#include "model/shedding.h"

static tn_status differs(const char *what, tn_error *error) {
  return tn__fail(error, TN_UNSUPPORTED,
                  "The new version does not take the same requests: %s The old one goes on "
                  "serving. Load the new one as a model of its own.",
                  what);
}

static tn_status check_specs(const char *side, const tn_spec *const *old, size_t old_count,
                             const tn_spec *const *new, size_t new_count, tn_error *error) {
  tn_error what;
  if (old_count != new_count) {
    tn__error_set(&what, TN_UNSUPPORTED, "its %ss are ", side);
    tn__error_add_names(&what, new, new_count);
    tn__error_add(&what, " They were ");
    tn__error_add_names(&what, old, old_count);
    return differs(what.message, error);
  }
  for (size_t i = 0; i < old_count; i++) {
    if (strcmp(old[i]->name, new[i]->name) != 0 || strcmp(old[i]->type, new[i]->type) != 0) {
      tn__error_set(&what, TN_UNSUPPORTED, "%s %zu is %s \"%s\", and was %s \"%s\".", side, i,
                    new[i]->type, new[i]->name, old[i]->type, old[i]->name);
      return differs(what.message, error);
    }
  }
  return TN_OK;
}

/* A run that races the swap may go to either version, with what its caller knew of the other. */
static tn_status check_requests(const tn_info *old, const tn_info *new, tn_error *error) {
  if (old->signature_count != new->signature_count) {
    return differs("it has another number of signatures.", error);
  }
  for (size_t i = 0; i < old->signature_count; i++) {
    const tn_signature *was = old->signatures[i];
    const tn_signature *is = new->signatures[i];
    if (strcmp(was->key, is->key) != 0) {
      return differs("its signatures have other keys.", error);
    }
    TN_TRY(check_specs("input", was->inputs, was->input_count, is->inputs, is->input_count, error));
    TN_TRY(check_specs("output", was->outputs, was->output_count, is->outputs, is->output_count,
                       error));
  }
  return TN_OK;
}

static tn_status load_beside(tn_tenant *old, tn_load_options options, tn_tenant **new,
                             tn_error *error) {
  options.path = old->recipe.given_path;
  options.engine = old->recipe.given_engine;
  tn_recipe recipe;
  tn_status status = tn__load_prepare(&recipe, &options, error);
  if (status != TN_OK) {
    tn__recipe_free(&recipe);
    return status;
  }
  return tn__load_version(&recipe, old->identity, new, error);
}

static void retire(tn_tenant *tenant) {
  tn__gate_retire(&tenant->gate);
  /* A thread with a place in a lane could be the one that the last jobs wait for. */
  tn__gate_finish_closing(&tenant->gate, tn__pool_is_in_lane() ? 0 : TN_NEVER);
}

static tn_status swap(tn_tenant *new, uint64_t ticket, tn_error *error) {
  tn_identity *identity = new->identity;
  tn_tenant *replaced = tn__tenant_take_over(new, ticket);
  if (!replaced) { /* a reload that began later has ended sooner, or a dispose came */
    retire(new);
    return identity->disposed ? tn__model_disposed(error) : TN_OK;
  }
  tn__count(&identity->counters, TN_RELOADS, 1);
  if (identity->held) {
    tn__shed(new, true, "request");
  }
  retire(replaced);
  tn__tenant_unpin(replaced);
  tn__emit(&(tn_event){.kind = TN_EVENT_RELOADED, .model = identity->handle, .message = "request"});
  return TN_OK;
}

static tn_status reload_pinned(tn_tenant *old, tn_load_options options, tn_error *error) {
  if (!old->recipe.given_path) {
    return tn__fail(
        error, TN_UNSUPPORTED,
        "The model was given as bytes or a range, so it has no path to read again. Load the new "
        "version as a model of its own.");
  }
  if (tn__in_callback()) {
    return tn__fail(error, TN_BUSY,
                    "A release or event callback may not wait for a reload. Submit the call.");
  }
  uint64_t ticket = ++old->identity->reloads_begun;
  tn_tenant *new = NULL;
  TN_TRY(load_beside(old, options, &new, error));
  tn_status status = check_requests(&old->info, &new->info, error);
  if (status == TN_OK) {
    status = swap(new, ticket, error);
  } else {
    retire(new);
  }
  tn__tenant_unpin(new);
  return status;
}

tn_status tn__reload(tn_model model, tn_error *error) {
  tn_tenant *old = tn__tenant_lock_open(model);
  if (!old) {
    return tn__model_disposed(error);
  }
  tn_load_options options = old->recipe.options; /* which a teardown changes */
  tn__unlock(&old->gate.lock);
  tn_status status = reload_pinned(old, options, error);
  status = status != TN_OK && old->identity->disposed ? tn__model_disposed(error) : status;
  tn__tenant_unpin(old);
  return status;
}

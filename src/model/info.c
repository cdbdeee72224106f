#include "model/info.h"

#include <stdio.h>

#include "describe/names.h"
#include "engine/startup.h"
#include "engines/registry.h"

static void set_unprepared(tn_tenant *tenant, const char *why) {
  snprintf(tenant->unprepared, sizeof tenant->unprepared, "%s", why ? why : "");
  tn__utf8_repair(tenant->unprepared);
  tenant->info.prepared = !why;
  tenant->info.unprepared = why ? tenant->unprepared : NULL;
}

static void take_cache_use(tn_tenant *tenant, const tn_cache_use *use) {
  bool failed_lately = tenant->info.unprepared && tn__now() < tenant->preparing.not_before;
  if (!use->wanted || !failed_lately) { /* else that reason still holds */
    set_unprepared(tenant, use->prepared ? NULL : use->why);
  }
  tenant->preparing.could_be = use->could_be && tenant->recipe.cache;
  tenant->preparing.stage = use->wanted && tenant->recipe.cache ? TN_WANTS_ENTRY : TN_CONTENT;
}

void tn__info_explain_unprepared(tn_tenant *tenant, const char *why) {
  tn__lock(&tenant->gate.lock);
  if (!tenant->info.prepared) {
    set_unprepared(tenant, why);
    tenant->identity->version++;
  }
  tn__unlock(&tenant->gate.lock);
}

tn_status tn__info_fill(tn_tenant *tenant, tn_error *error) {
  tn_description *description = &tenant->description;
  tn_recipe *recipe = &tenant->recipe;
  tn_info *info = &tenant->info;
  const tn_engine *in_worker = NULL;
  if (description->engine && tn__engine_named(description->engine, &in_worker, NULL) != TN_OK) {
    return tn__fail(error, TN_CRASHED, "The model's worker named an engine that does not exist.");
  }
  recipe->options.engine = description->engine ? description->engine : tenant->engine->name;
  recipe->sealed = true;

  for (const tn_fingerprint *file = recipe->fingerprints; file; file = file->next) {
    info->file_count += !tn__recipe_is_range(recipe, file->name);
  }
  const char **files = tn__arena_alloc(&description->arena, info->file_count, sizeof *files);
  const tn_metadata **metadata =
      tn__arena_alloc(&description->arena, description->metadata_count, sizeof *metadata);
  TN_TRY(tn__order_signatures(description, recipe->options.order, info, error));
  size_t left = info->file_count;
  for (const tn_fingerprint *file = recipe->fingerprints; file; file = file->next) {
    if (!tn__recipe_is_range(recipe, file->name)) {
      files[--left] = file->name[0] || !recipe->file ? file->name : recipe->file;
    }
  }
  for (size_t i = 0; i < description->metadata_count; i++) {
    metadata[i] = &description->metadata[i];
  }
  info->name = recipe->options.name;
  info->path = recipe->options.path;
  info->folder = recipe->folder;
  info->files = files;
  info->engine = recipe->options.engine;
  info->engine_version = description->engine_version ? description->engine_version
                                                     : tn__engine_info(tenant->engine).version;
  info->metadata = metadata;
  info->metadata_count = description->metadata_count;
  info->delegates = description->delegates;
  info->delegate_count = description->delegate_count;
  info->stateful = description->stateful;
  info->isolated = tenant->instance.engine == tn__engine_for_isolation();
  take_cache_use(tenant, &description->cache);
  info->packed_files = tenant->packed.zip.files;
  info->packed_file_count = tenant->packed.zip.count;
  return TN_OK;
}

tn_status tn__info_update(tn_tenant *tenant, const tn_description *latest, tn_error *error) {
  tn_arena arena = {0};
  const char **names = tn__arena_alloc(&arena, latest->delegate_count, sizeof *names);
  for (size_t i = 0; names && i < latest->delegate_count; i++) {
    names[i] = tn__arena_string(&arena, latest->delegates[i]);
  }
  bool copied = !arena.failed;
  if (copied) {
    tn__lock(&tenant->gate.lock);
    tn_arena previous = tenant->delegates;
    tenant->delegates = arena;
    arena = previous;
    tenant->info.isolated = tenant->instance.engine == tn__engine_for_isolation();
    tenant->info.delegates = names;
    tenant->info.delegate_count = latest->delegate_count;
    take_cache_use(tenant, &latest->cache);
    tenant->identity->version++;
    tn__unlock(&tenant->gate.lock);
  }
  tn__arena_free(&arena);
  return copied ? TN_OK : tn__no_memory(error);
}

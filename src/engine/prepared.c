#include "engine/prepared.h"

#include <stdio.h>
#include <string.h>

#include "cache/draft.h"
#include "engine/startup.h"
#include "os/processor.h"
#include "source/hash.h"
#include "source/original.h"

enum { WORTH_AN_ENTRY = 1 << 20 };

#ifdef TN_TESTING
_Atomic uint64_t tn__other_processor;
#else
static const uint64_t tn__other_processor = 0;
#endif

/* A library starts with the table of its parts and the linker's name for its build. */
static uint64_t read_build(const tn_engine *engine) {
  struct {
    tn_processor processor;
    uint64_t bytes;
    uint8_t start[4096];
  } build = {.processor = tn__processor()};
  tn_file file;
  bool read = false;
  if (tn__file_open(tn__engine_info(engine).library, &file)) {
    build.bytes = file.bytes;
    read = tn__file_read(&file, build.start, sizeof build.start);
    tn__file_close(&file);
  } else {
#ifndef TN_ISOLATION /* a worker could not open one that is in an APK, or linked into the app */
    const void *start = tn__library_start(tn__engine_address(engine));
    read = start && memcpy(build.start, start, sizeof build.start);
#endif
  }
  return read ? tn__hash_bytes((const uint8_t *)&build, sizeof build) : 0;
}

/* Of the library on this processor, or zero. It is read once, as an upgrade may replace the file.
 */
static uint64_t build_of(const tn_engine *engine) {
  static const tn_engine *_Atomic engines[TN_MOST_ENGINES];
  static _Atomic uint64_t builds[TN_MOST_ENGINES];
  size_t at = 0;
  for (const tn_engine *owner = NULL;
       !atomic_compare_exchange_strong(&engines[at], &owner, engine) && owner != engine;
       owner = NULL) {
    at++;
  }
  if (!builds[at]) {
    builds[at] = read_build(engine);
  }
  return builds[at];
}

static tn_status variant_of(const tn_engine *engine, const tn_build *build, tn_digest *variant,
                            tn_error *why) {
  const tn_recipe *recipe = build->source->recipe;
  if (!engine->prepare) {
    return tn__fail(why, TN_UNSUPPORTED, "%s cannot map prepared weights.", engine->title);
  }
  if (!recipe->cache) {
    return tn__fail(why, TN_UNSUPPORTED, "%s", tn__store_why_none(recipe));
  }
  uint64_t where[] = {build_of(engine), tn__other_processor};
  if (!where[0]) {
    return tn__fail(why, TN_UNSUPPORTED, "The engine has no library file to know its build by.");
  }
  tn_writer key = {0};
  const char *reason = engine->why_unprepared(build, &key);
  tn_digester digester = {0};
  tn__digest_text(&digester, TN_VERSION);
  tn__digest_text(&digester, engine->name);
  tn__digest_text(&digester, tn__engine_info(engine).version);
  tn__digest_add(&digester, where, sizeof where);
  tn__digest_add(&digester, key.data, key.length);
  *variant = tn__digest_end(&digester);
  tn__free(key.data);
  return reason       ? tn__fail(why, TN_UNSUPPORTED, "%s", reason)
         : key.failed ? tn__no_memory(why)
                      : TN_OK;
}

void tn__prepared_find(const tn_engine *engine, tn_build *build, tn_lookup *lookup) {
  tn_digest variant;
  lookup->could_have = variant_of(engine, build, &variant, &lookup->why) == TN_OK;
  tn_status status = lookup->could_have
                         ? tn__entry_open(build->source, &variant, lookup->files, &lookup->why)
                         : TN_UNSUPPORTED;
  lookup->refused = status == TN_UNSUPPORTED;
  build->prepared = status == TN_OK ? lookup->files : NULL;
}

static uint64_t size_of(const tn_recipe *recipe) {
  return recipe->options.bytes.bytes + tn__recipe_file_bytes(recipe);
}

static tn_status check_worth(const tn_recipe *recipe, bool asked, tn_error *why) {
  const tn_load_options *options = &recipe->options;
  bool by_default = !asked && options->cache != TN_CACHE_ON && !options->cache_folder;
  if (by_default && size_of(recipe) < WORTH_AN_ENTRY) {
    return tn__fail(why, TN_UNSUPPORTED, "A model under 1 MiB gains too little from the cache.");
  }
  if (by_default && options->path && tn__original_is_in_memory(options->path)) {
    return tn__fail(why, TN_UNSUPPORTED,
                    "A model whose file is in memory is written to disk only if the option `cache` "
                    "is on.");
  }
  return tn__store_check(recipe->cache, size_of(recipe), asked, why);
}

void tn__prepared_describe(const tn_build *build, tn_lookup *lookup) {
  tn_description *description = build->description;
  tn_cache_use *use = &description->cache;
  description->keeps_files |= build->prepared != NULL;
  *use = (tn_cache_use){.prepared = build->prepared != NULL, .could_be = lookup->could_have};
  if (!use->prepared) {
    use->wanted =
        !lookup->refused && check_worth(build->source->recipe, false, &lookup->why) == TN_OK;
    use->why = use->wanted ? "It is not in the cache yet, and will be prepared in the background."
                           : tn__arena_string(&description->arena, lookup->why.message);
  }
}

/* ---- Making ---------------------------------------------------------------------------------- */

static tn_status try_out(const tn_engine *engine, tn_build *build, tn_error *error) {
  void *instance = NULL;
  tn__arena_free(&build->description->arena);
  *build->description = (tn_description){0};
  tn_status status = engine->create(build, &instance, error);
  if (instance) {
    engine->destroy(instance);
  }
  return status;
}

static tn_status fill(const tn_engine *engine, tn_build *build, tn_draft *draft, tn_error *error) {
  tn_callers *callers = tn__engine_callers(engine);
  TN_TRY(tn__draft_begin(draft, error));
  tn__callers_enter(callers);
  tn_status status = engine->prepare(build, draft->files, error);
  status = status == TN_OK ? tn__draft_seal(draft, error) : status;
  build->prepared = draft->files;
  status = status == TN_OK ? try_out(engine, build, error) : status;
  build->prepared = NULL;
  tn__callers_leave(callers);
  tn__source_close(build->source); /* Windows renames no folder with a mapped file in it */
  return status == TN_OK ? tn__draft_publish(draft, error) : status;
}

/* Or the system might end the host for our sake. */
static tn_status check_memory(const tn_recipe *recipe, tn_error *why) {
  enum { ENGINE_BYTES = 64 << 20, COPIES = 4 };
  return tn__memory_available() / COPIES < size_of(recipe) + ENGINE_BYTES / COPIES
             ? tn__fail(why, TN_NO_MEMORY,
                        "There is too little free memory to prepare the model beside its host. "
                        "Run `tenure prepare` beforehand.")
             : TN_OK;
}

static tn_status make(const tn_engine *engine, tn_build *build, bool asked, tn_error *error) {
  const tn_recipe *recipe = build->source->recipe;
  tn_draft draft = {.source = build->source};
  tn_manifest_head *head = &draft.head;
  TN_TRY(tn__format_of_source(build->source, &build->format, error));
  TN_TRY(variant_of(engine, build, &head->variant, error));
  tn_status status = tn__entry_open(build->source, &head->variant, draft.files, error);
  if (status == TN_OK || (status == TN_UNSUPPORTED && !asked)) {
    return status;
  }
  draft.files[0] = '\0';
  TN_TRY(check_worth(recipe, asked, error));
  TN_TRY(asked ? TN_OK : check_memory(recipe, error));
  size_t length = strlen(recipe->options.name);
  snprintf(
      head->model, sizeof head->model, "%s",
      recipe->options.name + (length < sizeof head->model ? 0 : length + 1 - sizeof head->model));
  tn__utf8_repair(head->model);
  snprintf(head->engine, sizeof head->engine, "%s", engine->name);
  snprintf(head->engine_version, sizeof head->engine_version, "%s",
           tn__engine_info(engine).version);
  status = fill(engine, build, &draft, error);
  bool lasting = status == TN_UNSUPPORTED || status == TN_BAD_MODEL || status == TN_ENGINE_FAILED;
  tn__draft_end(&draft, lasting ? error->message : NULL);
  return status;
}

tn_status tn__prepared_make(const tn_engine *engine, tn_recipe *recipe, bool asked, tn_stop *stop,
                            tn_error *error) {
  TN_TRY(tn__engine_ready(engine, recipe->options.engine_library, error));
  tn_source source = {.recipe = recipe};
  tn_description description = {0};
  tn_build build = {.options = &recipe->options,
                    .threads = recipe->options.threads,
                    .source = &source,
                    .ledger = tn__ledger_new(0),
                    .stop = stop,
                    .description = &description};
  if (!build.ledger) {
    return tn__no_memory(error);
  }
  tn_status status = make(engine, &build, asked, error);
  tn__source_close(&source);
  tn__arena_free(&description.arena);
  tn__ledger_write_off(build.ledger, 0);
  tn__ledger_release(build.ledger);
  return status;
}

#include "source/recipe.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/events.h"
#include "base/queue.h"
#include "base/variables.h"
#include "sched/token.h"
#include "source/range.h"
#include "value/value.h"

enum { KNOWN_FLAGS = TN_LOAD_ISOLATE | TN_LOAD_PINNED | TN_LOAD_MAP, MAX_THREADS = 1024 };

static bool has_bytes(const tn_load_options *options) {
  return options->bytes.data || options->bytes.bytes;
}

tn_status tn__settings_check_pairs(const tn_setting *settings, size_t count, tn_error *error) {
  for (size_t i = 0; i < count; i++) {
    if (!settings || !settings[i].key || !settings[i].value) {
      return tn__fail(error, TN_INVALID_ARGUMENT, "Setting %zu lacks its key or its value.", i);
    }
  }
  return TN_OK;
}

const tn_setting *tn__settings_copy(tn_arena *arena, const tn_setting *settings, size_t count) {
  tn_setting *copies = count ? tn__arena_alloc(arena, count, sizeof *copies) : NULL;
  for (size_t i = 0; copies && i < count; i++) {
    copies[i].key = tn__arena_string(arena, settings[i].key);
    copies[i].value = tn__arena_string(arena, settings[i].value);
  }
  return copies;
}

static tn_status check(const tn_load_options *options, tn_error *error) {
  TN_TRY(tn__buffer_check(&options->bytes, error));
  if (options->range && (options->path || has_bytes(options))) {
    return tn__fail(error, TN_INVALID_ARGUMENT,
                    "Give a model's range without a path, bytes or a recipe.");
  }
  if (!options->range && !options->path && !options->bytes.bytes) {
    return options->bytes.data
               ? tn__fail(error, TN_BAD_MODEL, "The model's bytes are empty.")
               : tn__fail(error, TN_INVALID_ARGUMENT,
                          "The model is empty or missing. Give its path, its bytes or a recipe.");
  }
  if (options->path && has_bytes(options)) {
    return tn__fail(error, TN_INVALID_ARGUMENT, "Give a model's path or its bytes, not both.");
  }
  if (has_bytes(options) && (!options->bytes.data || options->bytes.bytes > PTRDIFF_MAX)) {
    return tn__missing(error, "bytes.data");
  }
  if ((unsigned)options->order > TN_ORDER_GRAPH || (options->flags & ~KNOWN_FLAGS)) {
    return tn__fail(error, TN_INVALID_ARGUMENT, "The order (%d) or the flags (%#x) are unknown.",
                    options->order, options->flags);
  }
  if ((unsigned)options->cache > TN_CACHE_ON ||
      (options->cache_folder && !*options->cache_folder)) {
    return tn__fail(error, TN_INVALID_ARGUMENT,
                    "The option `cache` (%d) is unknown, or its folder's name is empty.",
                    options->cache);
  }
  if (options->threads > MAX_THREADS) {
    return tn__fail(error, TN_INVALID_ARGUMENT, "A model may have %d threads at most, not %u.",
                    MAX_THREADS, options->threads);
  }
  for (size_t i = 0; i < options->delegate_count; i++) {
    if (!options->delegates || !options->delegates[i].name) {
      return tn__fail(error, TN_INVALID_ARGUMENT, "Delegate %zu has no name.", i);
    }
    TN_TRY(tn__settings_check_pairs(options->delegates[i].settings,
                                    options->delegates[i].setting_count, error));
  }
  return tn__settings_check_pairs(options->settings, options->setting_count, error);
}

/* So that a resume does not depend on the working directory. */
static const char *absolute(tn_arena *arena, const char *path) {
  char whole[TN_PATH_MAX];
  return tn__arena_string(arena, path && tn__path_absolute(path, whole) ? whole : path);
}

/* A library's bare name is for the system's loader to search for. */
static const char *absolute_library(tn_arena *arena, const char *path) {
  return (tn__path_is_bare(path) ? tn__arena_string : absolute)(arena, path);
}

static const tn_setting *with_absolute_paths(tn_arena *arena, const tn_setting *given,
                                             size_t count) {
  static const struct {
    const char *key;
    const char *(*copy)(tn_arena *arena, const char *path);
  } paths[] = {{"onnx.custom_ops", absolute_library},
               {"onnx.profile", absolute},
               {"onnx.save_optimized", absolute},
               {"onnx.config.ep.context_file_path", absolute},
               {"onnx.config.session.model_external_initializers_file_folder_path", absolute},
               {"tensorflow.op_library", absolute_library}};
  tn_setting *settings = (tn_setting *)tn__settings_copy(arena, given, count);
  for (size_t i = 0; settings && i < count; i++) {
    for (size_t j = 0; j < TN_COUNT(paths); j++) {
      if (*given[i].value && strcmp(given[i].key, paths[j].key) == 0) {
        settings[i].value = paths[j].copy(arena, given[i].value);
      }
    }
  }
  return settings;
}

static void copy_options(tn_recipe *recipe) {
  tn_load_options *options = &recipe->options;
  tn_arena *arena = &recipe->arena;
  char unnamed[64];
  snprintf(unnamed, sizeof unnamed, "<%" PRIu64 " bytes>", tn__recipe_given_bytes(recipe));
  const char *name = options->name ? options->name : options->path;
  options->name = tn__arena_string(arena, name ? name : unnamed);
  recipe->given_engine = options->engine = tn__arena_string(arena, options->engine);
  recipe->given_path = absolute(arena, options->path);
  options->engine_library = absolute(arena, options->engine_library);
  options->cache_folder = absolute(arena, options->cache_folder);
  options->settings = with_absolute_paths(arena, options->settings, options->setting_count);
  tn_delegate *delegates =
      tn__arena_copy(arena, options->delegates, options->delegate_count, sizeof *delegates);
  for (size_t i = 0; delegates && i < options->delegate_count; i++) {
    tn_delegate *delegate = &delegates[i];
    delegate->name = absolute_library(arena, delegate->name);
    delegate->settings = tn__settings_copy(arena, delegate->settings, delegate->setting_count);
  }
  options->delegates = options->delegate_count ? delegates : NULL;
}

static tn_status not_found(const char *path, tn_error *error) {
  return tn__fail(error, TN_NOT_FOUND, "Cannot open \"%.1800s\": %s.%s", path, tn__os_failure(),
                  strstr(path, "://") ? " tenure does not download: fetch the file first." : "");
}

/* Links in the folder are followed now. One to the file itself is kept, as caches link a model
 * and its external data, side by side, to files with other names. */
static tn_status locate(tn_recipe *recipe, tn_error *error) {
  tn_load_options *options = &recipe->options;
  const char *given = options->path ? options->path : options->folder;
  char path[TN_PATH_MAX];
  char folder[TN_PATH_MAX];
  if (!given) {
    return TN_OK;
  }
  if (!tn__path_resolve(given, folder) || !tn__path_absolute(given, path)) {
    return not_found(given, error);
  }
  bool is_file = options->path && tn__file_kind(folder) != TN_FILE_FOLDER;
  if (is_file) {
    recipe->file = tn__arena_string(&recipe->arena, tn__path_name(path));
    tn__path_to_folder(path);
    if (!tn__path_resolve(path, folder) || !tn__path_join(path, folder, recipe->file)) {
      return not_found(given, error);
    }
  }
  recipe->folder = tn__arena_string(&recipe->arena, folder);
  if (options->path) {
    recipe->file = is_file ? recipe->file : "saved_model.pb";
    options->path = is_file ? tn__arena_string(&recipe->arena, path) : recipe->folder;
  }
  options->folder = options->path ? NULL : recipe->folder;
  return TN_OK;
}

static tn_status keep_bytes(tn_recipe *recipe, tn_error *error) {
  tn_buffer *bytes = &recipe->options.bytes;
  bool aligned = (uintptr_t)bytes->data % 16 == 0;
  if (!bytes->data || (bytes->owner != TN_OWNER_TENURE && aligned)) {
    return TN_OK;
  }
  if (bytes->owner != TN_OWNER_TENURE) {
    tn__log(TN_LOG_INFO, "The bytes of \"%s\" were copied, as they are not aligned to 16.",
            recipe->options.name);
  }
  void *copy = tn__pages_map(bytes->bytes + TN_PADDING);
  if (!copy) {
    return tn__no_memory(error);
  }
  tn__pages_populate(copy, bytes->bytes);
  recipe->mapped = bytes->bytes + TN_PADDING;
  *bytes = (tn_buffer){.data = memcpy(copy, bytes->data, bytes->bytes), .bytes = bytes->bytes};
  tn__release_send(recipe->release);
  recipe->release = NULL;
  return TN_OK;
}

static tn_status read_recipe(tn_recipe *recipe, const tn_load_options *given, tn_error *error) {
  if (has_bytes(given)) {
    return tn__fail(error, TN_INVALID_ARGUMENT, "Give a recipe or a model's bytes, not both.");
  }
  TN_TRY(tn__recipe_decode(recipe, given->recipe, given->recipe_bytes, error));
  recipe->folder = recipe->file = recipe->cache = NULL; /* only our own processes say these */
  recipe->entry[0] = '\0';
  recipe->options.range = given->range; /* to be refused */
  recipe->options.path = given->path ? given->path : recipe->options.path;
  recipe->options.folder = given->folder ? given->folder : recipe->options.folder;
  return TN_OK;
}

/* For users who do not own the code that loads the model. */
static tn_status take_from_environment(tn_load_options *options, tn_error *error) {
  bool isolate = false;
  TN_TRY(tn__env_switch("TENURE_ISOLATE", &isolate, error));
  options->flags |= isolate ? TN_LOAD_ISOLATE : 0;
  return options->idle_ms ? TN_OK : tn__env_seconds("TENURE_IDLE", &options->idle_ms, error);
}

tn_status tn__recipe_init(tn_recipe *recipe, const tn_load_options *options, tn_error *error) {
  tn_load_options given;
  *recipe = (tn_recipe){0};
  tn_status status = tn__read_sized(&given, sizeof given, options, "tn_load_options", error);
  TN_TRY(tn__release_prepare(&given.bytes, &recipe->release, error));
  TN_TRY(status);
  if (given.recipe) {
    TN_TRY(read_recipe(recipe, &given, error));
  } else {
    recipe->options = given;
    TN_TRY(take_from_environment(&recipe->options, error));
  }
  recipe->options.size = sizeof given;
  TN_TRY(check(&recipe->options, error));
  TN_TRY(given.range ? tn__range_open(given.range, &recipe->range, error) : TN_OK);
  TN_TRY(given.token.id ? tn__token_retain(given.token, error) : TN_OK);
  recipe->token = given.token;
  recipe->options.range = NULL;
  recipe->options.token = (tn_token){0};
  copy_options(recipe);
  TN_TRY(locate(recipe, error));
  return recipe->arena.failed ? tn__no_memory(error) : keep_bytes(recipe, error);
}

tn_status tn__recipe_adopt(tn_recipe *recipe, const void *encoded, size_t bytes, tn_error *error) {
  tn_load_options *options = &recipe->options;
  *recipe = (tn_recipe){0};
  TN_TRY(tn__recipe_decode(recipe, encoded, bytes, error));
  options->size = sizeof *options;
  options->delegates = options->delegate_count ? options->delegates : NULL;
  if (options->path && recipe->folder && strcmp(options->path, recipe->folder) == 0) {
    options->path = recipe->folder;
  }
  return keep_bytes(recipe, error);
}

bool tn__recipe_add_fingerprint(tn_recipe *recipe, const char *name, uint64_t bytes,
                                uint64_t hash) {
  tn_fingerprint *added = tn__arena_alloc(&recipe->arena, 1, sizeof *added);
  const char *copy = tn__arena_string(&recipe->arena, name);
  if (!added || recipe->arena.failed) {
    return false;
  }
  *added =
      (tn_fingerprint){.next = recipe->fingerprints, .name = copy, .bytes = bytes, .hash = hash};
  recipe->fingerprints = added;
  return true;
}

uint64_t tn__recipe_bytes(const tn_recipe *recipe) {
  return recipe->mapped || recipe->release ? recipe->options.bytes.bytes : 0;
}

uint64_t tn__recipe_file_bytes(const tn_recipe *recipe) {
  uint64_t bytes = 0;
  for (const tn_fingerprint *file = recipe->fingerprints; file; file = file->next) {
    bytes += file->bytes;
  }
  return bytes;
}

static void unpin_files(tn_recipe *recipe) {
  for (tn_fingerprint *file = recipe->fingerprints; file; file = file->next) {
    tn__pin_clear(&file->pin);
  }
}

void tn__recipe_forget_files(tn_recipe *recipe) {
  unpin_files(recipe);
  recipe->fingerprints = NULL;
}

void tn__recipe_drop_bytes(tn_recipe *recipe) {
  unpin_files(recipe);
  tn__range_close(&recipe->range);
  if (recipe->mapped) {
    tn__pages_unmap((void *)recipe->options.bytes.data, recipe->mapped);
  }
  tn_post *release = recipe->release;
  recipe->mapped = 0;
  recipe->release = NULL;
  recipe->options.bytes = (tn_buffer){0};
  tn__release_send(release);
}

void tn__recipe_free(tn_recipe *recipe) {
  tn__recipe_drop_bytes(recipe);
  tn_token_release(recipe->token);
  tn__arena_free(&recipe->arena);
}

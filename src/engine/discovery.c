#include "engine/discovery.h"

#include <stdio.h>
#include <string.h>

#include "engine/folders.h"
#include "os/library.h"

typedef struct search {
  const tn_engine *engine;
  bool (*accepts)(struct search *search, const char *path);
  bool done;
  size_t candidates;
  tn_library *library;
  char *path;
  tn_error tried;
} search;

static bool visit(void *context, const char *path) {
  search *state = context;
  state->candidates++;
  state->done = state->accepts(state, path);
  return !state->done;
}

static void look_under(search *state, const char *folder, const char *subfolder) {
  for (const char *const *file = state->engine->libraries; *file && !state->done; file++) {
    char pattern[TN_PATH_MAX];
    snprintf(pattern, sizeof pattern, "%s/%s", subfolder, *file); /* not the system's own slash */
    tn__glob(folder, pattern, visit, state);
  }
}

static void look_in(search *state, const char *place, const char *what) {
  char absolute[TN_PATH_MAX];
  if (state->done || !tn__path_absolute(place, absolute)) {
    return;
  }
  tn_file_kind kind = tn__file_kind(absolute);
  state->candidates = 0;
  if (kind == TN_FILE_REGULAR) {
    visit(state, absolute);
  } else if (kind == TN_FILE_FOLDER) {
    look_under(state, absolute, "");
    look_under(state, absolute, state->engine->name);
    for (const char *const *package = state->engine->packages; package && *package; package++) {
      look_under(state, absolute, *package);
    }
  }
  if (state->candidates == 0) {
    tn__error_add(&state->tried, "\n  %s (%s): %s", absolute, what,
                  kind == TN_FILE_MISSING ? "does not exist" : "not there");
  }
}

static void *find_symbol(void *library, const char *name) {
  return tn__library_symbol(library, name);
}

/* Whether `resolved` is the file that `path`'s own folder has under `name`. */
static bool is_beside(const char *path, const char *name, const char *resolved) {
  char folder[TN_PATH_MAX];
  char beside[TN_PATH_MAX];
  char file[TN_PATH_MAX];
  snprintf(folder, sizeof folder, "%s", path);
  tn__path_to_folder(folder);
  return folder[0] && tn__path_join(beside, folder, name) && tn__path_resolve(beside, file) &&
         strcmp(file, resolved) == 0;
}

/* Asked before the library is opened, since that alone can harm the `other` copy. */
static bool would_mix(const tn_engine *engine, const char *path, char other[TN_PATH_MAX]) {
  char loaded[TN_PATH_MAX];
  bool is_loaded = tn__library_is_loaded(path, loaded);
  if (engine->own_symbol && tn__library_exporting(engine->own_symbol, other)) {
    return !is_loaded || strcmp(loaded, other) != 0;
  }
  return engine->companion && !is_loaded && tn__library_is_loaded(engine->companion, other) &&
         !is_beside(path, engine->companion, other);
}

/* The loader's words are the same for this as for a disk that may hold no programs. */
static bool is_too_large_to_map(const char *path) {
  tn_file file;
  if (!tn__path_is_absolute(path) || !tn__file_open(path, &file)) {
    return false;
  }
  void *pages = file.bytes ? tn__file_map(&file, 0) : NULL;
  tn__pages_unmap(pages, file.bytes);
  tn__file_close(&file);
  return file.bytes && !pages;
}

static bool starts(search *state, const char *path) {
  char other[TN_PATH_MAX];
  if (would_mix(state->engine, path, other)) {
    tn__error_add(&state->tried,
                  "\n  %s: it would mix with %s, of another copy that this process has. Use that "
                  "copy, or isolate the model.",
                  path, other);
    return false;
  }
  tn_error why;
  void *library = tn__library_open(path, why.message, sizeof why.message);
  if (!library) {
    bool absent = tn__path_is_bare(path) && strstr(why.message, "No such file");
    bool old_runtime = strstr(why.message, "CXXABI_") || strstr(why.message, "GLIBCXX_");
    tn__error_add(
        &state->tried, "\n  %s%s: %s%s", path, tn__path_is_bare(path) ? " (the system)" : "",
        absent ? "not there" : why.message,
        old_runtime ? ". This build needs a newer libstdc++ than the one in the process" : "");
    state->tried.status = is_too_large_to_map(path) ? TN_NO_MEMORY : state->tried.status;
    return false;
  }
  if (!tn__library_is_loaded(path, state->path)) {
    snprintf(state->path, TN_PATH_MAX, "%s", path);
  }
  tn_symbols symbols = {.find = find_symbol, .context = library, .path = state->path};
  *state->library = (tn_library){0};
  tn_status status = state->engine->start(&symbols, state->library, &why);
  if (status != TN_OK) {
    tn__error_add(&state->tried, "\n  %s: %s", path, why.message);
    state->tried.status = status;
  }
  return status == TN_OK;
}

static void ask_the_loader(search *state) {
  for (const char *const *name = state->engine->system_libraries; name && *name && !state->done;
       name++) {
    visit(state, *name);
  }
}

static void look_everywhere(search *state) {
  char *cache = NULL;
  for (size_t i = 0; tn__engine_folder(i); i++) {
    look_in(state, tn__engine_folder(i), "packages");
  }
  if (tn_engine_cache(&cache, NULL) == TN_OK) {
    look_in(state, cache, "the user's cache");
    tn__free(cache);
  }
  for (const char *const *folder = tn__system_library_folders; *folder; folder++) {
    if (**folder) {
      look_in(state, *folder, "the system");
    } else {
      ask_the_loader(state);
    }
  }
}

/* A copy that the host shows to every library would mix with any other, so it is that or none. */
static tn_status use_the_hosts(search *state, const char *path, tn_error *error) {
  if (starts(state, path)) {
    return TN_OK;
  }
  if (state->tried.status == TN_NO_MEMORY) {
    return tn__no_memory(error);
  }
  return tn__fail(error, TN_NO_ENGINE,
                  "This process has a %s of its own, which tenure cannot use, and another copy "
                  "would mix with it. Replace it, or isolate the model. Tried:%s",
                  state->engine->title, state->tried.message);
}

tn_status tn__discover(const tn_engine *engine, const char *chosen, tn_library *library,
                       char path[TN_PATH_MAX], tn_error *error) {
  search state = {.engine = engine, .accepts = starts, .library = library, .path = path};
  const char *variable = tn__env(engine->variable);
  if (engine->before_open) {
    engine->before_open();
  }
  /* Whoever names a library means that one, so the search ends there. */
  const char *naming = chosen ? "the engine_library option" : variable ? engine->variable : NULL;
  char hosts[TN_PATH_MAX];
  if (!naming && engine->own_symbol && tn__library_exporting(engine->own_symbol, hosts)) {
    return use_the_hosts(&state, hosts, error);
  }
  if (naming) {
    look_in(&state, chosen ? chosen : variable, naming);
  } else {
    tn__error_add(&state.tried, "\n  %s: not set", engine->variable);
    look_everywhere(&state);
  }
  if (state.done) {
    return TN_OK;
  }
  if (state.tried.status == TN_NO_MEMORY) {
    return tn__no_memory(error);
  }
  if (engine->how_to_get) {
    return tn__fail(error, TN_NO_ENGINE, "%s was not found. %s Tried:%s", engine->title,
                    engine->how_to_get, state.tried.message);
  }
  char command[TN_PATH_MAX];
  tn__command_to_type(command);
  return tn__fail(error, TN_NO_ENGINE, "%s was not found. %s%s%s `%s engines install %s`. Tried:%s",
                  engine->title, naming ? "Correct " : "", naming ? naming : "",
                  naming ? ", or drop it and run" : "Run", command, engine->name,
                  state.tried.message);
}

static bool is_the_one(search *state, const char *path) {
  char resolved[TN_PATH_MAX];
  return tn__path_resolve(path, resolved) && strcmp(resolved, state->path) == 0;
}

bool tn__place_offers(const tn_engine *engine, const char *place, const char *path) {
  search state = {.engine = engine, .accepts = is_the_one, .path = (char *)path};
  state.done = strcmp(place, path) == 0; /* which may be inside an APK, and so no file */
  look_in(&state, place, "");
  return state.done;
}

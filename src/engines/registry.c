#include "engines/registry.h"

#include <string.h>

#include "core/process.h"
#include "core/snapshot.h"
#include "engines/discovery.h"

extern const tn_engine tn__engine_onnx, tn__engine_tflite, tn__engine_litert, tn__engine_tensorflow,
    tn__engine_remote;

static const tn_engine *const offered[] = {&tn__engine_onnx, &tn__engine_tflite, &tn__engine_litert,
                                           &tn__engine_tensorflow, NULL};

typedef enum { UNUSED, STARTING, STARTED, LOST_IN_FORK, STOPPED } stage;

typedef struct {
  const tn_engine *_Atomic engine;
  _Atomic uint32_t stage; /* STARTING is this entry's lock */
  _Atomic uint32_t exit_handlers;
  tn_symbols registered;
  tn_library library;
  char path[TN_PATH_MAX];
} entry;

static entry entries[TN_COUNT(offered) + 2];
static const tn_engine *plugged;
static _Atomic bool shut_down;

typedef struct folder {
  struct folder *_Atomic next;
  char path[];
} folder;

static folder *_Atomic folders;

const tn_engine *tn__engine_at(size_t index) {
  return index < TN_COUNT(offered) ? offered[index] : NULL;
}

const char *tn_engine_name(size_t index) {
  return tn__engine_at(index) ? tn__engine_at(index)->name : NULL;
}

const char *tn_engine_variable(const char *engine) {
  const tn_engine *found = NULL;
  return engine && tn__engine_named(engine, &found, NULL) == TN_OK ? found->variable : NULL;
}

const tn_engine *tn__engine_for_isolation(void) { return &tn__engine_remote; }

#ifdef TN_TESTING
void tn__engine_plug(const tn_engine *engine) { plugged = engine; }
#endif

tn_status tn__engine_named(const char *name, const tn_engine **engine, tn_error *error) {
  if (!name) {
    return tn__missing(error, "engine");
  }
  for (size_t i = 0; i < TN_COUNT(offered); i++) {
    *engine = offered[i] ? offered[i] : plugged;
    if (*engine && strcmp((*engine)->name, name) == 0) {
      return TN_OK;
    }
  }
  tn__error_set(error, TN_INVALID_ARGUMENT, "There is no engine \"%s\". The engines are", name);
  for (size_t i = 0; offered[i]; i++) {
    tn__error_add(error, " %s%s", offered[i]->name, offered[i + 1] ? "," : ".");
  }
  return TN_INVALID_ARGUMENT;
}

static entry *entry_for(const tn_engine *engine) {
  for (entry *found = entries;; found++) {
    const tn_engine *taken = NULL;
    if (atomic_compare_exchange_strong(&found->engine, &taken, engine) || taken == engine) {
      return found;
    }
  }
}

/* UNUSED means that the caller has the lock, and ends with `settle`. */
static stage claim(entry *found) {
  for (;;) {
    uint32_t seen = UNUSED;
    if (atomic_compare_exchange_strong(&found->stage, &seen, STARTING) || seen != STARTING) {
      return seen;
    }
    tn__wait(&found->stage, STARTING, TN_NEVER);
  }
}

static void settle(entry *found, stage reached) {
  found->stage = reached;
  tn__wake_all(&found->stage);
}

static tn_status start(entry *found, const char *library, tn_error *error) {
  const tn_engine *engine = found->engine;
  if (shut_down) {
    return tn__was_shut_down(error);
  }
  if (engine->libraries && !found->registered.find) {
    return tn__discover(engine, library, &found->library, found->path, error);
  }
  if (engine->before_open) {
    engine->before_open();
  }
  found->path[0] = '\0';
  found->library = (tn_library){0};
  return engine->start(&found->registered, &found->library, error);
}

tn_status tn__engine_ready(const tn_engine *engine, const char *library, const char **version,
                           tn_error *error) {
  entry *found = entry_for(engine);
  stage seen = claim(found);
  *version = found->library.version;
  if (seen == UNUSED) {
    tn_status status = start(found, library, error);
    settle(found, status == TN_OK ? STARTED : UNUSED);
    if (status == TN_OK) {
      tn__shut_down_at_exit();
    }
    return status;
  }
  if (seen == LOST_IN_FORK) {
    return tn__fail(error, TN_FORKED,
                    "%s was in use before this process forked, and cannot start again in the "
                    "child. Use it only after forking, or isolate the model.",
                    engine->title);
  }
  if (seen == STOPPED) {
    return tn__was_shut_down(error);
  }
  if (library && found->path[0] && !tn__place_offers(engine, library, found->path)) {
    return tn__fail(
        error, TN_NO_ENGINE,
        "\"%s\" was asked for, but this process already uses %s %s from \"%s\". Use one "
        "library throughout, or isolate the model.",
        library, engine->title, found->library.version, found->path);
  }
  return TN_OK;
}

void tn__engine_was_used(const tn_engine *engine) {
  enum { MOST_EXIT_HANDLERS = 32 };
  entry *found = entry_for(engine);
  if (found->exit_handlers < MOST_EXIT_HANDLERS) {
    found->exit_handlers++;
    tn__shut_down_at_exit();
  }
}

tn_status tn_engine_register(const char *engine, void *(*find)(void *context, const char *symbol),
                             void *context, tn_error *error) {
  const tn_engine *named = NULL;
  TN_TRY(tn__engine_named(engine, &named, error));
  if (!find) {
    return tn__missing(error, "find");
  }
  entry *found = entry_for(named);
  if (claim(found) != UNUSED) {
    return tn__fail(error, TN_INVALID_ARGUMENT,
                    "%s %s has started already. Register its symbols before its first use.",
                    named->title, found->library.version);
  }
  found->registered = (tn_symbols){.find = find, .context = context};
  settle(found, UNUSED);
  return TN_OK;
}

tn_status tn_engine_start(const char *engine, const char *library, tn_engine_info **info,
                          tn_error *error) {
  const tn_engine *named = NULL;
  tn_engine_info ours = {0};
  if (info) {
    *info = NULL;
  }
  TN_TRY(tn__engine_named(engine, &named, error));
  tn__heap_note_thread();
  TN_TRY(tn__engine_ready(named, library, &ours.version, error));
  const entry *found = entry_for(named);
  ours.name = named->name;
  ours.library = found->path;
  ours.delegates = found->library.delegates;
  ours.delegate_count = found->library.delegate_count;
  return info ? tn__snapshot_engine(&ours, info, error) : TN_OK;
}

tn_status tn_engine_add_folder(const char *path, tn_error *error) {
  char absolute[TN_PATH_MAX];
  if (!path || !path[0] || !tn__path_absolute(path, absolute)) {
    return tn__fail(error, TN_INVALID_ARGUMENT, "The folder's path is empty or too long.");
  }
  folder *added = tn__alloc(1, sizeof *added + strlen(absolute) + 1);
  if (!added) {
    return tn__no_memory(error);
  }
  memcpy(added->path, absolute, strlen(absolute) + 1);
  folder *known = NULL;
  for (folder *_Atomic *end = &folders; !atomic_compare_exchange_strong(end, &known, added);
       known = NULL) {
    if (strcmp(known->path, absolute) == 0) {
      tn__free(added);
      break;
    }
    end = &known->next;
  }
  return TN_OK;
}

const char *tn__engine_folder(size_t index) {
  const folder *found = folders;
  for (; found && index > 0; index--) {
    found = found->next;
  }
  return found ? found->path : NULL;
}

void tn__engines_shut_down(bool stop) {
  shut_down = true;
  for (entry *found = entries; stop && found < entries + TN_COUNT(entries); found++) {
    uint32_t started = STARTED;
    if (atomic_compare_exchange_strong(&found->stage, &started, STOPPED) && found->engine->stop) {
      found->engine->stop();
    }
  }
}

void tn__engines_after_fork(void) {
  for (entry *found = entries; found < entries + TN_COUNT(entries); found++) {
    if (found->stage == STARTING || (found->stage == STARTED && !found->engine->survives_fork)) {
      found->stage = LOST_IN_FORK;
    }
    if (found->stage == STARTED && found->engine->after_fork) {
      found->engine->after_fork();
    }
  }
}

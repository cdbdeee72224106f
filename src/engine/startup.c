#include "engine/startup.h"

#include "base/shutdown.h"
#include "engine/discovery.h"

typedef enum { UNUSED, STARTING, STARTED, LOST_IN_FORK, STOPPED } stage;

typedef struct {
  const tn_engine *_Atomic engine;
  _Atomic uint32_t stage; /* STARTING is this entry's lock */
  tn_callers callers;
  tn_symbols registered;
  tn_library library;
  char path[TN_PATH_MAX];
} entry;

static entry entries[TN_MOST_ENGINES];

static entry *entry_for(const tn_engine *engine) {
  for (entry *found = entries;; found++) {
    const tn_engine *taken = found->engine;
    if ((!taken && atomic_compare_exchange_strong(&found->engine, &taken, engine)) ||
        taken == engine) {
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
  if (tn__is_shut_down()) {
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

tn_status tn__engine_ready(const tn_engine *engine, const char *library, tn_error *error) {
  entry *found = entry_for(engine);
  stage seen = claim(found);
  if (seen == UNUSED) {
    tn__callers_enter(&found->callers);
    tn_status status = start(found, library, error);
    settle(found, status == TN_OK ? STARTED : UNUSED);
    tn__callers_leave(&found->callers);
    if (status == TN_OK) {
      tn__shut_down_at_exit();
    }
    return status;
  }
  if (seen == LOST_IN_FORK) {
    return tn__fail(error, TN_FORKED,
                    "%s was at work on another thread as this process forked, and no worker can "
                    "stand in for it here. Fork while no model is loading or running.",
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

tn_status tn__engine_use_symbols(const tn_engine *engine, tn_symbols symbols, tn_error *error) {
  entry *found = entry_for(engine);
  if (claim(found) != UNUSED) {
    return tn__fail(error, TN_INVALID_ARGUMENT,
                    "%s %s has started already. Register its symbols before its first use.",
                    engine->title, found->library.version);
  }
  found->registered = symbols;
  settle(found, UNUSED);
  return TN_OK;
}

tn_engine_info tn__engine_info(const tn_engine *engine) {
  const entry *found = entry_for(engine);
  return (tn_engine_info){.name = engine->name,
                          .version = found->library.version,
                          .library = found->path,
                          .delegates = found->library.delegates,
                          .delegate_count = found->library.delegate_count};
}

const void *tn__engine_address(const tn_engine *engine) {
  return entry_for(engine)->library.address;
}

bool tn__engines_await_starts(uint64_t deadline) {
  for (entry *found = entries; found < entries + TN_COUNT(entries); found++) {
    while (found->stage == STARTING) {
      if (tn__now() >= deadline) {
        return false;
      }
      tn__wait(&found->stage, STARTING, deadline);
    }
  }
  return true;
}

void tn__engines_stop(void) {
  for (entry *found = entries; found < entries + TN_COUNT(entries); found++) {
    uint32_t started = STARTED;
    if (atomic_compare_exchange_strong(&found->stage, &started, STOPPED) && found->engine->stop) {
      found->engine->stop();
    }
  }
}

tn_callers *tn__engine_callers(const tn_engine *engine) { return &entry_for(engine)->callers; }

bool tn__engine_is_lost(const tn_engine *engine) {
  return entry_for(engine)->stage == LOST_IN_FORK;
}

bool tn__any_engine_is_lost(void) {
  bool any = false;
  for (const entry *found = entries; found < entries + TN_COUNT(entries); found++) {
    any |= found->stage == LOST_IN_FORK;
  }
  return any;
}

bool tn__engine_is_registered(const tn_engine *engine) {
  return entry_for(engine)->registered.find != NULL;
}

static bool fork_may_harm(const entry *found) {
  return (found->stage == STARTING || found->stage == STARTED) && !found->engine->fork_proof;
}

static _Thread_local bool was_busy[TN_MOST_ENGINES]; /* at this thread's fork */

void tn__engines_before_fork(void) {
  uint64_t deadline = tn__callers_pause();
  for (size_t i = 0; i < TN_COUNT(entries); i++) {
    entry *found = &entries[i];
    was_busy[i] = fork_may_harm(found) &&
                  !tn__callers_await(&found->callers, found->engine->thread_prefix, deadline);
    if (found->stage == STARTED && !was_busy[i] && found->engine->before_fork) {
      found->engine->before_fork(deadline);
    }
  }
}

void tn__engines_after_fork(bool in_child) {
  tn__callers_resume(in_child);
  for (entry *found = entries; in_child && found < entries + TN_COUNT(entries); found++) {
    const tn_engine *engine = found->engine;
    if (found->stage == STARTING) {
      found->path[0] = '\0'; /* these may be half written */
      found->library = (tn_library){0};
      found->stage = fork_may_harm(found) ? LOST_IN_FORK : UNUSED;
    } else if (fork_may_harm(found) && (was_busy[found - entries] || found->callers.inside ||
                                        (engine->after_fork && !engine->after_fork()))) {
      found->stage = LOST_IN_FORK;
    }
  }
}

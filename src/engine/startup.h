/* The one library that each engine uses in this process, from its start to the process's end. */
#ifndef TN_STARTUP_H
#define TN_STARTUP_H

#include "engine/callers.h"
#include "engine/engine.h"

enum { TN_MOST_ENGINES = 8 };

/* Starts it, the first time. `library` is the user's choice, or NULL. */
tn_status tn__engine_ready(const tn_engine *engine, const char *library, tn_error *error);
/* In place of a library that is looked for. Only before its start. */
tn_status tn__engine_use_symbols(const tn_engine *engine, tn_symbols symbols, tn_error *error);
/* Of an engine that has started. What it points to is never freed. */
tn_engine_info tn__engine_info(const tn_engine *engine);

/* At shutdown. False if one is still starting at the deadline. */
bool tn__engines_await_starts(uint64_t deadline);
/* At shutdown, once no instance is left. */
void tn__engines_stop(void);

tn_callers *tn__engine_callers(const tn_engine *engine); /* never freed */
/* Waits a moment for the engines' callers to leave. */
void tn__engines_before_fork(void);
/* In the child, an engine that still had a caller is lost: its library is never entered again. */
void tn__engines_after_fork(bool in_child);
bool tn__engine_is_lost(const tn_engine *engine);
bool tn__any_engine_is_lost(void);
const void *tn__engine_address(const tn_engine *engine); /* as its `start` gave it */
bool tn__engine_is_registered(const tn_engine *engine);  /* its symbols came from the host */

#endif

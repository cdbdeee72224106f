/* The one library that each engine uses in this process, from its start to the process's end. */
#ifndef TN_STARTUP_H
#define TN_STARTUP_H

#include "engine/engine.h"

enum { TN_MOST_ENGINES = 8 };

/* Starts it, the first time. `library` is the user's choice, or NULL. */
tn_status tn__engine_ready(const tn_engine *engine, const char *library, tn_error *error);
/* In place of a library that is looked for. Only before its start. */
tn_status tn__engine_use_symbols(const tn_engine *engine, tn_symbols symbols, tn_error *error);
/* Of an engine that has started. What it points to is never freed. */
tn_engine_info tn__engine_info(const tn_engine *engine);

/* After a load or a first run, which may have made static objects: see tn__shut_down_at_exit. */
void tn__engine_was_used(const tn_engine *engine);

/* At shutdown, once no instance is left. */
void tn__engines_stop(void);
void tn__engines_after_fork(void);

#endif

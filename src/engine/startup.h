/* The engines that this build knows, and the one library that each uses in this process. */
#ifndef TN_REGISTRY_H
#define TN_REGISTRY_H

#include "engine/engine.h"

/* From 0, in the order in which they are offered a model; NULL past the last. */
const tn_engine *tn__engine_at(size_t index);
tn_status tn__engine_named(const char *name, const tn_engine **engine, tn_error *error);
const tn_engine *tn__engine_for_isolation(void);

/* Starts it, the first time. `library` is the user's choice, or NULL. `*version` is never freed. */
tn_status tn__engine_ready(const tn_engine *engine, const char *library, const char **version,
                           tn_error *error);

/* After a load or a first run, which may have made static objects: see tn__shut_down_at_exit. */
void tn__engine_was_used(const tn_engine *engine);

/* The folders of tn_engine_add_folder, from 0; NULL past the last. Never freed. */
const char *tn__engine_folder(size_t index);

/* From here on no engine starts. With `stop`, those that did are stopped too. */
void tn__engines_shut_down(bool stop);
void tn__engines_after_fork(void);

#ifdef TN_TESTING
/* One more engine, used only by name, which takes any bytes and needs no library. */
void tn__engine_plug(const tn_engine *engine);
#endif

#endif

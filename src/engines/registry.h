/* The engines that this build knows. */
#ifndef TN_REGISTRY_H
#define TN_REGISTRY_H

#include "engine/engine.h"

/* From 0, in the order in which they are offered a model; NULL past the last. */
const tn_engine *tn__engine_at(size_t index);
tn_status tn__engine_named(const char *name, const tn_engine **engine, tn_error *error);
const tn_engine *tn__engine_for_isolation(void); /* NULL in a build without it */
/* Whether it was lost in a fork, and workers can run its models instead. */
bool tn__engine_has_stand_in(const tn_engine *engine);

/* Refuses a key that starts with no engine's name. */
tn_status tn__settings_check(const tn_setting *settings, size_t count, tn_error *error);

#ifdef TN_TESTING
/* One more engine, used only by name, which takes any bytes and needs no library. */
void tn__engine_plug(const tn_engine *engine);
#endif

#endif

/* Where an engine's library is. */
#ifndef TN_DISCOVERY_H
#define TN_DISCOVERY_H

#include "engine/engine.h"

/* Tries each library in the order of the search until the engine starts on one, whose resolved
 * path it gives. A failure lists every place tried. */
tn_status tn__discover(const tn_engine *engine, const char *chosen, tn_library *library,
                       char path[TN_PATH_MAX], tn_error *error);

/* Whether `place`, a file or a folder, offers the library at the resolved `path`. */
bool tn__place_offers(const tn_engine *engine, const char *place, const char *path);

#endif

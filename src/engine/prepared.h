/* An engine and the cache: whether a load has an entry, and making one. */
#ifndef TN_PREPARED_H
#define TN_PREPARED_H

#include "engine/engine.h"

/* What the cache had for one load. */
typedef struct {
  bool could_have; /* an entry, if somebody asked for one */
  bool refused;    /* so it is not made unasked */
  tn_error why;
  char files[TN_PATH_MAX];
} tn_lookup;

/* Before `create`, on an engine that has started. Sets the build's `prepared` if it can. */
void tn__prepared_find(const tn_engine *engine, tn_build *build, tn_lookup *lookup);
/* After a `create` that succeeded: fills in the description's `cache`. */
void tn__prepared_describe(const tn_build *build, tn_lookup *lookup);

/* Makes the entry for a sealed recipe, unless it is there, and names it in the recipe. The caller
 * holds the cache's lock. `asked` is for a user who waits for it. */
tn_status tn__prepared_make(const tn_engine *engine, tn_recipe *recipe, bool asked, tn_stop *stop,
                            tn_error *error);

#ifdef TN_TESTING
extern _Atomic uint64_t
    tn__other_processor; /* unless it is zero, this process seems to be on one */
#endif

#endif

#ifndef TN_LOADED_H
#define TN_LOADED_H

#include <stdbool.h>

/* Whether the process already has the library of this name. Never loads it. */
bool tn__library_is_loaded(const char *name);

#endif

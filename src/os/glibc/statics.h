/* Guarding the static objects of a library, as os/exit.h promises. */
#ifndef TN_OS_STATICS_H
#define TN_OS_STATICS_H

#include "os/common.h"

/* For a library that is loaded, and all that it needs: those that they make from now on. `name` is
 * its path as the loader has it, or its bare name. */
void tn__statics_guard(const char *name);

#endif

/* Acting on a library after it is linked, and before its constructors run. */
#ifndef TN_OS_EARLY_H
#define TN_OS_EARLY_H

#include "os/common.h"

/* As dlopen, with `call(path)` made at that moment, inside the loader. NULL, perhaps without that
 * call, if the library is at fault or the system has no way. */
void *tn__open_early(const char *path, int mode, void (*call)(const char *path));

#endif

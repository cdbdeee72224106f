/* What the process has loaded already. None of these loads anything. */
#ifndef TN_LOADED_H
#define TN_LOADED_H

#include "os/os.h"

/* `name` is a path, or a name for the system's loader. `path` receives the library's file. */
bool tn__library_is_loaded(const char *name, char path[TN_PATH_MAX]);

/* Whether the host shows `symbol` to every library, which then uses it in place of its own. `path`
 * receives the file that has it. */
bool tn__library_exporting(const char *symbol, char path[TN_PATH_MAX]);

#endif

/* Libraries that are loaded while the process runs. */
#ifndef TN_OS_LIBRARY_H
#define TN_OS_LIBRARY_H

#include "os/path.h"

/* Never closed; see also os/exit.h and os/tally.h.
 * On NULL, `why`, if it has a size, has the loader's words. */
void *tn__library_open(const char *path, char *why, size_t why_size);
void *tn__library_symbol(void *library, const char *name);
bool tn__library_file(void *library, char path[TN_PATH_MAX]);
/* The file that an address was loaded from. */
bool tn__library_path(const void *address, char path[TN_PATH_MAX]);

/* These two load nothing. */

/* `name` is a path, or a name for the system's loader. `path` receives the library's file. */
bool tn__library_is_loaded(const char *name, char path[TN_PATH_MAX]);

/* Whether the host shows `symbol` to every library, which then uses it in place of its own. `path`
 * receives the file that has it. */
bool tn__library_exporting(const char *symbol, char path[TN_PATH_MAX]);

#endif

/* Libraries that are loaded while the process runs. */
#ifndef TN_OS_LIBRARY_H
#define TN_OS_LIBRARY_H

#include "os/path.h"

/* The name of a library's file, and the same with a version. */
#ifdef __APPLE__
#define TN_LIBRARY(name) "lib" name ".dylib"
#define TN_LIBRARY_OF(name, version) "lib" name "." version ".dylib"
#define TN_NODE_PLATFORM "darwin"
#elif defined(_WIN32)
#define TN_LIBRARY(name) name ".dll"
#define TN_LIBRARY_OF(name, version) name "." version ".dll"
#define TN_NODE_PLATFORM "win32"
#else
#define TN_LIBRARY(name) "lib" name ".so"
#define TN_LIBRARY_OF(name, version) "lib" name ".so." version
#define TN_NODE_PLATFORM "linux"
#endif

/* Where the system keeps libraries, up to a NULL. "" leaves it to the loader, which is only for one
 * that never looks in the working directory. */
extern const char *const tn__system_library_folders[];

/* Never closed; see also os/exit.h and os/tally.h.
 * On NULL, `why`, if it has a size, has the loader's words. */
void *tn__library_open(const char *path, char *why, size_t why_size);
void *tn__library_symbol(void *library, const char *name);
/* The file that an address was loaded from. */
bool tn__library_path(const void *address, char path[TN_PATH_MAX]);
/* Where that file's first 4 KiB are in memory, or NULL. */
const void *tn__library_start(const void *address);

/* These two load nothing. */

/* `name` is a path, or a name for the system's loader. `path` receives the library's file. */
bool tn__library_is_loaded(const char *name, char path[TN_PATH_MAX]);

/* Whether the host shows `symbol` to every library, which then uses it in place of its own. `path`
 * receives the file that has it. */
bool tn__library_exporting(const char *symbol, char path[TN_PATH_MAX]);

#endif

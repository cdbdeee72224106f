/* A mark says that the file with this path and stamp was read and found to be as listed, so that it
 * need not be read again. It is an empty file in the entry. The latest are also kept in memory, for
 * a cache that is read-only. Safe from any thread. */
#ifndef TN_MARKS_H
#define TN_MARKS_H

#include "cache/manifest.h"
#include "os/reopen.h"

/* A stamp of zeros has no mark. */
bool tn__is_marked(const char *entry, const tn_listed *file, const char *path, tn_file_stamp stamp);
void tn__mark(const char *entry, const tn_listed *file, const char *path, tn_file_stamp stamp);
/* Forgets them all if there are more than `most`, as each copy of a model adds its own. */
void tn__marks_limit(const char *entry, size_t most);

#endif

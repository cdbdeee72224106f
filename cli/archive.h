/* Takes files out of a wheel or an npm tarball. Both are deflate inside, which the system's gzip
 * undoes and checks: an image with no pip or npm seldom has unzip, but it has gzip. */
#ifndef CLI_ARCHIVE_H
#define CLI_ARCHIVE_H

#include "tenure.h"

/* Writes each regular file whose path matches one of the shell `patterns` (ended by NULL) into
 * `folder`, under the last part of its path alone. The kind of archive is told by content. */
bool archive_extract(const char *path, const char *const *patterns, const char *folder,
                     tn_error *error);

#endif

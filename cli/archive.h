/* A wheel or an npm tarball, unpacked by the system's own unzip or tar. */
#ifndef CLI_ARCHIVE_H
#define CLI_ARCHIVE_H

#include "tenure.h"

/* Unpacks all of it into `folder`, which exists. The kind of archive is told by content. */
bool archive_unpack(const char *path, const char *folder, tn_error *error);

#endif

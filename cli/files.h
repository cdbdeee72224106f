#ifndef CLI_FILES_H
#define CLI_FILES_H

#include <stdio.h>

#include "tenure.h"

/* All of a file or a pipe, followed by a NUL; or only its first block, if that does not begin with
 * `start`. Free it. */
char *read_whole(const char *path, const char *start, size_t *length, tn_error *error);

/* Makes the folder and its parents, where they are missing. */
bool make_folders(const char *path, tn_error *error);

/* As this system spells it. Free it. */
char *path_in(const char *folder, const char *name);

/* A new file, in place of any that had the name. */
FILE *create_file(const char *path, tn_error *error);
/* Fails if any write to it did. */
bool close_file(FILE *file, const char *path, tn_error *error);

/* The first path in `folder` whose name matches `pattern`, or NULL. Free it. */
char *find_file(const char *folder, const char *pattern);

#endif

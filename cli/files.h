#ifndef CLI_FILES_H
#define CLI_FILES_H

#include <stdio.h>

#include "tenure.h"

/* All of a file or a pipe, followed by a NUL; or only its first block, if that does not begin with
 * `start`. Free it. NULL sets errno. */
char *read_whole(const char *path, const char *start, size_t *length);

/* Makes the folder and its parents, where they are missing. */
bool make_folders(const char *path, tn_error *error);

/* Links are removed, and never followed. */
void remove_tree(const char *path);

/* A new file in place of whatever had the name, so that a link there is not written through. */
FILE *create_file(const char *path, tn_error *error);
/* Fails if any write to it did. */
bool close_file(FILE *file, const char *path, tn_error *error);

/* The first path in `folder` whose name matches `pattern`, or NULL. Free it. */
char *find_file(const char *folder, const char *pattern);

#endif

/* The makers' packages that hold the engines, and the clients that fetch them. */
#ifndef CLI_PACKAGES_H
#define CLI_PACKAGES_H

#include "tenure.h"

typedef struct {
  const char *engine;
  const char *variable; /* that points the library at a folder */
  const char *library;  /* a pattern for the file that must be there */
  /* Pinned, as each client spells it; NULL where that registry lacks the engine. */
  const char *pip, *npm;
  const char *files[12]; /* patterns for what to keep, from either package */
} package;

/* Fails where the makers publish no build for this machine. */
bool package_for(const char *engine, package *found, tn_error *error);

/* Downloads into `folder` with the user's own client, so that its mirror settings apply. The
 * caller frees `*archive`. `*source` is the package's `pip` or `npm`. */
bool package_download(const package *wanted, const char *folder, char **archive,
                      const char **source, tn_error *error);

#endif

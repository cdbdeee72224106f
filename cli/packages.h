/* The makers' packages that hold the engines, and the clients that fetch them. */
#ifndef CLI_PACKAGES_H
#define CLI_PACKAGES_H

#include "tenure.h"

typedef struct {
  const char *engine;
  /* Pinned, as each client spells it. `npm` is NULL where the makers have no build there. */
  const char *pip, *npm;
  const char *wheel, *wheel_platform; /* the two halves of the name of pip's file */
  const char *files[8]; /* patterns for what to keep, from either package; ended by NULL */
  const struct platform *platform;
} package;

/* Fails where the makers publish no build for this machine. */
bool package_for(const char *engine, package *found, tn_error *error);

/* Downloads with the user's own client, so that its mirror settings apply, and unpacks into
 * `folder`. `*source` is the package's `pip` or `npm`. */
bool package_download(const package *wanted, const char *folder, const char **source,
                      tn_error *error);

/* Moves the libraries and licences out of the `unpacked` package, side by side into `folder`. */
bool package_keep(const package *wanted, const char *unpacked, const char *folder, tn_error *error);

#endif

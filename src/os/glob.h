/* What glob.c needs from the folder of a system. */
#ifndef TN_OS_GLOB_H
#define TN_OS_GLOB_H

#include "os/common.h"

/* Gives `found` each name in `folder` that fits a pattern with no "/", in any order. Those that
 * start with a dot are hidden. */
void tn__folder_match(const char *folder, const char *pattern,
                      void (*found)(void *, const char *name), void *context);

#endif

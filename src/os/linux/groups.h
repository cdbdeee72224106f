/* The limits of this process's control groups. */
#ifndef TN_OS_GROUPS_H
#define TN_OS_GROUPS_H

#include "os/common.h"

/* `limit`, or a tighter one. `root` goes before /proc and /sys, and is "" but in tests. */
uint64_t tn__group_memory_limit(const char *root, uint64_t limit);
uint64_t tn__group_memory_available(const char *root, uint64_t available);

#endif

/* Which allocator this process's malloc comes from. */
#ifndef TN_ALLOCATOR_H
#define TN_ALLOCATOR_H

#include <stdbool.h>

bool tn__malloc_is_glibcs(void);
/* A mallctl command that takes no argument. False if the allocator is not jemalloc. */
bool tn__jemalloc_do(const char *command);

#endif

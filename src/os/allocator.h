/* Which allocator this process's malloc comes from. */
#ifndef TN_ALLOCATOR_H
#define TN_ALLOCATOR_H

#include <stdbool.h>
#include <stddef.h>

bool tn__malloc_is_glibcs(void);
/* How many blocks of each small size a thread keeps, by default. Zero for another allocator. */
size_t tn__glibc_cache_depth(void);
/* A mallctl command that takes no argument. False if the allocator is not jemalloc. */
bool tn__jemalloc_do(const char *command);

#endif

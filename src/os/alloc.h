/* Blocks of the C library's heap. */
#ifndef TN_OS_ALLOC_H
#define TN_OS_ALLOC_H

#include "os/common.h"

/* Zeroed; NULL on overflow or refusal. Never NULL merely for a count of zero. */
void *tn__alloc(size_t count, size_t each);
void *tn__alloc_dirty(size_t bytes);
void *tn__realloc(void *block, size_t count, size_t each); /* on NULL, `block` is still valid */
char *tn__strdup(const char *text);
void tn__free(void *block);

#endif

/* When to ask the C library for its free pages, which means a walk of the host's whole heap. */
#ifndef TN_HEAP_TRIM_H
#define TN_HEAP_TRIM_H

#include <stdint.h>

/* Walks, unless the `freed` bytes so far are too few to be worth it. */
void tn__return_pages(uint64_t freed);
/* The same on a thread of the pool's. Without one, the bytes count towards the next walk. */
void tn__return_pages_later(uint64_t freed);

#endif

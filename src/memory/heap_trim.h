/* When to ask the C library for its free pages, and how hard. */
#ifndef TN_HEAP_TRIM_H
#define TN_HEAP_TRIM_H

#include <stdint.h>

/* Asks, unless the `freed` bytes so far are too few to be worth it. */
void tn__return_pages(uint64_t freed);
/* The same on a thread of the pool's. Without one, the bytes count towards the next time. */
void tn__return_pages_later(uint64_t freed);

#endif

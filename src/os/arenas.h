/* Getting blocks from other threads' glibc arenas. realloc works in the arena that a block came
 * from, whichever thread calls it. So a small block of an arena, a seed, can claim space there. */
#ifndef TN_ARENAS_H
#define TN_ARENAS_H

#include <stddef.h>

enum { TN_MOST_SEEDS = 128 };

/* Calls `use` for each arena that tn__heap_note_thread has seen, under a lock. It may resize the
 * seeds, and returns how many of them it has, from the first. They are freed afterwards. */
void tn__arenas_visit(size_t (*use)(void **seeds, size_t count));

/* As realloc, but a failure leaves the block as it was. */
void tn__block_resize(void **block, size_t bytes);

#endif

/* Getting blocks from the heaps that glibc gives other threads (its manual's "arenas"). realloc
 * works in the heap that a block came from, whichever thread calls it. So a small block of a heap,
 * a seed, can claim space there. */
#ifndef TN_THREAD_HEAPS_H
#define TN_THREAD_HEAPS_H

#include "os/common.h"

enum { TN_MOST_SEEDS = 128 };

void tn__thread_heaps_note(void);
void tn__thread_heaps_note_next(uint32_t count);
void tn__thread_heaps_after_fork(void);

/* Calls `use` for each heap that tn__thread_heaps_note has seen, under a lock. It may resize the
 * seeds, and returns how many of them it has, from the first. They are freed afterwards. */
void tn__thread_heaps_visit(size_t (*use)(void **seeds, size_t count), bool main_too);

/* As realloc, but a failure leaves the block as it was. */
void tn__block_resize(void **block, size_t bytes);

#endif

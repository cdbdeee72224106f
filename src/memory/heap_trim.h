/* When to ask the C library for its free pages, and how hard. */
#ifndef TN_HEAP_TRIM_H
#define TN_HEAP_TRIM_H

#include <stdbool.h>
#include <stdint.h>

/* Asks, unless the `freed` bytes so far are too few to be worth it. */
void tn__return_pages(uint64_t freed);
/* The same on a thread of the pool's. Without one, the bytes count towards the next time. */
void tn__return_pages_later(uint64_t freed);

/* A host often reads a large model's file itself, and its collector frees that copy some time after
 * the load. Nothing else would return those pages. So for a quarter of an hour or so, the runs
 * that follow have a thread of the pool's ask again, at waits that double, and so does idling. */
void tn__heap_trim_note_load(uint64_t file_bytes);
void tn__heap_trim_note_run(uint64_t now);
bool tn__heap_trim_expects_copy(void);
void tn__heap_trim_look_for_copy(void); /* on a thread of the pool's */

#endif

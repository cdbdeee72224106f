/* Getting the C library's free pages back to the system, whichever allocator the host has. */
#ifndef TN_OS_HEAP_H
#define TN_OS_HEAP_H

#include "os/common.h"

/* Remembers which part of the C heap this thread allocates from, so that tn__heap_release can
 * reach it from any other thread. Nearly free after a thread's first call. */
void tn__heap_note_thread(void);
/* The same for the next `count` threads that the process starts, where those are an engine's and
 * run none of our code. Only a best effort. */
void tn__heap_note_next_threads(uint32_t count);
/* Asks the C library to return its free pages to the system. */
void tn__heap_release(void);
/* The same, but perhaps for the large free blocks alone. Its cost does not grow with the number of
 * free blocks that the host has. */
void tn__heap_release_large(void);
/* Around work that frees much. Where the allocator would keep them out of reach, the pages of
 * blocks that are shown to tn__heap_note_freeing meanwhile, on any thread, go back there and then.
 */
void tn__heap_begin_emptying(void);
void tn__heap_end_emptying(void);
void tn__heap_note_freeing(void *block);
/* Around work that writes all of the large blocks that it takes. Those that this thread shows to
 * tn__heap_note_taken meanwhile are made resident at once, which spares a fault for each page. */
void tn__heap_begin_filling(void);
void tn__heap_end_filling(void);
void tn__heap_note_taken(void *block, size_t bytes); /* NULL is fine */
void tn__heap_after_fork(void);

#endif

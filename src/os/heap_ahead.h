#ifndef TN_HEAP_AHEAD_H
#define TN_HEAP_AHEAD_H

#include <stdint.h>

/* Does tn__heap_note_thread's work for the next `count` threads that the process starts, where
 * those are an engine's and run none of our code. Only a best effort. */
void tn__heap_note_next_threads(uint32_t count);

#endif

/* What an engine's C++ exceptions are thrown with. */
#ifndef TN_OS_UNWINDER_H
#define TN_OS_UNWINDER_H

#include "os/common.h"

/* Once, before the others. `find` gives a symbol of the engine's library, or of one that it needs.
 * Returns whether stacks can be walked. */
bool tn__unwinder_find(void *(*find)(void *library, const char *name), void *library);
/* Visits where each function on this thread's stack starts, this one first, while `visit`
 * returns true. Returns whether it came to the end. */
bool tn__walk_stack(bool (*visit)(void *, uintptr_t function), void *context);
/* Throws std::bad_alloc, or returns if it has no way to. */
void tn__throw_bad_alloc(void);

#endif

#include "os/allocator.h"

/* It reaches this thread's heap, and those of threads that have ended. */
static void release(void) { ((void (*)(bool force))tn__allocator_symbol("mi_collect"))(true); }

const tn_allocator tn__allocator_mimalloc = {.symbol = "mi_collect", .release = release};

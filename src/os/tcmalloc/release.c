/* gperftools' tcmalloc. */
#include "os/allocator.h"

static void call(const char *symbol) { ((void (*)(void))tn__allocator_symbol(symbol))(); }

static void release(void) {
  call("MallocExtension_MarkThreadIdle"); /* empties this thread's cache */
  call("MallocExtension_ReleaseFreeMemory");
}

const tn_allocator tn__allocator_tcmalloc = {.symbol = "MallocExtension_ReleaseFreeMemory",
                                             .release = release};

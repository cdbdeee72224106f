/* LLVM's hardened allocator, as a library of its own. */
#include <malloc.h>

#include "os/allocator.h"

enum { PURGE = -101, PURGE_ALL = -104 }; /* older releases know only the first */

static void release(void) {
  if (!mallopt(PURGE_ALL, 0)) {
    mallopt(PURGE, 0);
  }
}

const tn_allocator tn__allocator_scudo = {.symbol = "__scudo_print_stats", .release = release};

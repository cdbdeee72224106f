#include <malloc/malloc.h>

#include "os/allocator.h"

static void release(void) { malloc_zone_pressure_relief(NULL, 0); /* every zone, all it can */ }

const tn_allocator tn__allocator_apple = {.release = release};

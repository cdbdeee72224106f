/* Makes static objects as an engine does: one as it is loaded, and others when they are needed. */
#include <stdlib.h>

#define EXPORT __attribute__((visibility("default")))

EXPORT void (*on_destroy)(void);

static void destroy(void) { on_destroy(); }

EXPORT __attribute__((constructor)) void make_static(void) { atexit(destroy); }

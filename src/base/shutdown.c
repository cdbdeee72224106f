#include "base/shutdown.h"

#include <stdlib.h>

static _Atomic bool shut_down;
static void (*_Atomic exit_hook)(void);

bool tn__is_shut_down(void) { return shut_down; }

void tn__mark_shut_down(void) { shut_down = true; }

void tn__set_exit_hook(void (*hook)(void)) { exit_hook = hook; }

static void at_exit(void) {
  if (!shut_down) {
    exit_hook();
  }
}

void tn__shut_down_at_exit(void) { atexit(at_exit); }

#include "base/shutdown.h"

#include "os/exit.h"

static _Atomic bool shut_down;
static bool (*_Atomic exit_hook)(void);

bool tn__is_shut_down(void) { return shut_down; }

void tn__mark_shut_down(void) { shut_down = true; }

static bool statics_may_go(void) {
  static _Atomic bool asked, answer;
  if (!atomic_exchange(&asked, true)) {
    answer = exit_hook();
  }
  return answer;
}

void tn__set_exit_hook(bool (*hook)(void)) {
  exit_hook = hook;
  tn__guard_statics(statics_may_go);
}

static void at_exit(void) { statics_may_go(); }

void tn__shut_down_at_exit(void) { tn__on_exit(at_exit); }

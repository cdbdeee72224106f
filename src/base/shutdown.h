/* Whether the process is ending. */
#ifndef TN_SHUTDOWN_H
#define TN_SHUTDOWN_H

#include "base/error.h"

bool tn__is_shut_down(void);
void tn__mark_shut_down(void); /* for good */
#define tn__was_shut_down(error) \
  tn__fail(error, TN_SHUT_DOWN, "tenure has shut down, as the process is ending.")

/* What exit() calls, once, before it destroys an engine's static objects. It stops what still runs,
 * and returns whether they may be destroyed. Set once, before any engine starts. */
void tn__set_exit_hook(bool (*hook)(void));
/* For static objects that os/exit.h does not guard: exit handlers run last in, first out, so the
 * hook then comes before those made so far. Each call takes memory for good. */
void tn__shut_down_at_exit(void);

#endif

/* Whether the process is ending. */
#ifndef TN_SHUTDOWN_H
#define TN_SHUTDOWN_H

#include "base/error.h"

bool tn__is_shut_down(void);
void tn__mark_shut_down(void); /* for good */
#define tn__was_shut_down(error) \
  tn__fail(error, TN_SHUT_DOWN, "tenure has shut down, as the process is ending.")

/* What exit() calls, unless tenure has shut down already. Set once, before any engine starts. */
void tn__set_exit_hook(void (*hook)(void));
/* Exit handlers run last in, first out. So this is called again after an engine has made static
 * objects, and runs are stopped before those are destroyed. Each call takes memory for good. */
void tn__shut_down_at_exit(void);

#endif

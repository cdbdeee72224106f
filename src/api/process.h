/* The library's life in its process: exit and fork. */
#ifndef TN_PROCESS_H
#define TN_PROCESS_H

#include "base/error.h"

bool tn__is_shut_down(void);
#define tn__was_shut_down(error) \
  tn__fail(error, TN_SHUT_DOWN, "tenure has shut down, as the process is ending.")

/* Exit handlers run last in, first out. So this is called again after an engine has made static
 * objects, and runs are stopped before those are destroyed. Each call takes memory for good. */
void tn__shut_down_at_exit(void);

#endif

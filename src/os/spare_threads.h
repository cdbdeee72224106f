/* For an engine that hangs or aborts if the system refuses it a thread. */
#ifndef TN_OS_SPARE_THREADS_H
#define TN_OS_SPARE_THREADS_H

#include "os/common.h"

/* Whether the system allows `count` more threads just now. It starts them, and has given their
 * places back by the time that it returns. */
bool tn__has_spare_threads(uint32_t count);

#endif

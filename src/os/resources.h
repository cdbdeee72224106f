/* What this process uses, and what its container allows. */
#ifndef TN_OS_RESOURCES_H
#define TN_OS_RESOURCES_H

#include "os/common.h"

/* This process's private and shared resident bytes, mapped files aside where the system
 * tells those apart. */
uint64_t tn__resident_bytes(void);
/* The system's high-water mark, less the files that are resident now, or the most that either of
 * these has given. */
uint64_t tn__resident_peak(void);
/* The container's memory limit, or else the machine's memory. */
uint64_t tn__memory_limit(void);
/* What could still be taken, once the system has dropped the files that it keeps at hand. */
uint64_t tn__memory_available(void);
/* The cores that affinity and the container's quota leave to this process. */
uint32_t tn__core_count(void);

#endif

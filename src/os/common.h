/* What every header here needs. */
#ifndef TN_OS_COMMON_H
#define TN_OS_COMMON_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TN_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#define TN_COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* Why this thread's last call on a path, a file or a child failed, in the system's words. Ask
 * before making another call. */
const char *tn__os_failure(void);

#endif

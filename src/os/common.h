/* What every header here needs. */
#ifndef TN_OS_COMMON_H
#define TN_OS_COMMON_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TN_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#define TN_COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* Returns the greater of the two. */
static inline uint64_t tn__raise_to(_Atomic uint64_t *most, uint64_t seen) {
  uint64_t before = *most;
  while (before < seen && !atomic_compare_exchange_weak(most, &before, seen)) {
  }
  return before > seen ? before : seen;
}

/* Why this thread's last call on a path, a file or a child failed, in the system's words. Ask
 * before making another call. */
const char *tn__os_failure(void);

#endif

/* The time, and sleeping until a word changes. */
#ifndef TN_OS_WAIT_H
#define TN_OS_WAIT_H

#include "os/common.h"

#define TN_NEVER UINT64_MAX
#define TN_MS 1000000ULL

uint64_t tn__now(void); /* monotonic nanoseconds */
/* The same, quicker to read, and perhaps a few milliseconds behind. */
uint64_t tn__now_roughly(void);
uint64_t tn__after_ms(uint64_t milliseconds); /* saturates at TN_NEVER */

/* Sleeps while `*word` is `seen`, until `deadline` at most. May return early for no reason. */
void tn__wait(_Atomic uint32_t *word, uint32_t seen, uint64_t deadline);
/* Safe in a signal handler, and on a word that has just been freed. */
void tn__wake_all(_Atomic uint32_t *word);
void tn__wake_one(_Atomic uint32_t *word);
void tn__yield(void);

#endif

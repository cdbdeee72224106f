/* How long memory lies unused before it goes back by itself. */
#ifndef TN_IDLE_TIME_H
#define TN_IDLE_TIME_H

#include "tenure.h"

/* In nanoseconds, or TN_NEVER. Any other is short enough to be added to the time, many times. */
uint64_t tn__idle_time(void);
/* Zero is never. From then on the environment has no say. */
void tn__idle_time_set(uint64_t milliseconds);
/* At each load. */
tn_status tn__idle_time_from_environment(tn_error *error);

#endif

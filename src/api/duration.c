#include "base/error.h"

/* Some 140 years. Anything longer is as good as never. */
#define LONGEST_MS 0x1p42

tn_status tn_duration(const char *name, double milliseconds, uint64_t *duration, tn_error *error) {
  if (!duration) {
    return tn__missing(error, "duration");
  }
  *duration = 0;
  if (!(milliseconds >= 0)) {
    return tn__fail(error, TN_INVALID_ARGUMENT, "%s must be a time from 0 up, not %g ms.",
                    name ? name : "A duration", milliseconds);
  }
  if (milliseconds < LONGEST_MS) {
    *duration = (uint64_t)milliseconds;
    *duration += *duration == 0 || (double)*duration < milliseconds;
  }
  return TN_OK;
}

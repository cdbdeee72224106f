/* Numbers that a user gave, which mean the same in every language. */
#include "base/error.h"

/* Some 140 years. Anything longer is as good as never. */
#define LONGEST_MS 0x1p42
#define MOST_BYTES 0x1p63

static uint64_t round_up(double number) {
  uint64_t whole = (uint64_t)number;
  return whole + ((double)whole < number);
}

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
    *duration = milliseconds > 0 ? round_up(milliseconds) : 1;
  }
  return TN_OK;
}

tn_status tn_amount(tn_amount_kind kind, const char *name, double given, double *amount,
                    tn_error *error) {
  if (!amount) {
    return tn__missing(error, "amount");
  }
  *amount = 0;
  name = name ? name : "An amount";
  switch (kind) {
    case TN_AMOUNT_BYTES:
      if (!(given > 0)) {
        return tn__fail(error, TN_INVALID_ARGUMENT,
                        "%s must be a number of bytes above 0, not %g. For no limit, give none.",
                        name, given);
      }
      *amount = given < MOST_BYTES ? (double)round_up(given) : 0;
      return TN_OK;
    case TN_AMOUNT_SHARE:
      if (!(given > 0 && given <= 1)) {
        return tn__fail(error, TN_INVALID_ARGUMENT,
                        "%s must be above 0 and up to 1, not %g. For no limit, give none.", name,
                        given);
      }
      *amount = given;
      return TN_OK;
    case TN_AMOUNT_THREADS:
      if (!(given >= 0 && given <= UINT32_MAX)) {
        return tn__fail(error, TN_INVALID_ARGUMENT,
                        "%s must be a count of threads, or 0 for the default, not %g.", name,
                        given);
      }
      *amount = (double)round_up(given);
      return TN_OK;
  }
  return tn__fail(error, TN_INVALID_ARGUMENT, "The kind of amount %d is unknown.", (int)kind);
}

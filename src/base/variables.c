#include "base/variables.h"

#include <math.h>
#include <string.h>

#include "base/error.h"

/* Returns what follows the number, or NULL. strtod would take its point from the host's locale. */
static const char *read_number(const char *text, double *number) {
  enum { MOST_DIGITS = 15 };
  double divisor = 0;
  int digits = 0;
  for (*number = 0; (*text >= '0' && *text <= '9') || (*text == '.' && divisor == 0); text++) {
    if (*text == '.') {
      divisor = 1;
    } else {
      *number = 10 * *number + (*text - '0');
      divisor *= 10;
      digits++;
    }
  }
  *number /= divisor > 0 ? divisor : 1;
  return digits > 0 && digits <= MOST_DIGITS ? text + strspn(text, " ") : NULL;
}

static tn_status not_understood(const char *name, const char *example, tn_error *error) {
  return tn__fail(error, TN_INVALID_ARGUMENT, "%s is \"%.200s\". Set it to %s, or unset it.", name,
                  tn__env(name), example);
}

tn_status tn__env_seconds(const char *name, uint64_t *milliseconds, tn_error *error) {
  const char *text = tn__env(name);
  double seconds;
  if (!text) {
    return TN_OK;
  }
  const char *unit = read_number(text, &seconds);
  if (!unit || (*unit && strcmp(unit, "s") != 0)) {
    return not_understood(name, "a number of seconds, such as 30 or 0.5", error);
  }
  *milliseconds = (uint64_t)ceil(seconds * 1000);
  return TN_OK;
}

/* Zero for what is no unit. */
static double bytes_in(const char *unit) {
  static const char letters[] = "KkMmGgTt";
  const char *letter = *unit ? strchr(letters, *unit) : NULL;
  const char *rest = letter ? unit + 1 : unit;
  bool known = !*rest || strcmp(rest, "B") == 0 ||
               (letter && (strcmp(rest, "i") == 0 || strcmp(rest, "iB") == 0));
  return known ? ldexp(1, letter ? 10 * (int)((letter - letters) / 2 + 1) : 0) : 0;
}

tn_status tn__env_size(const char *name, uint64_t *bytes, double *share, tn_error *error) {
  const char *text = tn__env(name);
  double number;
  if (!text) {
    return TN_OK;
  }
  const char *unit = read_number(text, &number);
  if (unit && strcmp(unit, "%") == 0 && number <= 100) {
    *share = number / 100;
    return TN_OK;
  }
  double size = unit && bytes_in(unit) > 0 ? number * bytes_in(unit) : -1;
  /* Half a byte is a share that lacks its sign. */
  if (size < 0 || size >= 0x1p63 || (size > 0 && size < 1)) {
    return not_understood(name, "a size such as 512M or 2G, or a share such as 50%", error);
  }
  *bytes = (uint64_t)size;
  return TN_OK;
}

tn_status tn__env_switch(const char *name, bool *on, tn_error *error) {
  const char *text = tn__env(name);
  if (!text) {
    return TN_OK;
  }
  bool set = strcmp(text, "1") == 0 || strcmp(text, "true") == 0;
  if (!set && strcmp(text, "0") != 0 && strcmp(text, "false") != 0) {
    return not_understood(name, "1 or 0", error);
  }
  *on = set;
  return TN_OK;
}

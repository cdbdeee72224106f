#include "number.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char not_a_number[] = "is not a number";
static const char not_whole[] = "is not a whole number";
static const char out_of_range[] = "is out of range";

tn_dtype widest_dtype(tn_dtype dtype) {
  if (dtype == TN_COMPLEX64 || dtype == TN_COMPLEX128) {
    return TN_COMPLEX128;
  }
  if (dtype == TN_UINT64) {
    return TN_UINT64;
  }
  bool whole = (dtype >= TN_INT8 && dtype <= TN_BOOL) || (dtype >= TN_INT4 && dtype <= TN_UINT2);
  return whole ? TN_INT64 : TN_FLOAT64;
}

static const char *take_real(const char **text, double *value) {
  char *end = NULL;
  errno = 0;
  *value = strtod(*text, &end);
  if (end == *text) {
    return not_a_number;
  }
  *text = end;
  return errno == ERANGE && isinf(*value) ? out_of_range : NULL;
}

static const char *parse_real(const char *text, double *value) {
  const char *problem = take_real(&text, value);
  return *text ? not_a_number : problem;
}

/* "1", "2j" or "1+2j". */
static const char *parse_complex(const char *text, double parts[2]) {
  parts[1] = 0;
  const char *problem = take_real(&text, &parts[0]);
  if (problem || !*text) {
    return problem;
  }
  if (*text == '+' || *text == '-') {
    problem = take_real(&text, &parts[1]);
  } else {
    parts[1] = parts[0];
    parts[0] = 0;
  }
  return strcasecmp(text, "j") != 0 && strcmp(text, "i") != 0 ? not_a_number : problem;
}

/* Digit by digit, since a double would round 9007199254740993 and 1.00000000000000001. */
static const char *parse_magnitude(const char *text, uint64_t *value) {
  if (!strncasecmp(text, "0x", 2)) {
    char *end = NULL;
    errno = 0;
    *value = strtoull(text, &end, 16);
    return *end ? not_whole : errno ? out_of_range : NULL;
  }
  if (!isdigit((unsigned char)*text) && *text != '.') {
    return not_whole;
  }
  const long far = 1L << 30;
  const char *end = text + strcspn(text, "eE");
  long exponent = *end ? strtol(end + 1, NULL, 10) : 0;
  exponent = exponent > far ? far : exponent < -far ? -far : exponent;
  long whole_digits = (long)strcspn(text, ".eE") + exponent;
  *value = 0;
  for (; text < end || (whole_digits > 0 && *value); text += text < end) {
    if (*text == '.') {
      continue;
    }
    unsigned digit = text < end ? (unsigned)(*text - '0') : 0;
    if (whole_digits-- <= 0) {
      if (digit) {
        return not_whole;
      }
    } else if (__builtin_mul_overflow(*value, 10, value) ||
               __builtin_add_overflow(*value, digit, value)) {
      return out_of_range;
    }
  }
  return NULL;
}

static const char *parse_whole(const char *text, bool is_signed, uint64_t *bits) {
  double roughly;
  const char *problem = parse_real(text, &roughly);
  bool negative = *text == '-';
  if (problem || (problem = parse_magnitude(text + (negative || *text == '+'), bits))) {
    return problem;
  }
  uint64_t most = is_signed ? (uint64_t)INT64_MAX + negative : negative ? 0 : UINT64_MAX;
  if (*bits > most) {
    return out_of_range;
  }
  *bits = negative ? 0 - *bits : *bits;
  return NULL;
}

const char *number_parse(const char *text, tn_dtype dtype, void *element) {
  if (!strcasecmp(text, "true") || !strcasecmp(text, "false")) {
    text = tolower((unsigned char)*text) == 't' ? "1" : "0";
  }
  tn_dtype wide = widest_dtype(dtype);
  if (wide == TN_COMPLEX128) {
    return parse_complex(text, element);
  }
  return wide == TN_FLOAT64 ? parse_real(text, element)
                            : parse_whole(text, wide == TN_INT64, element);
}

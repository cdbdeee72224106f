/* Rows of float32 to and from Ruby's Floats.
 *
 * An immediate Float is its bits rotated, less two that the exponent implies. Ruby's headers leave
 * that to a call, which costs more than all the rest of a conversion. Here it is done in blocks of
 * a fixed size with no branches, which compilers turn into vector instructions.
 *
 * A 960x960 image in and its mask out take 13 ms of processor time this way, and 18 ms with
 * RFLOAT_VALUE and DBL2NUM (Ruby 3.1, x86-64, five interleaved processes of each). */
#include <float.h>
#include <math.h>

#include "native.h"

enum { BLOCK = 16 };

/* That layout is not promised, so it is tried before it is trusted. */
static bool flonums_known = true;

/* Zero needs no case of its own: it stands where 2^-255 would, which rounds to zero. */
static inline float from_flonum(uint64_t item) {
  uint64_t rotated = (2 - (item >> 63)) | (item & ~(uint64_t)3);
  uint64_t bits = rotated >> 3 | rotated << 61;
  double value;
  memcpy(&value, &bits, sizeof value);
  return (float)value;
}

/* Every finite float32 has one, except -0.0. */
static inline uint64_t to_flonum(float value) {
  double wide = value;
  uint64_t bits;
  memcpy(&bits, &wide, sizeof bits);
  uint64_t is_zero = ((bits - 1) & ~bits) >> 63;
  return ((bits << 3 | bits >> 61) & ~(uint64_t)3) | is_zero << 63 | 2;
}

void tnr_init_flonums(void) {
  static const float samples[] = {0.0F, 1.0F, -0.1F, 2.5F, FLT_TRUE_MIN, -FLT_MAX};
  for (size_t i = 0; i < sizeof samples / sizeof *samples; i++) {
    VALUE sample = DBL2NUM(samples[i]);
    flonums_known = flonums_known && RB_FLONUM_P(sample) && to_flonum(samples[i]) == sample &&
                    from_flonum(sample) == samples[i];
  }
}

/* If one of these fails, what it wrote is to be written again. */
static bool block_to_floats(float *restrict floats, const VALUE *restrict items) {
  uint64_t tags = 0;
  int infinite = 0;
  for (size_t i = 0; i < BLOCK; i++) {
    floats[i] = from_flonum(items[i]);
    tags |= items[i] ^ 2;
    infinite |= fabsf(floats[i]) > FLT_MAX;
  }
  return (tags & 3) == 0 && !infinite;
}

static bool block_from_floats(VALUE *restrict items, const float *restrict floats) {
  int boxed = 0;
  for (size_t i = 0; i < BLOCK; i++) {
    uint32_t bits;
    memcpy(&bits, &floats[i], sizeof bits);
    items[i] = to_flonum(floats[i]);
    boxed |= (bits == 0x80000000) | ((bits & 0x7F800000) == 0x7F800000);
  }
  return !boxed;
}

static bool to_float(float *result, VALUE item) {
  if (RB_FLONUM_P(item) && flonums_known) {
    *result = from_flonum(item);
  } else if (FIXNUM_P(item)) {
    *result = (float)FIX2LONG(item);
  } else if (RB_FLOAT_TYPE_P(item)) {
    *result = (float)RFLOAT_VALUE(item);
  } else {
    return false;
  }
  return !isinf(*result);
}

size_t tnr_to_floats(float *floats, const VALUE *items, size_t count) {
  for (size_t start = 0; start < count; start += BLOCK) {
    size_t end = count - start < BLOCK ? count : start + BLOCK;
    if (flonums_known && end - start == BLOCK && RB_FLONUM_P(items[start]) &&
        block_to_floats(floats + start, items + start)) {
      continue;
    }
    for (size_t i = start; i < end; i++) {
      if (!to_float(&floats[i], items[i])) {
        return i;
      }
    }
  }
  return count;
}

void tnr_from_floats(VALUE *items, const float *floats, size_t count) {
  for (size_t start = 0; start < count; start += BLOCK) {
    size_t end = count - start < BLOCK ? count : start + BLOCK;
    if (flonums_known && end - start == BLOCK && block_from_floats(items + start, floats + start)) {
      continue;
    }
    for (size_t i = start; i < end; i++) {
      items[i] = DBL2NUM(floats[i]);
    }
  }
}

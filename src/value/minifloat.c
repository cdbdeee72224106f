#include "value/minifloat.h"

#include <math.h>

typedef struct {
  int fraction_bits;
  int bias;
  unsigned sign;     /* its bit; 0 in a dtype of exponents alone, which has no zero either */
  unsigned largest;  /* finite */
  unsigned infinity; /* 0 if there is none */
  unsigned nan;      /* the same; it may take the place of negative zero */
} layout;

static const layout layouts[] = {
    [TN_FLOAT16] = {10, 15, 0x8000, 0x7BFF, 0x7C00, 0x7E00},
    [TN_BFLOAT16] = {7, 127, 0x8000, 0x7F7F, 0x7F80, 0x7FC0},
    [TN_FLOAT8_E4M3FN] = {3, 7, 0x80, 0x7E, 0, 0x7F},
    [TN_FLOAT8_E4M3FNUZ] = {3, 8, 0x80, 0x7F, 0, 0x80},
    [TN_FLOAT8_E5M2] = {2, 15, 0x80, 0x7B, 0x7C, 0x7E},
    [TN_FLOAT8_E5M2FNUZ] = {2, 16, 0x80, 0x7F, 0, 0x80},
    [TN_FLOAT8_E8M0FNU] = {0, 127, 0, 0xFE, 0, 0xFF},
    [TN_FLOAT4_E2M1FN] = {1, 1, 0x8, 0x7, 0, 0},
};

double tn__minifloat_value(tn_dtype dtype, unsigned bits) {
  const layout *is = &layouts[dtype];
  unsigned unsigned_bits = bits & ~is->sign;
  int exponent = (int)(unsigned_bits >> is->fraction_bits);
  unsigned one = 1U << is->fraction_bits;
  double size = exponent == 0 && is->sign
                    ? ldexp(bits & (one - 1), 1 - is->bias - is->fraction_bits)
                    : ldexp(one + (bits & (one - 1)), exponent - is->bias - is->fraction_bits);
  if (unsigned_bits > is->largest || (is->nan && bits == is->nan)) {
    size = is->infinity && unsigned_bits == is->infinity ? INFINITY : NAN;
  }
  return bits & is->sign ? -size : size;
}

bool tn__minifloat_bits(tn_dtype dtype, double value, unsigned *bits) {
  const layout *is = &layouts[dtype];
  unsigned sign = signbit(value) ? is->sign : 0;
  if (!isfinite(value)) {
    unsigned special = isnan(value) ? is->nan : is->infinity;
    *bits = sign | special;
    return special != 0;
  }
  int least = (is->sign ? 1 : 0) - is->bias;
  int exponent = value == 0 || ilogb(value) < least ? least : ilogb(value);
  /* A fraction that rounds up to two carries into the exponent, as it should. */
  int size = (exponent + is->bias - 1) * (1 << is->fraction_bits) +
             (int)nearbyint(ldexp(fabs(value), is->fraction_bits - exponent));
  *bits = size == 0 && sign == is->nan ? 0 : sign | (unsigned)size;
  return size >= 0 && size <= (int)is->largest && (is->sign || value > 0);
}

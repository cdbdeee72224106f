/* The floating-point dtypes that C has no type for, from float16 down to four bits. */
#ifndef TN_MINIFLOAT_H
#define TN_MINIFLOAT_H

#include "tenure.h"

double tn__minifloat_value(tn_dtype dtype, unsigned bits);

/* Rounds to the nearest, and a tie to the even. False if the dtype has nothing near `value`. */
bool tn__minifloat_bits(tn_dtype dtype, double value, unsigned *bits);

#endif

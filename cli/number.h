/* One item of a typed list, as a number. */
#ifndef CLI_NUMBER_H
#define CLI_NUMBER_H

#include "tenure.h"

/* The type that holds every value of `dtype`: int64, uint64, float64 or complex128. */
tn_dtype widest_dtype(tn_dtype dtype);

/* Writes one element of widest_dtype(dtype). `text` ends with a NUL. Returns NULL, or what is
 * wrong with the text, as the end of a sentence about it. */
const char *number_parse(const char *text, tn_dtype dtype, void *element);

#endif

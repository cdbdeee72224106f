/* NumPy's .npy format. */
#ifndef CLI_NPY_H
#define CLI_NPY_H

#include <stdio.h>

#include "tenure.h"

/* A row-major copy of the array in `bytes`, in the file's own dtype. NumPy saves the types that it
 * lacks (bfloat16, float8) as nameless bytes: those are taken to be `wanted`, if the size fits. */
bool npy_parse(const void *bytes, size_t length, tn_dtype wanted, tn_value *tensor,
               tn_error *error);

/* `tensor` has been through widen(). The caller checks the file for errors. */
void npy_write(FILE *file, const tn_value_info *tensor);

/* NumPy's letter for the dtype's kind, or 0 if it has no such numeric type. */
char npy_kind(tn_dtype dtype);

static inline char npy_native_order(void) {
  const uint16_t one = 1;
  return *(const char *)&one ? '<' : '>';
}

#define NPY_MAGIC "\x93NUMPY"
enum { NPY_MAGIC_BYTES = 6 };

#endif

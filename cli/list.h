/* Lists as people type them: 1,2,3 or "1 2 3" or [[1, 2], [3, 4e-1]] or ["a", "b"]. */
#ifndef CLI_LIST_H
#define CLI_LIST_H

#include "tenure.h"

/* A tensor of strings, or else of widest_dtype(dtype), shaped as the brackets say. One item with
 * no brackets is a scalar. */
bool list_parse(const char *text, size_t length, tn_dtype dtype, tn_value *tensor, tn_error *error);

#endif

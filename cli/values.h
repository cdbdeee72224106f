/* Outputs, for people and as JSON. */
#ifndef CLI_VALUES_H
#define CLI_VALUES_H

#include "tenure.h"

/* `value` is one that the caller holds. */
tn_value_info look_at(tn_value value);

/* A new reference to the same numbers in a type that NumPy has: other floats become float32, and
 * integers under a byte get a byte each. */
bool widen(tn_value tensor, tn_value *wide, tn_error *error);

/* The type, the shape and the first and last few elements. */
bool print_value(tn_value value, tn_error *error);

/* The members "dtype", "shape" and "data", without braces. */
bool print_json_value(tn_value value, tn_error *error);

#endif

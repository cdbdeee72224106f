/* From NAME=VALUE, --shape and --random to the values that a signature takes. */
#ifndef CLI_INPUTS_H
#define CLI_INPUTS_H

#include "options.h"

/* `inputs` has room for the signature's inputs and weights. The caller releases the first `*count`,
 * also on failure. `*guessed` is set if a random input had a free dimension, which was taken as 1.
 */
bool make_inputs(const options *given, const tn_signature *signature, tn_io *inputs, size_t *count,
                 bool *guessed, tn_error *error);

#endif

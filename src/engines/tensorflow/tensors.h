/* Tensors on their way into and out of TensorFlow. */
#ifndef TN_TENSORFLOW_TENSORS_H
#define TN_TENSORFLOW_TENSORS_H

#include "engines/tensorflow/effects.h"

/* A tensor of TensorFlow's `type`, to be deleted as the run ends. */
tn_status tn__tf_feed(tn_feed *feed, unsigned type, const tn_tf_effects *effects,
                      TF_Tensor **tensor, tn_error *error);

/* Sets `*tensor` to NULL if the result takes it over, which it never does for a type whose bit is
 * in `shared_types`. */
tn_status tn__tf_fetch(tn_fetch *fetch, TF_Tensor **tensor, uint64_t shared_types, tn_error *error);

#endif

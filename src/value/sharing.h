/* The memory of TN_TENSOR_SHARED tensors. Each holds a descriptor, to hand to workers. */
#ifndef TN_SHARING_H
#define TN_SHARING_H

#include "value/value.h"

#define TN_MOST_SHARED 128

/* As tn__tensor_of_zeros, with the flag set. Past TN_MOST_SHARED, or if the system refuses, the
 * tensor is an ordinary one without it. */
tn_status tn__tensor_new_shared(tn_dtype dtype, uint32_t rank, const int64_t *shape,
                                tn_datum **tensor, tn_error *error);
void tn__sharing_end(tn_datum *tensor);
/* The child's become ordinary copies, or parent and child would overwrite each other's. */
void tn__sharing_after_fork(void);

#endif

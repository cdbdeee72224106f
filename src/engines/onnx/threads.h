/* The threads of a session's pools. We start them, so that they allocate from the model's region
 * and take none of the host's signals. They are started before the session is, because a pool that
 * is refused a thread hangs while it ends the others. */
#ifndef TN_ONNX_THREADS_H
#define TN_ONNX_THREADS_H

#include "engines/onnx/allocator.h"

typedef struct {
  tn_ort_scope scope; /* each thread works in a copy of this, unless it has no region */
  struct tn_ort_pool_thread *idle;
  bool any_taken;
} tn_ort_threads;

/* Call tn__ort_threads_end_unused once the session is made, and after a failure too. */
tn_status tn__ort_threads_start(tn_ort_threads *threads, size_t count, OrtSessionOptions *options,
                                tn_error *error);
/* Ends the threads that the session did not take. It ends the others itself. */
void tn__ort_threads_end_unused(tn_ort_threads *threads);

#endif

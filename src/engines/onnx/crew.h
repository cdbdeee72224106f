/* The threads of a session's pools. We start them, so that they allocate from the model's region
 * and take none of the host's signals. They are started before the session is, because a pool that
 * is refused a thread hangs while it ends the others. */
#ifndef TN_ONNX_CREW_H
#define TN_ONNX_CREW_H

#include "engines/onnx/allocator.h"

typedef struct {
  tn_ort_scope scope; /* each thread works in a copy of this, unless it has no region */
  struct tn_ort_worker *idle;
} tn_ort_crew;

/* Call tn__ort_crew_dismiss once the session is made, and after a failure too. */
tn_status tn__ort_crew_hire(tn_ort_crew *crew, size_t count, OrtSessionOptions *options,
                            tn_error *error);
/* Ends the threads that the session did not take. It ends the others itself. */
void tn__ort_crew_dismiss(tn_ort_crew *crew);

#endif

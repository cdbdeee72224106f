/* The threads of a session's pools. We start them, so that they allocate from the model's region
 * and take none of the host's signals. They are started before the session is, because a pool that
 * is refused a thread hangs while it ends the others.
 *
 * The thread that leads a parallel loop does whatever part the others do not take. So a pool that
 * only serves such loops works without its threads, and a forked child can use it, unless one of
 * them was awake at the fork and may hold a lock. Until they have first entered the engine, the
 * child can even start them anew. */
#ifndef TN_ONNX_THREADS_H
#define TN_ONNX_THREADS_H

#include "engines/onnx/allocator.h"

/* It must stay where it is until the session has been released. */
typedef struct {
  tn_ort_scope scope; /* each thread works in a copy of this, unless it has no region */
  bool only_loops;    /* as above; they are then held back until tn__ort_threads_let_in */
  atomic_bool let_in;
  struct tn_ort_pool_thread *idle, *taken;
} tn_ort_threads;

/* Call tn__ort_threads_end_unused once the session is made, and after a failure too. */
tn_status tn__ort_threads_start(tn_ort_threads *threads, size_t count, OrtSessionOptions *options,
                                tn_error *error);
/* Ends the threads that the session did not take. It ends the others itself. */
void tn__ort_threads_end_unused(tn_ort_threads *threads);
/* Before each run, from any thread. */
void tn__ort_threads_let_in(tn_ort_threads *threads);

/* Whether a forked child will be able to tell that they were asleep. */
bool tn__ort_threads_are_watched(const tn_ort_threads *threads);
/* In a forked child. Whether the session can run and be released without the parent's threads. */
bool tn__ort_threads_forget(tn_ort_threads *threads);
/* After that. Starts those that were still held back, or none if the system refuses one. */
bool tn__ort_threads_restart(tn_ort_threads *threads);

void tn__ort_threads_watch(const tn_symbols *symbols);
/* A pool's threads spin for a while after a run. This waits for them to fall asleep. */
void tn__ort_threads_before_fork(uint64_t deadline);
void tn__ort_threads_after_fork(void);

#endif

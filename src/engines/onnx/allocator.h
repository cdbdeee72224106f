/* Leads a session's allocations into its model's regions, and a run's large ones into the pool.
 *
 * ONNX Runtime takes a custom allocator only from its environment, which the whole process shares.
 * So there is one, which lives for ever, and which serves whatever scope the calling thread is in.
 * Loads need not take turns, and a session of the host's that picks it up gets the plain heap.
 *
 * A refusal is an exception, which ends the process on a pool's thread or inside a parallel loop.
 * There the memory is given all the same, and the run is refused once it has left the loop. */
#ifndef TN_ONNX_ALLOCATOR_H
#define TN_ONNX_ALLOCATOR_H

#include "engines/onnx/library.h"
#include "memory/page_pool.h"

typedef struct {
  tn_region *region;
  tn_borrower *borrower;           /* if set, `region` is only for blocks too small for the pool */
  bool small_on_heap;              /* those come from the plain heap instead */
  int64_t borrowed, most_borrowed; /* on this thread */
  bool has_pool;                   /* so this thread may be leading a parallel loop */
  /* Set on a pool's thread, which cannot tell whose run it serves, and so stops them all. */
  tn_callback overdrawn;
  void *context;
  /* On any other: why the engine's call has to fail, whatever the engine says. */
  tn_status refusal;
  tn_error *error;
} tn_ort_scope;

/* Sets this thread's scope, which may be NULL, and returns the one to put back. */
tn_ort_scope *tn__ort_enter(tn_ort_scope *scope);

/* Until the matching tn__ort_allocator_withdraw, a session that is made with
 * "session.use_env_allocators" gets our allocator. False if the host's own is in the way. */
bool tn__ort_allocator_offer(void);
void tn__ort_allocator_withdraw(void);

tn_status tn__ort_allocator_start(tn_error *error);
void tn__ort_allocator_stop(void);

#endif

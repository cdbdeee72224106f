/* One region for the process, for the large blocks of runs and for large tensors. Pages that one of
 * them gives up serve the next with no fault, and go back to the system once they have lain unused
 * for the idle time. Safe from any thread.
 *
 * Its resident pages are the process's scratch, but for those of tensors. */
#ifndef TN_PAGE_POOL_H
#define TN_PAGE_POOL_H

#include "base/list.h"
#include "memory/region.h"

/* Smaller blocks are many and short-lived, so that runs would queue for the pool's lock. */
#define TN_POOLED_FROM (32 << 10)

/* ---- Tensors --------------------------------------------------------------------------------- */

/* Resident, not cleared, and never refused for the budget. The caller books `bytes` as a tensor's,
 * and has a grain more as padding. NULL if the system has no memory. */
void *tn__page_pool_take(size_t bytes);
/* For any block of the pool's. */
void tn__page_pool_release(void *block);
bool tn__page_pool_holds(const void *address);
/* The size of a region's block, or zero if that region is not the pool. */
size_t tn__page_pool_size_of(const void *block);

/* ---- Runs ------------------------------------------------------------------------------------ */

/* A model that takes scratch from the pool. Its ledger shows the blocks that it holds. If it was
 * the last to run, that also shows as many of the free pages as it has ever needed. */
typedef struct {
  tn_ledger *ledger;
  /* The pool's lock guards the rest. */
  tn_list blocks;
  size_t held;
  size_t shown;          /* on its ledger */
  size_t most;           /* held at once, since its last trim */
  _Atomic size_t lately; /* the same, since a run last ended */
} tn_borrower;

/* As tn__region_alloc. */
tn_status tn__borrow(tn_borrower *borrower, size_t bytes, bool forced, void **block,
                     tn_error *error);
/* Turns a block into a tensor's, as if by tn__page_pool_take, where it lies. It then has to be
 * released twice. False if `data` is not the start of one of this borrower's blocks. */
bool tn__borrower_hand_over(tn_borrower *borrower, const void *data, size_t bytes);
/* After each run. Returns how much of what its ledger shows was not needed. */
size_t tn__borrower_rest(tn_borrower *borrower);
/* Drains the pool, if its free pages are shown as this borrower's. */
void tn__borrower_trim(tn_borrower *borrower);
/* Frees its live blocks too. No other call for it may be in progress. */
void tn__borrower_end(tn_borrower *borrower);

/* ---- Free pages ------------------------------------------------------------------------------ */

uint64_t tn__page_pool_spare(void);
/* At least `bytes` of them, as far as there are any. Returns how many went. */
uint64_t tn__page_pool_give_back(uint64_t bytes);
/* Gives back all of them, and the thread that timed them. Until the next run, a released tensor's
 * then go back at once too. */
void tn__page_pool_drain(void);
void tn__page_pool_note_run(void);
/* After a change of the idle time. */
void tn__page_pool_retime(void);

/* No other thread is inside the pool between these two. The child's pool starts out drained. */
void tn__page_pool_before_fork(void);
void tn__page_pool_after_fork(bool in_child);

#endif

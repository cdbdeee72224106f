/* Counts the blocks that an engine holds in the C heap, for the model whose call took them. Each
 * block is marked with its tally, so it comes off the same one whichever thread frees it, and
 * nothing that the host allocates is on any. Safe from any thread. */
#ifndef TN_OS_TALLY_H
#define TN_OS_TALLY_H

#include "os/common.h"

typedef uint32_t tn_tally; /* zero counts nothing */

tn_tally tn__tally_open(void); /* zero if there are too many */
/* What it still has from here on is the engine's own: tables that it made on the way. */
void tn__tally_close(tn_tally tally);
uint64_t tn__tally_bytes(tn_tally tally);
/* The most since the last call. */
uint64_t tn__tally_take_peak(tn_tally tally);

/* What this thread takes goes on `tally`, and so does what the threads take that an engine starts
 * from it. Returns the one before. */
tn_tally tn__tally_enter(tn_tally tally);
tn_tally tn__tally_current(void);
/* Small blocks are many, and a run frees those that it takes. So they are counted only between
 * these two, which nest. */
void tn__tally_begin_small(tn_tally tally);
void tn__tally_end_small(tn_tally tally);

/* After `bytes` were taken or freed. Once that is worth a look at every mark, it frees those that
 * are no longer needed, and works out the slack. */
void tn__tally_tidy(uint64_t bytes);
/* What counted blocks keep resident beyond their own bytes: the rest of their pages, and marks. */
uint64_t tn__tally_slack(void);

void tn__tally_after_fork(void);

/* ---- For the port, which sees the engines' calls to the allocator ---------------------------- */

/* Whether it does so for the libraries that tn__library_open opens. */
extern const bool tn__tally_sees_libraries;

#define TN_TALLY_LARGE (16 << 10)
extern _Atomic uint32_t tn__tallies_of_small;

static inline bool tn__tally_may_want(size_t bytes) {
  return bytes >= TN_TALLY_LARGE ||
         atomic_load_explicit(&tn__tallies_of_small, memory_order_relaxed);
}

/* Returns `block`, which may be NULL. */
void *tn__tally_add(void *block, size_t bytes);
/* False for nearly all blocks, which then need no removing. */
bool tn__tally_may_have(const void *block);
/* Before any block is freed, or becomes someone else's. Returns its mark, or zero. */
uint32_t tn__tally_remove(const void *block);
/* Puts a mark on a block that has moved, or with `bytes` zero, back on one that has not. */
void tn__tally_restore(void *block, uint32_t mark, size_t bytes);

#endif

/* A heap of pages of its own: a model's, or the pool's. Every resident page is on its ledger. Low
 * fit with coalescing; the records of free space lie outside the pages, so that every free page can
 * go back. It takes addresses only as it grows. Safe from any thread, except as noted. */
#ifndef TN_REGION_H
#define TN_REGION_H

#include "base/ledger.h"
#include "os/os.h"

/* Blocks are aligned to this, and this much can be read past their end. It is also the size of the
 * header before each. */
#define TN_REGION_GRAIN 64
#define TN_REGION_BINS 64

/* What a block takes, with its header. Large ones take whole multiples of 4 KiB: an operator whose
 * output lies just past its input, modulo that, stalls on its own stores (4K aliasing). */
static inline size_t tn__region_footprint(size_t bytes) {
  size_t step = bytes < (256 << 10) ? TN_REGION_GRAIN : 4096;
  return (bytes + TN_REGION_GRAIN + step - 1) / step * step;
}

/* With its ledger and part set, a zeroed one is ready. */
typedef struct {
  tn_mutex lock;
  tn_ledger *ledger; /* NULL for the process's */
  tn_part part;
  _Atomic bool may_take_ahead; /* pages that no block needs yet, where that is faster */
  struct tn_segment *segments;
  struct tn_span *bins[TN_REGION_BINS]; /* free spans, by the highest bit of their size */
  uint64_t filled_bins;
  struct tn_span *records; /* to use again */
  _Atomic size_t resident; /* changed under the lock */
  size_t used;
  size_t most_used; /* since the last trim or tn__region_take_excess */
} tn_region;

/* The start of the header. The rest is for whoever has the block. */
typedef struct {
  tn_region *region;
  struct tn_span *span;
} tn_block_header;

void tn__region_init(tn_region *region, tn_ledger *ledger, tn_part part);
/* Unmaps everything, live blocks too. No other call may be in progress. */
void tn__region_destroy(tn_region *region);

/* Pages that are not yet resident are admitted on `asker` first, unless that is NULL. Fails with
 * TN_OVER_BUDGET or TN_NO_MEMORY. */
tn_status tn__region_alloc(tn_region *region, size_t bytes, tn_ledger *asker, void **block,
                           tn_error *error);
/* Returns the height of the block's end: its place, were all of the region in one piece. */
uint64_t tn__region_free(void *block);
/* Also gives back the free pages around it. */
void tn__region_free_and_trim(void *block);

/* These give back pages that no live block touches: all of them, those from a height up, or the
 * highest `bytes`. The last returns how many went. */
void tn__region_trim(tn_region *region);
void tn__region_trim_above(tn_region *region, uint64_t height);
size_t tn__region_give_back(tn_region *region, uint64_t bytes);

bool tn__region_holds(tn_region *region, const void *address);
/* Resident bytes that no block has. */
size_t tn__region_spare(tn_region *region);
/* How much of what it holds has not been needed since the last call. */
size_t tn__region_take_excess(tn_region *region);

#endif

/* A heap of one model's own pages. Every resident page is on the model's ledger, and was admitted
 * first. First fit with coalescing; the records of free space lie outside the pages, so that every
 * free page can go back. It takes addresses only as it grows. Safe from any thread, except as
 * noted. */
#ifndef TN_REGION_H
#define TN_REGION_H

#include "base/ledger.h"
#include "os/os.h"

/* Blocks are aligned to this, and this much can be read past their end. It is also the size of the
 * header before each, whose first word is never NULL. */
#define TN_REGION_GRAIN 64
#define TN_REGION_BINS 64

/* What a block takes, with its header. Large ones take whole multiples of 4 KiB: an operator whose
 * output lies just past its input, modulo that, stalls on its own stores (4K aliasing). */
static inline size_t tn__region_footprint(size_t bytes) {
  size_t step = bytes < (256 << 10) ? TN_REGION_GRAIN : 4096;
  return (bytes + TN_REGION_GRAIN + step - 1) / step * step;
}

typedef struct {
  tn_mutex lock;
  tn_ledger *ledger;
  tn_part part;
  size_t page;
  struct tn_segment *segments;
  struct tn_span *bins[TN_REGION_BINS]; /* free spans, by the highest bit of their size */
  uint64_t filled_bins;
  struct tn_span *records; /* to use again */
  size_t resident;
  size_t used;
  size_t most_used; /* since the last trim or tn__region_note_spare */
} tn_region;

void tn__region_init(tn_region *region, tn_ledger *ledger, tn_part part);
/* Unmaps everything, live blocks too. No other call may be in progress. */
void tn__region_destroy(tn_region *region);

/* Fails with TN_OVER_BUDGET, unless `forced`, or with TN_NO_MEMORY. */
tn_status tn__region_alloc(tn_region *region, size_t bytes, bool forced, void **block,
                           tn_error *error);
void tn__region_free(void *block);

/* Gives back every page that no live block touches. */
void tn__region_trim(tn_region *region);
/* After each run. Tells the ledger how much of what the region holds was not needed. */
void tn__region_note_spare(tn_region *region);

/* The contents of a live block, moved to pages that belong to nobody else. */
typedef struct {
  void *pages; /* for tn__pages_unmap */
  size_t mapped;
  void *data;
} tn_detached;

bool tn__region_holds(tn_region *region, const void *address);
/* The fewest bytes that are sure to cover a whole page, and so can be detached. */
static inline size_t tn__region_least_detached(const tn_region *region) { return 2 * region->page; }

/* Leaves the block live, with its contents lost. False, with nothing changed, if `block` is not of
 * this region, or if the system cannot move pages. */
bool tn__region_detach(tn_region *region, void *block, size_t bytes, tn_detached *detached);

#endif

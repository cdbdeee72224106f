#include "memory/region.h"

#include <string.h>

#include "base/error.h"
#include "os/pages.h"

#define COMMIT_STEP ((size_t)256 << 10)
#define WIDE_GAP ((size_t)16 << 20) /* free addresses between blocks that are worth giving back */
#define LEAST_FOR_AHEAD (4 * TN_HUGE_PAGE)
#define NEARBY_SHARE 8
#define MOST_CANDIDATES 32 /* looked at in one bin */

typedef struct tn_segment {
  struct tn_segment *next;
  tn_region *region;
  size_t page;
  char *base;
  size_t reserved;
  size_t committed;
  size_t solid;       /* a block that ends within this is ready to use, with no look at the bits */
  uint64_t origin;    /* as if the segments lay end to end, the oldest first */
  uint64_t *resident; /* a bit for each committed page */
  struct tn_span *first, *last;
} tn_segment;

/* Spans tile their segment, and no two free ones are neighbours. The last is always free: it
 * keeps the grain that may be read past a block. */
typedef struct tn_span {
  tn_segment *segment;
  size_t start;
  size_t bytes;
  bool free;
  struct tn_span *before, *after;  /* by address */
  struct tn_span *previous, *next; /* in a bin */
} tn_span;

static size_t round_down(size_t bytes, size_t step) { return bytes & ~(step - 1); }
static size_t round_up(size_t bytes, size_t step) { return round_down(bytes + step - 1, step); }
/* How much of a segment it takes to hold blocks up to `end`. */
static size_t reach(size_t end) { return round_up(end + TN_REGION_GRAIN, COMMIT_STEP); }

/* ---- Pages ----------------------------------------------------------------------------------- */

typedef enum { COUNT_ABSENT, MAKE_RESIDENT, MAKE_ABSENT } page_action;

/* The bytes of the pages touching [start, end) that the action changes, or would. */
static size_t visit_pages(tn_segment *segment, size_t start, size_t end, page_action action) {
  tn__assert_locked(&segment->region->lock);
  unsigned shift = (unsigned)__builtin_ctzll(segment->page);
  size_t page = start >> shift;
  size_t past = ((end - 1) >> shift) + 1;
  size_t known = segment->committed >> shift;
  size_t count = 0;
  if (action == MAKE_ABSENT && start < segment->solid) {
    segment->solid = start;
  }
  if (past > known) {
    count = action == COUNT_ABSENT ? past - (page > known ? page : known) : 0;
    past = known;
  }
  for (; page < past; page = (page | 63) + 1) {
    uint64_t mask = ~(uint64_t)0 << (page & 63);
    if (past <= (page | 63)) {
      mask &= ~(~(uint64_t)0 << (past & 63));
    }
    uint64_t *word = &segment->resident[page / 64];
    uint64_t changed = mask & (action == MAKE_ABSENT ? *word : ~*word);
    if (changed) {
      count += (size_t)__builtin_popcountll(changed);
      *word ^= action == COUNT_ABSENT ? 0 : changed;
    }
  }
  return count << shift;
}

static void record(tn_region *region, int64_t bytes) {
  tn__assert_locked(&region->lock);
  region->resident += (size_t)bytes;
  tn__ledger_add(region->ledger, region->part, bytes);
}

static bool commit(tn_segment *segment, size_t end) {
  tn__assert_locked(&segment->region->lock);
  size_t wanted = reach(end);
  if (wanted <= segment->committed) {
    return true;
  }
  if (!tn__pages_commit(segment->base + segment->committed, wanted - segment->committed)) {
    return false;
  }
  size_t page = segment->page;
  size_t had = (segment->committed / page + 63) / 64;
  size_t words = (wanted / page + 63) / 64;
  uint64_t *bits = tn__realloc(segment->resident, words, sizeof *bits);
  if (!bits) {
    return false;
  }
  memset(bits + had, 0, (words - had) * sizeof *bits);
  segment->resident = bits;
  segment->committed = wanted;
  return true;
}

/* ---- Spans ----------------------------------------------------------------------------------- */

static unsigned bin_of(size_t bytes) { return 63 - (unsigned)__builtin_clzll(bytes); }

static void bin_add(tn_region *region, tn_span *span) {
  tn__assert_locked(&region->lock);
  unsigned bin = bin_of(span->bytes);
  span->free = true;
  span->previous = NULL;
  span->next = region->bins[bin];
  if (span->next) {
    span->next->previous = span;
  }
  region->bins[bin] = span;
  region->filled_bins |= (uint64_t)1 << bin;
}

static void bin_remove(tn_region *region, tn_span *span) {
  tn__assert_locked(&region->lock);
  unsigned bin = bin_of(span->bytes);
  *(span->previous ? &span->previous->next : &region->bins[bin]) = span->next;
  if (span->next) {
    span->next->previous = span->previous;
  }
  if (!region->bins[bin]) {
    region->filled_bins &= ~((uint64_t)1 << bin);
  }
  span->free = false;
}

static uint64_t height_of(const tn_span *span) { return span->segment->origin + span->start; }

/* Of the spans that fit, the lowest; or, given one, the tightest that starts below `limit`. */
static tn_span *search(const tn_region *region, size_t bytes, tn_span *lowest, uint64_t limit) {
  tn__assert_locked(&region->lock);
  tn_span *best = lowest;
  for (uint64_t bins = region->filled_bins >> bin_of(bytes) << bin_of(bytes); bins;
       bins &= bins - 1) {
    tn_span *span = region->bins[__builtin_ctzll(bins)];
    for (int seen = 0; span && seen < MOST_CANDIDATES; span = span->next, seen++) {
      if (span->bytes < bytes + (span->after ? 0 : TN_REGION_GRAIN) || height_of(span) >= limit) {
        continue;
      }
      if (!lowest) {
        best = span;
        limit = height_of(span);
      } else if (span->after && span->bytes < best->bytes) {
        best = span;
      }
    }
  }
  return best;
}

/* Keeping low leaves the top free to go back. A tighter fit nearby saves the lowest for a larger
 * block: measured on OCR, that wastes 1% where the lowest fit alone wastes 17%. */
static tn_span *find_fit(const tn_region *region, size_t bytes) {
  tn_span *lowest = search(region, bytes, NULL, UINT64_MAX);
  return lowest && lowest->after
             ? search(region, bytes, lowest, height_of(lowest) + region->resident / NEARBY_SHARE)
             : lowest;
}

/* Adds the span after this one to it. Neither is in a bin. */
static void absorb_next(tn_region *region, tn_span *span) {
  tn__assert_locked(&region->lock);
  tn_span *gone = span->after;
  span->bytes += gone->bytes;
  span->after = gone->after;
  if (span->after) {
    span->after->before = span;
  } else {
    span->segment->last = span;
  }
  gone->after = region->records;
  region->records = gone;
}

/* Returns the free span that it has become part of. */
static tn_span *give_span(tn_region *region, tn_span *span) {
  tn__assert_locked(&region->lock);
  region->used -= span->bytes;
  if (span->after && span->after->free) {
    bin_remove(region, span->after);
    absorb_next(region, span);
  }
  if (span->before && span->before->free) {
    span = span->before;
    bin_remove(region, span);
    absorb_next(region, span);
  }
  bin_add(region, span);
  return span;
}

static void free_records(tn_span *span) {
  while (span) {
    tn_span *after = span->after;
    tn__free(span);
    span = after;
  }
}

static bool resize_segment(tn_region *region, tn_segment *segment, size_t reserved) {
  tn__assert_locked(&region->lock);
  if (!tn__pages_resize(segment->base, segment->reserved, reserved)) {
    return false;
  }
  bin_remove(region, segment->last);
  segment->last->bytes = reserved - segment->last->start;
  bin_add(region, segment->last);
  segment->reserved = reserved;
  segment->committed = segment->committed < reserved ? segment->committed : reserved;
  return true;
}

/* Free space merges only within a segment, so the newest one grows for as long as it can. */
static tn_span *extend_segment(tn_region *region, size_t bytes) {
  tn__assert_locked(&region->lock);
  tn_segment *segment = region->segments;
  size_t least = segment ? reach(segment->last->start + bytes) : 0;
  bool fits = segment && (least <= segment->reserved || resize_segment(region, segment, least));
  return fits ? segment->last : NULL;
}

static tn_span *add_segment(tn_region *region, size_t bytes) {
  tn__assert_locked(&region->lock);
  size_t least = reach(bytes);
  tn_segment *segment = tn__alloc(1, sizeof *segment);
  tn_span *span = segment ? tn__alloc(1, sizeof *span) : NULL;
  /* Where segments cannot grow, each doubles the last, so that they are few. */
  size_t doubled = region->segments ? 2 * region->segments->reserved : 0;
  char *base = span && doubled > least ? tn__pages_reserve(doubled) : NULL;
  size_t reserved = base ? doubled : least;
  base = span && !base ? tn__pages_reserve(least) : base;
  if (!base) {
    tn__free(span);
    tn__free(segment);
    return NULL;
  }
  *segment = (tn_segment){region->segments, region,        tn__page_size(), base,
                          reserved,         .first = span, .last = span};
  *span = (tn_span){.segment = segment, .bytes = reserved};
  segment->origin = segment->next ? segment->next->origin + segment->next->reserved : 0;
  region->segments = segment;
  bin_add(region, span);
  return span;
}

static void drop_segment(tn_region *region, tn_segment *segment) {
  tn__assert_locked(&region->lock);
  record(region, -(int64_t)visit_pages(segment, 0, segment->reserved, MAKE_ABSENT));
  tn__pages_unmap(segment->base, segment->reserved);
  free_records(segment->first);
  tn__free(segment->resident);
  tn__free(segment);
}

static tn_span *take_span(tn_region *region, size_t bytes) {
  tn__assert_locked(&region->lock);
  if (!region->records) {
    region->records = tn__alloc(1, sizeof(tn_span));
    if (!region->records) {
      return NULL;
    }
  }
  tn_span *span = find_fit(region, bytes);
  span = span ? span : extend_segment(region, bytes);
  span = span ? span : add_segment(region, bytes);
  if (!span) {
    return NULL;
  }
  bin_remove(region, span);
  if (span->bytes > bytes) {
    tn_span *rest = region->records;
    region->records = rest->after;
    *rest = (tn_span){span->segment, span->start + bytes, span->bytes - bytes, .before = span,
                      .after = span->after};
    if (rest->after) {
      rest->after->before = rest;
    } else {
      span->segment->last = rest;
    }
    span->after = rest;
    span->bytes = bytes;
    bin_add(region, rest);
  }
  region->used += bytes;
  return span;
}

/* ---- Giving back ----------------------------------------------------------------------------- */

static uint64_t height_of_end(const tn_span *span) { return height_of(span) + span->bytes; }

static tn_segment **link_to(tn_region *region, const tn_segment *segment) {
  tn__assert_locked(&region->lock);
  tn_segment **link = &region->segments;
  while (*link != segment) {
    link = &(*link)->next;
  }
  return link;
}

static void drop_records(tn_region *region) {
  tn__assert_locked(&region->lock);
  free_records(region->records);
  region->records = NULL;
}

/* Makes a free span the last of its segment, and a new segment of what follows it. Otherwise one
 * kept block would keep all the addresses below it. Without memory, nothing changes. */
static void split_after(tn_region *region, tn_span *span) {
  tn__assert_locked(&region->lock);
  tn_segment *lower = span->segment;
  size_t word = 64 * lower->page;
  size_t cut = round_down(span->after->start - 1, word > COMMIT_STEP ? word : COMMIT_STEP);
  if (cut >= lower->committed) {
    return;
  }
  size_t words = round_up(lower->committed - cut, word) / word;
  tn_segment *upper = tn__alloc(1, sizeof *upper);
  tn_span *lead = tn__alloc(1, sizeof *lead);
  uint64_t *bits = tn__alloc(words, sizeof *bits);
  if (!upper || !lead || !bits) {
    tn__free(bits);
    tn__free(lead);
    tn__free(upper);
    return;
  }
  *upper =
      (tn_segment){lower,
                   region,
                   lower->page,
                   lower->base + cut,
                   lower->reserved - cut,
                   lower->committed - cut,
                   .origin = lower->origin + cut,
                   .resident = memcpy(bits, lower->resident + cut / word, words * sizeof *bits),
                   .first = lead,
                   .last = lower->last};
  *link_to(region, lower) = upper;
  tn__pages_split(upper->base);
  *lead = (tn_span){upper, .bytes = span->after->start - cut, .after = span->after};
  lead->after->before = lead;
  for (tn_span *moved = lead->after; moved; moved = moved->after) {
    moved->segment = upper;
    moved->start -= cut;
  }
  bin_add(region, lead);

  bin_remove(region, span);
  span->bytes = cut - span->start;
  span->after = NULL;
  bin_add(region, span);
  lower->last = span;
  lower->reserved = lower->committed = cut;
}

static void discard(tn_region *region, tn_segment *segment, size_t start, size_t end) {
  tn__assert_locked(&region->lock);
  start = round_up(start, segment->page);
  end = round_down(end < segment->committed ? end : segment->committed, segment->page);
  size_t bytes = start < end ? visit_pages(segment, start, end, MAKE_ABSENT) : 0;
  if (bytes) {
    tn__pages_split_huge(segment->base + start, end - start);
    tn__pages_discard(segment->base + start, end - start);
    record(region, -(int64_t)bytes);
  }
}

/* Gives back a free span's pages from `height` up, and their addresses where it can. The span and
 * its segment may be gone afterwards. */
static void trim_span(tn_region *region, tn_span *span, uint64_t height) {
  tn__assert_locked(&region->lock);
  tn_segment *segment = span->segment;
  bool whole = height <= height_of(span);
  size_t from = whole ? span->start : (size_t)(height - segment->origin);
  discard(region, segment, from, span->start + span->bytes);
  if (whole && span->after && span->bytes >= WIDE_GAP) {
    split_after(region, span);
  }
  if (span->after) {
    return;
  }
  if (from == 0) {
    *link_to(region, segment) = segment->next;
    bin_remove(region, span);
    drop_segment(region, segment);
  } else if (reach(from) < segment->reserved) {
    resize_segment(region, segment, reach(from));
  }
  drop_records(region);
}

static void trim_above(tn_region *region, uint64_t height) {
  tn__assert_locked(&region->lock);
  for (tn_segment *lower, *segment = region->segments; segment; segment = lower) {
    lower = segment->next;
    for (tn_span *before, *span = segment->last; span && height_of_end(span) > height;
         span = before) {
      before = span->before;
      if (span->free) {
        trim_span(region, span, height);
      }
    }
  }
}

/* ---- The heap -------------------------------------------------------------------------------- */

void tn__region_init(tn_region *region, tn_ledger *ledger, tn_part part) {
  *region = (tn_region){.ledger = ledger, .part = part};
  tn__mutex_init(&region->lock);
}

void tn__region_destroy(tn_region *region) {
  tn__lock(&region->lock);
  while (region->segments) {
    tn_segment *segment = region->segments;
    region->segments = segment->next;
    drop_segment(region, segment);
  }
  free_records(region->records);
  tn__unlock(&region->lock);
}

/* Where a block ends in a huge page that is all new, takes the whole of that page. Otherwise blocks
 * under that size would get none: they make a decoder's loop a sixth faster. */
static void take_ahead(tn_region *region, const tn_span *span) {
  tn__assert_locked(&region->lock);
  tn_segment *segment = span->segment;
  size_t end = span->start + span->bytes;
  size_t into = (uintptr_t)(segment->base + end) % TN_HUGE_PAGE;
  size_t past = end - into + TN_HUGE_PAGE;
  if (span->after == segment->last && into > 0 && into <= span->bytes &&
      visit_pages(segment, end - into, past, COUNT_ABSENT) == TN_HUGE_PAGE &&
      (reach(past) <= segment->reserved || resize_segment(region, segment, reach(past))) &&
      commit(segment, past)) {
    record(region, (int64_t)visit_pages(segment, end - into, past, MAKE_RESIDENT));
    tn__pages_populate_huge(segment->base + end - into, TN_HUGE_PAGE);
  }
}

/* Makes a taken span resident, or gives it back. Lets the lock go while it asks for room. */
static tn_status grow(tn_region *region, tn_span *span, size_t absent, tn_ledger *asker,
                      tn_error *error) {
  tn__assert_locked(&region->lock);
  tn_status status = TN_OK;
  if (absent && asker) {
    tn__unlock(&region->lock);
    status = tn__ledger_admit(asker, absent, error);
    tn__lock(&region->lock);
  }
  tn_segment *segment = span->segment;
  size_t end = span->start + span->bytes;
  if (status == TN_OK && !commit(segment, end)) {
    status = tn__no_memory(error);
  }
  if (status != TN_OK) {
    trim_span(region, give_span(region, span), 0);
    return status;
  }
  if (absent && region->may_take_ahead && region->resident >= LEAST_FOR_AHEAD &&
      !tn__ledger_budget()) {
    take_ahead(region, span);
  }
  record(region, (int64_t)visit_pages(segment, span->start, end, MAKE_RESIDENT));
  if (span->start <= segment->solid && end > segment->solid) {
    segment->solid = end;
  }
  return TN_OK;
}

tn_status tn__region_alloc(tn_region *region, size_t bytes, tn_ledger *asker, void **block,
                           tn_error *error) {
  if (bytes > SIZE_MAX / 4) {
    return tn__no_memory(error);
  }
  bytes = tn__region_footprint(bytes);
  tn__lock(&region->lock);
  tn_span *span = take_span(region, bytes);
  if (!span) {
    drop_records(region);
    tn__unlock(&region->lock);
    return tn__no_memory(error);
  }
  char *start = span->segment->base + span->start;
  size_t page = span->segment->page;
  size_t end = span->start + bytes;
  bool ready = end <= span->segment->solid && end < span->segment->committed;
  size_t absent = ready ? 0 : visit_pages(span->segment, span->start, end, COUNT_ABSENT);
  tn_status status = ready ? TN_OK : grow(region, span, absent, asker, error);
  if (region->used > region->most_used) {
    region->most_used = region->used;
  }
  tn__unlock(&region->lock);
  TN_TRY(status);

  if (absent) {
    size_t lead = (uintptr_t)start % page;
    /* Weights are left out: a load frees much around them, so their huge pages would be split. */
    (region->part == TN_SCRATCH ? tn__pages_populate_huge : tn__pages_populate)(
        start - lead, round_up(lead + bytes, page));
  }
  *(tn_block_header *)start = (tn_block_header){region, span};
  *block = start + TN_REGION_GRAIN;
  return TN_OK;
}

static tn_block_header header_of(const void *block) {
  return *(const tn_block_header *)((const char *)block - TN_REGION_GRAIN);
}

uint64_t tn__region_free(void *block) {
  tn_block_header header = header_of(block);
  tn__lock(&header.region->lock);
  uint64_t height = height_of_end(header.span);
  give_span(header.region, header.span);
  tn__unlock(&header.region->lock);
  return height;
}

void tn__region_free_and_trim(void *block) {
  tn_block_header header = header_of(block);
  tn__lock(&header.region->lock);
  trim_span(header.region, give_span(header.region, header.span), 0);
  tn__unlock(&header.region->lock);
}

void tn__region_trim(tn_region *region) { tn__region_trim_above(region, 0); }

void tn__region_trim_above(tn_region *region, uint64_t height) {
  tn__lock(&region->lock);
  trim_above(region, height);
  region->most_used = region->used;
  tn__unlock(&region->lock);
}

size_t tn__region_give_back(tn_region *region, uint64_t bytes) {
  enum { MOST_STEPS = 64 };
  tn__lock(&region->lock);
  size_t before = region->resident;
  uint64_t height = region->segments ? region->segments->origin + region->segments->committed : 0;
  uint64_t least_step = height / MOST_STEPS + 1;
  while (height > 0 && before - region->resident < bytes) {
    uint64_t step = bytes - (before - region->resident);
    step = step > least_step ? step : least_step;
    height -= step < height ? step : height;
    trim_above(region, height);
  }
  size_t gone = before - region->resident;
  tn__unlock(&region->lock);
  return gone;
}

bool tn__region_holds(tn_region *region, const void *address) {
  tn__lock(&region->lock);
  tn_segment *segment = region->segments;
  while (segment && (uintptr_t)address - (uintptr_t)segment->base >= segment->committed) {
    segment = segment->next;
  }
  tn__unlock(&region->lock);
  return segment != NULL;
}

static size_t resident_beyond(const tn_region *region, size_t bytes) {
  tn__assert_locked(&region->lock);
  return region->resident > bytes ? region->resident - bytes : 0;
}

size_t tn__region_spare(tn_region *region) {
  tn__lock(&region->lock);
  size_t spare = resident_beyond(region, region->used);
  tn__unlock(&region->lock);
  return spare;
}

size_t tn__region_take_excess(tn_region *region) {
  if (!region->resident) {
    return 0;
  }
  tn__lock(&region->lock);
  size_t excess = resident_beyond(region, region->most_used);
  region->most_used = region->used;
  tn__unlock(&region->lock);
  return excess;
}

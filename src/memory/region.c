#include "memory/region.h"

#include <string.h>

#include "base/error.h"
#include "os/pages.h"

#define COMMIT_STEP ((size_t)256 << 10)
#define MOST_CANDIDATES 32 /* looked at in one bin */

typedef struct tn_segment {
  struct tn_segment *next;
  tn_region *region;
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
  unsigned shift = (unsigned)__builtin_ctzll(segment->region->page);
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
  size_t page = segment->region->page;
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

/* The lowest span that fits. On real networks this stays within a few percent of what is live,
 * where the best fit wastes up to a fifth. */
static tn_span *first_fit(const tn_region *region, size_t bytes) {
  tn__assert_locked(&region->lock);
  tn_span *first = NULL;
  uint64_t lowest = UINT64_MAX;
  for (uint64_t bins = region->filled_bins >> bin_of(bytes) << bin_of(bytes); bins;
       bins &= bins - 1) {
    tn_span *span = region->bins[__builtin_ctzll(bins)];
    for (int seen = 0; span && seen < MOST_CANDIDATES; span = span->next, seen++) {
      size_t kept = span->after ? 0 : TN_REGION_GRAIN;
      if (span->bytes >= bytes + kept && span->segment->origin + span->start < lowest) {
        lowest = span->segment->origin + span->start;
        first = span;
      }
    }
  }
  return first;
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

static void give_span(tn_region *region, tn_span *span) {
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
  *segment = (tn_segment){region->segments, region, base, reserved, .first = span, .last = span};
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
  tn_span *span = first_fit(region, bytes);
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

/* ---- The heap -------------------------------------------------------------------------------- */

void tn__region_init(tn_region *region, tn_ledger *ledger, tn_part part) {
  *region = (tn_region){.ledger = ledger, .part = part, .page = tn__page_size()};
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

/* Makes a taken span resident, or gives it back. Lets the lock go while it asks for room. */
static tn_status grow(tn_region *region, tn_span *span, size_t absent, bool forced,
                      tn_error *error) {
  tn__assert_locked(&region->lock);
  tn_segment *segment = span->segment;
  size_t end = span->start + span->bytes;
  tn_status status = TN_OK;
  if (absent && !forced) {
    tn__unlock(&region->lock);
    status = tn__ledger_admit(region->ledger, absent, error);
    tn__lock(&region->lock);
  }
  if (status == TN_OK && !commit(segment, end)) {
    status = tn__no_memory(error);
  }
  if (status != TN_OK) {
    give_span(region, span);
    return status;
  }
  record(region, (int64_t)visit_pages(segment, span->start, end, MAKE_RESIDENT));
  if (span->start <= segment->solid && end > segment->solid) {
    segment->solid = end;
  }
  return TN_OK;
}

tn_status tn__region_alloc(tn_region *region, size_t bytes, bool forced, void **block,
                           tn_error *error) {
  if (bytes > SIZE_MAX / 4) {
    return tn__no_memory(error);
  }
  bytes = tn__region_footprint(bytes);
  tn__lock(&region->lock);
  tn_span *span = take_span(region, bytes);
  if (!span) {
    tn__unlock(&region->lock);
    return tn__no_memory(error);
  }
  tn_segment *segment = span->segment;
  size_t end = span->start + bytes;
  bool ready = end <= segment->solid;
  size_t absent = ready ? 0 : visit_pages(segment, span->start, end, COUNT_ABSENT);
  tn_status status = ready ? TN_OK : grow(region, span, absent, forced, error);
  if (region->used > region->most_used) {
    region->most_used = region->used;
  }
  tn__unlock(&region->lock);
  TN_TRY(status);

  if (absent) {
    size_t first = round_down(span->start, region->page);
    /* Weights are left out: a load frees much around them, so their huge pages would be split. */
    (region->part == TN_SCRATCH ? tn__pages_populate_huge : tn__pages_populate)(
        segment->base + first, round_up(end, region->page) - first);
  }
  *(tn_span **)(segment->base + span->start) = span;
  *block = segment->base + span->start + TN_REGION_GRAIN;
  return TN_OK;
}

void tn__region_free(void *block) {
  tn_span *span = *(tn_span **)((char *)block - TN_REGION_GRAIN);
  tn_region *region = span->segment->region;
  tn__lock(&region->lock);
  give_span(region, span);
  tn__unlock(&region->lock);
}

static void discard_span(tn_region *region, const tn_span *span) {
  tn__assert_locked(&region->lock);
  tn_segment *segment = span->segment;
  size_t start = round_up(span->start, region->page);
  size_t end = span->after ? round_down(span->after->start, region->page) : segment->committed;
  end = end < segment->committed ? end : segment->committed;
  size_t bytes = start < end ? visit_pages(segment, start, end, MAKE_ABSENT) : 0;
  if (bytes) {
    tn__pages_split_huge(segment->base + start, end - start);
    tn__pages_discard(segment->base + start, end - start);
    record(region, -(int64_t)bytes);
  }
}

void tn__region_trim(tn_region *region) {
  tn__lock(&region->lock);
  for (tn_segment **link = &region->segments; *link;) {
    tn_segment *segment = *link;
    if (segment->first->free && !segment->first->after) {
      *link = segment->next;
      bin_remove(region, segment->first);
      drop_segment(region, segment);
      continue;
    }
    for (tn_span *span = segment->first; span; span = span->after) {
      if (span->free) {
        discard_span(region, span);
      }
    }
    if (reach(segment->last->start) < segment->reserved) {
      resize_segment(region, segment, reach(segment->last->start));
    }
    link = &segment->next;
  }
  free_records(region->records);
  region->records = NULL;
  region->most_used = region->used;
  tn__unlock(&region->lock);
}

void tn__region_note_spare(tn_region *region) {
  tn__lock(&region->lock);
  size_t needed = region->most_used;
  size_t spare = region->resident > needed ? region->resident - needed : 0;
  region->most_used = region->used;
  tn__unlock(&region->lock);
  tn__ledger_set_spare(region->ledger, spare);
}

static tn_segment *segment_of(tn_region *region, const void *address) {
  tn__lock(&region->lock);
  tn_segment *segment = region->segments;
  while (segment && (uintptr_t)address - (uintptr_t)segment->base >= segment->committed) {
    segment = segment->next;
  }
  tn__unlock(&region->lock);
  return segment;
}

bool tn__region_holds(tn_region *region, const void *address) {
  return segment_of(region, address) != NULL;
}

bool tn__region_detach(tn_region *region, void *block, size_t bytes, tn_detached *detached) {
  tn_segment *segment = segment_of(region, block);
  size_t page = region->page;
  if (!segment || bytes < tn__region_least_detached(region)) {
    return false;
  }
  /* The first and last pages may be shared with neighbours, so those parts are copied. */
  size_t start = (size_t)((char *)block - segment->base);
  size_t head = round_up(start, page) - start;
  size_t body = round_down(bytes - head, page);
  size_t mapped = round_up(start % page + bytes + TN_REGION_GRAIN, page);
  size_t before = start % page + head;
  tn__pages_split_huge((char *)block + head, body);
  char *pages = tn__pages_move((char *)block + head, body, before, mapped - before - body);
  if (!pages) {
    return false;
  }
  char *data = pages + start % page;
  memcpy(data, block, head);
  memcpy(data + head + body, (char *)block + head + body, bytes - head - body);
  tn__lock(&region->lock);
  record(region, -(int64_t)visit_pages(segment, start + head, start + head + body, MAKE_ABSENT));
  tn__unlock(&region->lock);
  *detached = (tn_detached){pages, mapped, data};
  return true;
}

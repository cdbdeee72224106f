/* The marks lie beside the heap, one for every 64 bytes of it, in pages that are resident only
 * where blocks start. So a block needs no header, and any allocator will do. */
#include "os/tally.h"

#include "os/os.h"

enum {
  GRAIN = 16,       /* blocks are aligned to this; the tiniest may not be, and go uncounted */
  CELL = 64,        /* of two blocks that start in one, the second goes uncounted */
  BLOCK_HEADER = 8, /* what allocators commonly add */
  TINY = 200,
  SAMPLE_BITS = 3,
  ZONE_BITS = 26,
  ZONE_CELLS = (1 << ZONE_BITS) / CELL,
  MOST_ZONES = 4096,
  MOST_TRIES = 256,
  LEAST_PAGE = 4096,
  MOST_TALLIES = 1 << 16,
  LEAST_TO_TIDY = 128 << 10
};

/* ---- Tallies --------------------------------------------------------------------------------- */

/* A tn_tally is an index here, under a count of how often that has been used. */
typedef struct {
  _Atomic tn_tally open_as; /* zero once closed */
  _Atomic uint32_t wants_small;
  _Atomic int64_t bytes;
  _Atomic int64_t peak;
  uint16_t uses;
  uint16_t next; /* among the free ones, or among the closed ones that still have marks */
} record;

_Atomic uint32_t tn__tallies_of_small;
static _Thread_local tn_tally current;

static tn_mutex lock = TN_MUTEX_INIT;
static record records[MOST_TALLIES];
static uint16_t last_used, first_free, first_closed;
static _Atomic uint32_t open_count;

static record *record_of(tn_tally tally) { return &records[tally % MOST_TALLIES]; }

/* An index is used again only once no mark names it. */
static void put_away(uint16_t index) {
  tn__assert_locked(&lock);
  uint16_t *list = records[index].bytes ? &first_closed : &first_free;
  records[index].next = *list;
  *list = index;
}

tn_tally tn__tally_open(void) {
  tn__lock(&lock);
  uint16_t index = first_free ? first_free : last_used < MOST_TALLIES - 1 ? ++last_used : 0;
  record *opened = &records[index];
  tn_tally tally = index ? (tn_tally)++opened->uses * MOST_TALLIES + index : 0;
  first_free = first_free ? opened->next : 0;
  opened->peak = 0;
  opened->open_as = tally;
  open_count += tally != 0;
  tn__unlock(&lock);
  return tally;
}

void tn__tally_close(tn_tally tally) {
  if (tally) {
    tn__lock(&lock);
    record_of(tally)->open_as = 0;
    put_away((uint16_t)tally);
    open_count--;
    tn__unlock(&lock);
  }
}

uint64_t tn__tally_bytes(tn_tally tally) {
  int64_t bytes = record_of(tally)->bytes;
  return bytes > 0 ? (uint64_t)bytes : 0;
}

uint64_t tn__tally_take_peak(tn_tally tally) {
  record *counted = record_of(tally);
  int64_t now = (int64_t)tn__tally_bytes(tally);
  int64_t peak = counted->peak == now ? now : atomic_exchange(&counted->peak, now);
  return (uint64_t)(peak > now ? peak : now);
}

tn_tally tn__tally_enter(tn_tally tally) {
  tn_tally before = current;
  current = tally;
  return before;
}

tn_tally tn__tally_current(void) { return current; }

void tn__tally_begin_small(tn_tally tally) {
  record_of(tally)->wants_small++;
  tn__tallies_of_small++;
}

void tn__tally_end_small(tn_tally tally) {
  record_of(tally)->wants_small--;
  tn__tallies_of_small--;
}

/* ---- Marks: a tally's index, a size to ten binary digits, and a place in the cell ------------ */

typedef _Atomic uint32_t cell;

static uint32_t place_in_cell(const void *block) { return (uintptr_t)block % CELL / GRAIN; }
static uint32_t place_of(uint32_t mark) { return mark % (CELL / GRAIN); }
static uint16_t index_of(uint32_t mark) { return (uint16_t)(mark >> 16); }

/* A load takes and frees a million tiny blocks, and marking each made it a third slower. So one in
 * eight, chosen by its address, counts for eight. */
static bool is_passed_over(const void *block, size_t bytes) {
  return bytes < TINY && (uintptr_t)block / GRAIN * 0x9E3779B97F4A7C15ULL >> (64 - SAMPLE_BITS);
}

static uint32_t mark_for(const void *block, uint16_t index, size_t bytes) {
  uint64_t grains = (bytes + BLOCK_HEADER + GRAIN - 1) / GRAIN << (bytes < TINY ? SAMPLE_BITS : 0);
  uint32_t shift = grains < 1024 ? 0 : 54 - (uint32_t)__builtin_clzll(grains);
  return (uint32_t)index << 16 | (shift * 512 + (uint32_t)(grains >> shift)) << 2 |
         place_in_cell(block);
}

static int64_t bytes_of(uint32_t mark) {
  uint32_t size = (mark & 0xFFFF) >> 2;
  uint32_t shift = size < 1024 ? 0 : size / 512 - 1;
  return (int64_t)(size - shift * 512) * GRAIN << shift;
}

static bool unmark(cell *place, uint32_t mark) {
  bool ours = atomic_compare_exchange_strong(place, &mark, 0);
  if (ours) {
    records[index_of(mark)].bytes -= bytes_of(mark);
  }
  return ours;
}

/* ---- Zones: the marks for 64 MiB of addresses. One that has been made stays. ------------------
 */

typedef struct {
  cell cells[ZONE_CELLS];
  _Atomic bool written[ZONE_CELLS * sizeof(cell) / LEAST_PAGE]; /* for each page of `cells` */
} zone;

static struct {
  _Atomic uintptr_t key; /* one more than its number */
  zone *_Atomic zone;
} zones[MOST_ZONES];
static _Atomic uint32_t page_bits;
static const void *_Atomic discarding; /* a page of cells that is about to be wiped, if empty */

/* Its entry, or else the empty one that it would take. A full neighbourhood gives another's. */
static size_t entry_for(uintptr_t key) {
  size_t at = key % MOST_ZONES;
  for (int tries = 0; tries < MOST_TRIES && zones[at].key != key && zones[at].key; tries++) {
    at = (at + 1) % MOST_ZONES;
  }
  return at;
}

static uintptr_t key_of(const void *block) { return ((uintptr_t)block >> ZONE_BITS) + 1; }

static zone *zone_of(const void *block) {
  uintptr_t key = key_of(block);
  size_t at = entry_for(key);
  return zones[at].key == key ? zones[at].zone : NULL;
}

static zone *make_zone(const void *block) {
  tn__lock(&lock);
  size_t at = entry_for(key_of(block));
  zone *made = zones[at].key ? NULL : tn__pages_map_for_good(sizeof *made);
  if (made) {
    zones[at].zone = made;
    page_bits = (uint32_t)__builtin_ctzll(tn__page_size());
    zones[at].key = key_of(block);
  }
  tn__unlock(&lock);
  return zone_of(block);
}

static cell *cell_for(zone *marks, const void *block) {
  return &marks->cells[(uintptr_t)block / CELL % ZONE_CELLS];
}

static void put_mark(void *block, uint32_t mark) {
  zone *marks = zone_of(block);
  if ((uintptr_t)block % GRAIN || (!marks && !(marks = make_zone(block)))) {
    return;
  }
  cell *place = cell_for(marks, block);
  size_t page = (size_t)((char *)place - (char *)marks) >> page_bits;
  do {
    /* A mark for this very address is left from a free that was not seen, or from operator new. */
    for (uint32_t found = 0; !atomic_compare_exchange_strong(place, &found, mark); found = 0) {
      if (place_of(found) != place_of(mark)) {
        return;
      }
      unmark(place, found);
    }
    while (discarding == (char *)marks + (page << page_bits)) {
      tn__yield();
    }
  } while (*place != mark);
  if (!marks->written[page]) {
    marks->written[page] = true;
  }
  record *counted = &records[index_of(mark)];
  int64_t now = atomic_fetch_add(&counted->bytes, bytes_of(mark)) + bytes_of(mark);
  if (now > atomic_load_explicit(&counted->peak, memory_order_relaxed)) {
    atomic_store_explicit(&counted->peak, now, memory_order_relaxed);
  }
}

void *tn__tally_add(void *block, size_t bytes) {
  if (!block || is_passed_over(block, bytes)) {
    return block;
  }
  tn_tally tally = current;
  const record *counted = record_of(tally);
  if (tally && counted->open_as == tally && (bytes >= TN_TALLY_LARGE || counted->wants_small)) {
    put_mark(block, mark_for(block, (uint16_t)tally, bytes));
  }
  return block;
}

bool tn__tally_may_have(const void *block) {
  uintptr_t key = key_of(block);
  uintptr_t found = zones[key % MOST_ZONES].key;
  return found == key ? *cell_for(zones[key % MOST_ZONES].zone, block) != 0 : found != 0;
}

uint32_t tn__tally_remove(const void *block) {
  zone *marks = zone_of(block);
  if (!marks) {
    return 0;
  }
  cell *place = cell_for(marks, block);
  uint32_t mark = atomic_load_explicit(place, memory_order_relaxed);
  return mark && place_of(mark) == place_in_cell(block) && unmark(place, mark) ? mark : 0;
}

void tn__tally_restore(void *block, uint32_t mark, size_t bytes) {
  if (!bytes || !is_passed_over(block, bytes)) {
    put_mark(block, bytes ? mark_for(block, index_of(mark), bytes) : mark);
  }
}

/* ---- Tidying --------------------------------------------------------------------------------- */

static _Atomic bool tidying;
static _Atomic uint64_t untidied;
static _Atomic uint64_t bytes_of_marks;
static _Atomic uint64_t slack;

typedef struct {
  uint64_t covered; /* how far into the zone the pages of the blocks so far reach */
  int64_t unused;   /* in those pages */
  uint64_t marks;
} findings;

static bool is_empty(const cell *cells, size_t count) {
  for (size_t i = 0; i < count; i++) {
    if (cells[i]) {
      return false;
    }
  }
  return true;
}

static void tidy_page(zone *marks, size_t page, findings *seen) {
  uint64_t page_bytes = (uint64_t)1 << page_bits;
  size_t count = page_bytes / sizeof(cell);
  cell *cells = &marks->cells[page * count];
  bool any = false;
  for (size_t i = 0; i < count; i++) {
    uint32_t mark = atomic_load_explicit(&cells[i], memory_order_relaxed);
    if (mark && !records[index_of(mark)].open_as) {
      unmark(&cells[i], mark);
    } else if (mark) {
      uint64_t start = (page * count + i) * CELL + (uint64_t)place_of(mark) * GRAIN;
      uint64_t from = start & -page_bytes;
      uint64_t to = (start + (uint64_t)bytes_of(mark) + page_bytes - 1) & -page_bytes;
      from = from > seen->covered ? from : seen->covered;
      seen->covered = to > from ? to : from;
      seen->unused += (int64_t)(seen->covered - from) - bytes_of(mark);
      any = true;
    }
  }
  if (!any) {
    discarding = cells;
    any = !is_empty(cells, count);
    if (!any) {
      marks->written[page] = false;
      tn__pages_discard(cells, page_bytes);
    }
    discarding = NULL;
  }
  seen->marks += any ? page_bytes : 0;
}

void tn__tally_tidy(uint64_t bytes) {
  /* A look takes time by the number of marks, which the bytes so far have then paid for. */
  uint64_t due = open_count && bytes_of_marks > LEAST_TO_TIDY ? bytes_of_marks : LEAST_TO_TIDY;
  if (atomic_fetch_add(&untidied, bytes) + bytes < due || atomic_exchange(&tidying, true)) {
    return;
  }
  untidied = 0;
  findings seen = {0};
  for (size_t i = 0; i < MOST_ZONES; i++) {
    zone *marks = zones[i].key ? zones[i].zone : NULL;
    seen.covered = 0;
    for (size_t page = 0; marks && page < sizeof marks->cells >> page_bits; page++) {
      if (marks->written[page]) {
        tidy_page(marks, page, &seen);
      }
    }
  }
  bytes_of_marks = seen.marks;
  slack = seen.marks + (seen.unused > 0 ? (uint64_t)seen.unused : 0);
  tn__lock(&lock);
  uint16_t closed = first_closed;
  for (first_closed = 0; closed;) {
    uint16_t index = closed;
    closed = records[index].next;
    put_away(index);
  }
  tn__unlock(&lock);
  tidying = false;
}

uint64_t tn__tally_slack(void) { return open_count ? slack : 0; }

void tn__tally_after_fork(void) {
  tn__mutex_init(&lock);
  discarding = NULL;
  tidying = false;
  for (size_t i = 0; tn__tallies_of_small && i <= last_used; i++) {
    records[i].wants_small = 0;
  }
  tn__tallies_of_small = 0;
}

#include "base/handles.h"

/* An id is kind (4 bits), generation (34) and slot (26). A slot's state is the same, with its
 * count of references in place of the slot. */
enum { LOW_BITS = 26, KIND_SHIFT = 60, CHUNK_SLOTS = 4096 };
#define LOW_MASK ((1ULL << LOW_BITS) - 1)
#define MAX_PINS (LOW_MASK / 2) /* the rest is room for repins, which cannot fail */
#define GENERATION_MASK (((1ULL << KIND_SHIFT) - 1) & ~LOW_MASK)

typedef struct {
  _Atomic uint64_t state;
  void *object;
  _Atomic uint32_t users;
  _Atomic uint32_t next_free; /* a slot's number plus one */
} slot;

typedef struct {
  /* A stack of free slots. Its upper half counts changes, so that a stale top is noticed. */
  _Atomic uint64_t free_top;
  _Atomic uint32_t made;
  slot *_Atomic chunks[(LOW_MASK + 1) / CHUNK_SLOTS]; /* never freed: a dead id may come any time */
} table;

static table tables[TN_HANDLE_LISTENER];

static table *table_of(uint64_t id) { return &tables[(id >> KIND_SHIFT) - 1]; }

static slot *chunk_of(uint64_t id) { return table_of(id)->chunks[(id & LOW_MASK) / CHUNK_SLOTS]; }

static slot *slot_of(uint64_t id) { return &chunk_of(id)[id % CHUNK_SLOTS]; }

static uint64_t with_top(uint64_t previous, uint32_t top) {
  return ((previous >> 32) + 1) << 32 | top;
}

static bool make_chunk(slot *_Atomic *place) {
  slot *none = NULL;
  slot *chunk = tn__pages_map(CHUNK_SLOTS * sizeof *chunk);
  if (chunk && atomic_compare_exchange_strong(place, &none, chunk)) {
    tn__count_block(-1);
  } else {
    tn__pages_unmap(chunk, CHUNK_SLOTS * sizeof *chunk);
  }
  return *place != NULL;
}

/* Kind and slot, or zero. */
static uint64_t take_slot(uint64_t kind) {
  table *slots = table_of(kind);
  for (uint64_t top = slots->free_top; (uint32_t)top;) {
    uint64_t id = kind | ((uint32_t)top - 1);
    uint64_t next = with_top(top, slot_of(id)->next_free);
    if (atomic_compare_exchange_weak(&slots->free_top, &top, next)) {
      return id;
    }
  }
  for (uint32_t made = slots->made; made <= LOW_MASK;) {
    slot *_Atomic *chunk = &slots->chunks[made / CHUNK_SLOTS];
    if (!*chunk && !make_chunk(chunk)) {
      break;
    }
    if (atomic_compare_exchange_weak(&slots->made, &made, made + 1)) {
      return kind | made;
    }
  }
  return 0;
}

bool tn__handle_new(tn_handle_kind kind, void *object, uint64_t *id) {
  *id = object ? take_slot((uint64_t)kind << KIND_SHIFT) : 0;
  if (!*id) {
    return false;
  }
  slot *taken = slot_of(*id);
  *id |= (taken->state & GENERATION_MASK) + (1ULL << LOW_BITS);
  taken->object = object;
  atomic_store_explicit(&taken->state, (*id & ~LOW_MASK) | 1, memory_order_release);
  return true;
}

void *tn__handle_pin(tn_handle_kind kind, uint64_t id) {
  if (id >> KIND_SHIFT != kind || !chunk_of(id)) {
    return NULL;
  }
  slot *found = slot_of(id);
  uint64_t state = found->state;
  while ((state ^ id) <= LOW_MASK && (state & LOW_MASK) != 0 && (state & LOW_MASK) < MAX_PINS) {
    if (atomic_compare_exchange_weak(&found->state, &state, state + 1)) {
      return found->object;
    }
  }
  return NULL;
}

void tn__handle_repin(uint64_t id) { slot_of(id)->state++; }

bool tn__handle_unpin(uint64_t id) {
  slot *found = slot_of(id);
  if ((atomic_fetch_sub(&found->state, 1) & LOW_MASK) != 1) {
    return false;
  }
  /* A slot that has used its last generation is retired, so that no id is ever given twice. */
  if ((id & GENERATION_MASK) != GENERATION_MASK) {
    table *slots = table_of(id);
    uint64_t top = slots->free_top;
    do {
      atomic_store_explicit(&found->next_free, (uint32_t)top, memory_order_relaxed);
    } while (!atomic_compare_exchange_weak(&slots->free_top, &top,
                                           with_top(top, (uint32_t)(id & LOW_MASK) + 1)));
  }
  return true;
}

void tn__handle_add_user(uint64_t id) {
  slot *found = slot_of(id);
  /* Not the last pin: the users' references, this one among them, have theirs. */
  if (atomic_fetch_add(&found->users, 1) > 0) {
    atomic_fetch_sub(&found->state, 1);
  }
}

void tn__handle_remove_user(uint64_t id) {
  slot *found = slot_of(id);
  uint32_t users = found->users;
  while (users > 0 && !atomic_compare_exchange_weak(&found->users, &users, users - 1)) {
  }
  if (users == 1) {
    atomic_fetch_sub(&found->state, 1);
  }
}

void *tn__handle_next(tn_handle_kind kind, uint32_t *cursor, uint64_t *id) {
  uint64_t first = (uint64_t)kind << KIND_SHIFT;
  while (*cursor < table_of(first)->made) {
    *id = first | (*cursor)++;
    *id |= slot_of(*id)->state & GENERATION_MASK;
    void *object = tn__handle_pin(kind, *id);
    if (object) {
      return object;
    }
  }
  return NULL;
}

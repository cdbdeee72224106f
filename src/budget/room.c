#include "budget/room.h"

#include "base/error.h"
#include "base/events.h"
#include "os/tally.h"

/* Room also comes with no word: from a released tensor, or a model that falls idle. */
enum { LOOK_AGAIN_MS = 5 };

static tn_mutex lock = TN_MUTEX_INIT;
static tn_list queue;  /* of tickets */
static tn_list shares; /* those with a ticket admitted */
static uint32_t admitted;
static const tn_ticket *loner; /* admitted, and nobody may join it */
static const tn_shedder *_Atomic shedder;
static _Thread_local tn_ticket *current;

static uint64_t beyond(uint64_t bytes, uint64_t limit) { return bytes > limit ? bytes - limit : 0; }
static uint64_t larger(uint64_t first, uint64_t second) { return first > second ? first : second; }
static uint64_t total_of(tn_need need) { return need.weights + need.own; }
static tn_share *share_at(tn_link *link) { return TN_CONTAINER(link, tn_share, link); }
static tn_ticket *ticket_at(tn_link *link) { return TN_CONTAINER(link, tn_ticket, link); }

/* ---- How much room there is ------------------------------------------------------------------ */

/* What a model has yet to take of `need`. */
static uint64_t still_to_take(const tn_ledger *ledger, tn_need need) {
  return beyond(total_of(need), tn__ledger_footprint(ledger) + tn__ledger_loose(ledger));
}

/* Even a suspended model has half a dozen small blocks, which end up keeping a page each. Those of
 * a few models share pages that the process has anyway. */
static uint64_t room_for_records(void) {
  enum { FEW_MODELS = 32, BYTES_EACH = 24 << 10 };
  uint64_t bytes = beyond(tn__ledger_count(), FEW_MODELS) * BYTES_EACH;
  uint64_t most = tn__ledger_budget() / 4; /* past that, shedding others would not make up for it */
  return bytes < most ? bytes : most;
}

/* By how much the budget would be passed, were this model to take `bytes` and the others all that
 * is set aside for them. */
static uint64_t shortfall(const tn_ledger *ledger, uint64_t bytes) {
  tn__assert_locked(&lock);
  uint64_t budget = tn__ledger_budget();
  uint64_t all = bytes + tn__ledger_total(NULL) + tn__ledger_loose(NULL) + tn__tally_slack() +
                 room_for_records();
  for (tn_link *link = shares.first; link; link = link->next) {
    const tn_share *other = share_at(link);
    all += other->ledger == ledger ? 0 : still_to_take(other->ledger, other->need);
  }
  return budget ? beyond(all, budget) : 0;
}

static uint64_t shortfall_of(tn_ticket *ticket) {
  tn__assert_locked(&lock);
  const tn_share *share = ticket->share;
  ticket->need = ticket->expect(ticket);
  /* Until one run has shown its need, few may join it, or they would crowd each other out. */
  if (ticket->need.first_run && share->admitted) {
    ticket->need.own = larger(ticket->need.own, tn__ledger_budget() / 3);
  }
  ticket->need.own = larger(ticket->need.own, beyond(ticket->wanted, ticket->need.weights));
  tn_need together = {.weights = larger(ticket->need.weights, share->need.weights),
                      .own = ticket->need.own + share->need.own};
  uint64_t more = still_to_take(share->ledger, together);
  /* A model that has all it needs takes no room from anyone. */
  return more ? shortfall(share->ledger, more) : 0;
}

static uint64_t lock_for_shortfall_of(void *ticket) {
  tn__lock(&lock);
  uint64_t bytes = shortfall_of(ticket);
  tn__unlock(&lock);
  return bytes;
}

/* Whether those inside would be in its way even with every idle model gone. */
static bool must_outwait_others(const tn_ticket *ticket) {
  tn__assert_locked(&lock);
  uint64_t all = tn__ledger_now(NULL, TN_TENSORS) + ticket->need.own +
                 (ticket->share->admitted ? 0 : ticket->need.weights);
  for (tn_link *link = shares.first; link; link = link->next) {
    all += total_of(share_at(link)->need);
  }
  return admitted && all > tn__ledger_budget();
}

/* ---- Coming and going ------------------------------------------------------------------------ */

static void wake_first(void) {
  tn__assert_locked(&lock);
  if (queue.first) {
    tn__stop_let_in(ticket_at(queue.first)->stop);
  }
}

static void admit(tn_ticket *ticket) {
  tn__assert_locked(&lock);
  tn_share *share = ticket->share;
  if (share->admitted++ == 0) {
    tn__list_append(&shares, &share->link);
  }
  share->need.weights = larger(share->need.weights, ticket->need.weights);
  share->need.own += ticket->need.own;
  ticket->crowdings = share->crowdings;
  ticket->outer = current;
  current = ticket;
  admitted++;
  loner = ticket->alone && !loner ? ticket : loner;
}

bool tn__room_try(tn_ticket *ticket) {
  tn__lock(&lock);
  bool fits = !queue.first && !loner && !ticket->alone && shortfall_of(ticket) == 0;
  if (fits) {
    admit(ticket);
  }
  tn__unlock(&lock);
  return fits;
}

bool tn__room_may_wait(void) { return !current && !tn__in_callback(); }

static bool is_called(const tn_ticket *ticket) {
  tn__assert_locked(&lock);
  bool apart = tn__ledger_budget() && (loner || (ticket->alone && admitted));
  return queue.first == &ticket->link && !apart;
}

/* Whether it fits, or nobody is left to wait for. Lets the lock go while it sheds. */
static bool find_room(tn_ticket *ticket) {
  tn__assert_locked(&lock);
  if (shortfall_of(ticket) == 0) {
    return true;
  }
  if (must_outwait_others(ticket)) {
    return false;
  }
  bool others = admitted;
  tn__unlock(&lock);
  others |= shedder->shed(ticket->share->ledger, lock_for_shortfall_of, ticket);
  tn__lock(&lock);
  return shortfall_of(ticket) == 0 || !(others || admitted);
}

static tn_status go_ahead(tn_ticket *ticket, tn_error *error) {
  tn__lock(&lock);
  bool fits = !(ticket->alone && admitted) && find_room(ticket);
  if (fits) {
    admit(ticket);
  }
  tn__unlock(&lock);
  return fits ? TN_OK
              : tn__fail(error, TN_BUSY,
                         "Other models hold the room in the budget, and a callback may not wait "
                         "for it. Submit the call, or make it after the callback.");
}

tn_status tn__room_wait(tn_ticket *ticket, tn_error *error) {
  if (!tn__room_may_wait()) {
    return go_ahead(ticket, error);
  }
  tn__lock(&lock);
  tn_link *previous = ticket->alone ? NULL : queue.last;
  for (tn_link *link = queue.first; ticket->alone && link && ticket_at(link)->alone;) {
    previous = link;
    link = link->next;
  }
  tn__list_insert(&queue, previous, &ticket->link);
  bool inside = false;
  while (!tn__stop_reason(ticket->stop) &&
         !(inside = is_called(ticket) && find_room(ticket) && is_called(ticket))) {
    uint64_t until = queue.first == &ticket->link ? tn__after_ms(LOOK_AGAIN_MS) : TN_NEVER;
    tn__unlock(&lock);
    tn__stop_wait(ticket->stop, until);
    tn__lock(&lock);
  }
  tn__list_remove(&queue, &ticket->link);
  if (inside) {
    admit(ticket);
  }
  wake_first();
  tn__unlock(&lock);
  return inside ? TN_OK : tn__stop_error(ticket->stop, error);
}

bool tn__room_leave(tn_ticket *ticket, tn_status status) {
  tn_share *share = ticket->share;
  current = ticket->outer;
  tn__lock(&lock);
  share->need.own -= ticket->need.own;
  if (--share->admitted == 0) {
    share->need.weights = 0;
    tn__list_remove(&shares, &share->link);
  }
  admitted--;
  loner = loner == ticket ? NULL : loner;
  bool again = status == TN_OVER_BUDGET && !ticket->alone && share->crowdings != ticket->crowdings;
  ticket->alone = again;
  ticket->wanted = share->wanted;
  wake_first();
  tn__unlock(&lock);
  return again;
}

/* ---- Growing once inside --------------------------------------------------------------------- */

typedef struct {
  const tn_ledger *ledger; /* NULL for what is no model's */
  uint64_t bytes;
} growth;

static tn_share *share_of(const tn_ledger *ledger) {
  tn__assert_locked(&lock);
  tn_link *link = shares.first;
  while (link && share_at(link)->ledger != ledger) {
    link = link->next;
  }
  return link ? share_at(link) : NULL;
}

/* What is taken from the C heap reaches the ledger only as the work ends. */
static void set_aside(const growth *asked) {
  tn__assert_locked(&lock);
  if (current && current->share->ledger == asked->ledger) {
    uint64_t more = beyond(asked->bytes, still_to_take(asked->ledger, current->share->need));
    more += more ? beyond(tn__ledger_footprint(asked->ledger), total_of(current->share->need)) : 0;
    current->need.own += more;
    current->share->need.own += more;
  }
}

/* Once that is zero, the room is the asker's. */
static uint64_t lock_for_shortfall_in(void *context) {
  const growth *asked = context;
  tn__lock(&lock);
  uint64_t bytes = shortfall(asked->ledger, asked->bytes);
  if (bytes == 0) {
    set_aside(asked);
  }
  tn__unlock(&lock);
  return bytes;
}

/* Of a model's memory, what is not that of its other runs. */
static uint64_t own_bytes(const growth *asked) {
  tn__lock(&lock);
  const tn_share *share = share_of(asked->ledger);
  uint64_t held = !asked->ledger                 ? 0
                  : share && share->admitted > 1 ? tn__ledger_now(asked->ledger, TN_WEIGHTS)
                                                 : tn__ledger_footprint(asked->ledger);
  tn__unlock(&lock);
  return held + asked->bytes;
}

typedef enum { ALONE, IN_COMPANY, CROWDED_OUT } standing;

/* When shedding was not enough. What is set aside for it, or is already taken, stays its own. */
static standing standing_of(const growth *asked, uint64_t own, bool passed_over) {
  tn__lock(&lock);
  tn_share *share = share_of(asked->ledger);
  bool is_loner = loner && loner->share == share;
  standing found = !is_loner && (passed_over || admitted > (share != NULL)) ? IN_COMPANY : ALONE;
  if (found == IN_COMPANY && share && asked->bytes > still_to_take(share->ledger, share->need)) {
    share->crowdings++;
    share->wanted = own;
    found = CROWDED_OUT;
  }
  tn__unlock(&lock);
  return found;
}

/* Tensors and the heap's slack make others shed and wait, but are never a reason to refuse. */
static tn_status grow(const tn_ledger *ledger, uint64_t bytes, bool sure, tn_error *error) {
  uint64_t budget = tn__ledger_budget();
  growth asked = {ledger || !current ? ledger : current->share->ledger, bytes};
  if (!budget || (!sure && !(current && current->need.first_load))) {
    return TN_OK; /* after the first, a load is known better than any engine foresees it */
  }
  if (sure && bytes > budget) {
    return tn__ledger_refuse(bytes, 0, error);
  }
  if (lock_for_shortfall_in(&asked) == 0) {
    return TN_OK;
  }
  uint64_t own = own_bytes(&asked);
  if (sure && own > budget) {
    return tn__ledger_refuse(own, 0, error);
  }
  bool passed_over = shedder->shed(asked.ledger, lock_for_shortfall_in, &asked);
  if (lock_for_shortfall_in(&asked) == 0) {
    return TN_OK;
  }
  standing found = standing_of(&asked, own, passed_over);
  uint64_t others = found == ALONE ? shedder->unsheddable(asked.ledger) : 0;
  bool refused = found == CROWDED_OUT || (sure && own + others > budget);
  return refused ? tn__ledger_refuse(own, others, error) : TN_OK;
}

void tn__room_set_budget(uint64_t bytes, const tn_shedder *making_room) {
  shedder = making_room;
  tn__ledger_set_budget(bytes, grow);
  making_room->shed(NULL, lock_for_shortfall_in, &(growth){0});
}

size_t tn__room_waiting(void) {
  size_t count = 0;
  tn__lock(&lock);
  for (const tn_link *link = queue.first; link; link = link->next) {
    count++;
  }
  tn__unlock(&lock);
  return count;
}

void tn__room_after_fork(void) {
  tn__mutex_init(&lock);
  queue = shares = (tn_list){0};
  admitted = 0;
  loner = NULL;
}

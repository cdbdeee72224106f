/* Who may take memory under the budget, and when. Safe from any thread.
 *
 * A load or a run is admitted on what it expects to need, first come, first served, and that much
 * is set aside until it leaves. Nobody waits once admitted, so nothing can deadlock: one that
 * outgrows its room while others hold the rest is *crowded out*, and starts again alone. */
#ifndef TN_ROOM_H
#define TN_ROOM_H

#include "base/list.h"
#include "budget/needs.h"
#include "sched/stop.h"

/* What is set aside for one model. Zero it, and set `ledger`. The room's lock guards the rest. */
typedef struct {
  tn_ledger *ledger;
  tn_link link;
  _Atomic uint32_t admitted;
  tn_need need;       /* of those together */
  uint32_t crowdings; /* so far */
  uint64_t wanted;    /* the footprint that the last of those asked for */
} tn_share;

/* One load or run. It does not move. */
typedef struct tn_ticket {
  tn_share *share;
  tn_stop *stop;
  /* Called under the room's lock, and again after any wait, as the model may have been shed. */
  tn_need (*expect)(const struct tn_ticket *ticket);

  /* The room's own, from zero. */
  tn_link link;
  struct tn_ticket *outer; /* on this thread */
  tn_need need;
  uint32_t crowdings; /* of its share, as it came in */
  uint64_t wanted;
  bool alone;
} tn_ticket;

/* How the layer above makes room. No lock is held during either. */
typedef struct {
  /* Trims and suspends the idle models but for that of `spared`, for as long as `shortfall` is not
   * zero. Returns whether it had to pass over one that is in use. */
  bool (*shed)(const tn_ledger *spared, uint64_t (*shortfall)(void *context), void *context);
  /* What the other models hold that no shedding can free. */
  uint64_t (*unsheddable)(const tn_ledger *spared);
} tn_shedder;

/* Zero lifts it. Sheds at once. */
void tn__room_set_budget(uint64_t bytes, const tn_shedder *making_room);

/* Admits it, if that takes neither waiting nor shedding. */
bool tn__room_try(tn_ticket *ticket);
/* Whether this thread could wait for room without waiting for itself. */
bool tn__room_may_wait(void);
/* Admits it in its turn, or fails as its stop says. Where it may not wait, it goes ahead of the
 * queue, or fails with TN_BUSY. */
tn_status tn__room_wait(tn_ticket *ticket, tn_error *error);
/* On the thread that was admitted. Returns whether a failure with `status` may have come of being
 * crowded out. The ticket is then ready to wait again, at the front, and to be let in alone. */
bool tn__room_leave(tn_ticket *ticket, tn_status status);

size_t tn__room_waiting(void);
/* Every share must be zeroed too. */
void tn__room_after_fork(void);

#endif

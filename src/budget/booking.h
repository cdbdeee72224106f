/* Room in the budget for memory that is on no ledger: that of a worker which prepares a model. */
#ifndef TN_BOOKING_H
#define TN_BOOKING_H

#include "budget/room.h"

/* Starts zeroed, stays on one thread, and does not move. */
typedef struct {
  tn_ticket ticket;
  tn_share share;
  uint64_t bytes; /* zero unless it holds room */
} tn_booking;

/* Waits its turn, as a load does. Does nothing without a budget. */
tn_status tn__booking_make(tn_booking *booking, uint64_t bytes, tn_stop *stop, tn_error *error);
bool tn__booking_covers(const tn_booking *booking, uint64_t bytes);
/* Before this thread loads or runs anything. Does nothing if it holds no room. */
void tn__booking_end(tn_booking *booking);

#endif

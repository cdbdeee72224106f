#include "budget/booking.h"

#include "base/error.h"

static tn_need expect(const tn_ticket *ticket) {
  return (tn_need){.own = TN_CONTAINER(ticket, const tn_booking, ticket)->bytes};
}

tn_status tn__booking_make(tn_booking *booking, uint64_t bytes, tn_stop *stop, tn_error *error) {
  if (tn__booking_covers(booking, bytes)) {
    return TN_OK;
  }
  *booking = (tn_booking){.ticket = {.share = &booking->share, .stop = stop, .expect = expect},
                          .share.ledger = tn__ledger_new(0),
                          .bytes = bytes};
  tn_status status =
      booking->share.ledger ? tn__room_wait(&booking->ticket, error) : tn__no_memory(error);
  if (status != TN_OK) {
    tn__ledger_release(booking->share.ledger);
    booking->bytes = 0;
  }
  return status;
}

bool tn__booking_covers(const tn_booking *booking, uint64_t bytes) {
  return !tn__ledger_budget() || bytes <= booking->bytes;
}

void tn__booking_end(tn_booking *booking) {
  if (booking->bytes) {
    tn__room_leave(&booking->ticket, TN_OK);
    tn__ledger_release(booking->share.ledger);
    booking->bytes = 0;
  }
}

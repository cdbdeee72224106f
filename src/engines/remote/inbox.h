/* Cuts what arrives on a socket into messages. A zeroed tn_inbox is empty. */
#ifndef TN_INBOX_H
#define TN_INBOX_H

#include "engines/remote/wire.h"

typedef struct {
  char *data;
  size_t start; /* of the next message */
  size_t end;
  size_t capacity;
  /* They arrive with a message's first byte, perhaps beside an earlier one's. */
  tn_shared descriptors[2];
  size_t descriptor_count;
  uint32_t rest;   /* calls of tn__inbox_spin that are still to be skipped */
  uint32_t misses; /* spins in a row that ended with nothing */
} tn_inbox;

/* The next whole message, if there is one. `body` is valid until the next call but for this one
 * and tn__inbox_map. */
bool tn__inbox_next(tn_inbox *inbox, uint64_t *kind, tn_reader *body);
/* Reads what has arrived. TN_CRASHED if the other end has gone, or TN_NO_MEMORY. */
tn_status tn__inbox_fill(tn_inbox *inbox, tn_socket socket, bool wait);
/* Keeps reading for a few microseconds, if that has paid of late, as waking a sleeper on another
 * core takes longer than a small model's run. Any failure is left for tn__inbox_fill. */
void tn__inbox_spin(tn_inbox *inbox, tn_socket socket);
/* What came with the message just taken, which the caller closes; or TN_NO_SHARED. */
tn_shared tn__inbox_take(tn_inbox *inbox);
/* The memory that came with the message just taken; `data` is NULL if none did, or on refusal. */
tn_mapping tn__inbox_map(tn_inbox *inbox, tn_view view);
/* Gives back the room that a large message took. */
void tn__inbox_relax(tn_inbox *inbox);
void tn__inbox_free(tn_inbox *inbox);

#endif

/* What stands in for the socket pairs between a parent and its child: three rings of bytes in
 * memory that they share. The parent believes nothing that it reads there. */
#ifndef TN_OS_LINK_H
#define TN_OS_LINK_H

#include "os/socket.h"
#include "os/windows/system.h"

enum { TN_RING_BYTES = 64 << 10 };
enum { TN_TO_CHILD, TN_TO_PARENT, TN_ASIDE, TN_RINGS };

typedef struct {
  _Atomic uint64_t written, read;
  _Atomic intptr_t attached; /* a handle of the child's, or zero */
  _Atomic uint64_t attached_at;
  char data[TN_RING_BYTES];
} tn_ring;

/* Events, which are set when a ring gets more of each. */
typedef struct {
  HANDLE data, room;
} tn_ring_bells;

typedef struct {
  HANDLE parent; /* these and the bells are the child's handles */
  tn_ring_bells bells[TN_RINGS];
  tn_ring rings[TN_RINGS];
} tn_link_memory;

typedef struct {
  tn_ring *ring;
  tn_ring_bells bells;
} tn_way;

/* What a tn_socket points to. */
typedef struct {
  tn_way in, out;
  HANDLE other;   /* process */
  HANDLE printed; /* if set, a pipe that is read in place of `in` */
  bool in_parent;
} tn_link_end;

static inline tn_link_end *tn__link_end(tn_socket socket) { return (tn_link_end *)socket; }

void tn__link_join(tn_link_memory *memory, const tn_ring_bells bells[TN_RINGS], HANDLE other,
                   bool in_parent, tn_link_end *control, tn_link_end *side);
/* Until it can be read or written, or the other process has ended. False at the time limit. */
bool tn__link_await(const tn_link_end *end, bool writing, DWORD milliseconds);
DWORD tn__link_printed_bytes(const tn_link_end *end);

static inline bool tn__has_ended(HANDLE process) {
  return WaitForSingleObject(process, 0) != WAIT_TIMEOUT;
}

#endif

#include "engines/remote/inbox.h"

#include <string.h>

#include "os/socket.h"

enum { USUAL_CAPACITY = 16 << 10, SPIN_NANOSECONDS = 80000, MOST_MISSES = 8 };

bool tn__inbox_next(tn_inbox *inbox, uint64_t *kind, tn_reader *body) {
  uint64_t header[2];
  size_t waiting = inbox->end - inbox->start;
  if (waiting < sizeof header) {
    return false;
  }
  memcpy(header, inbox->data + inbox->start, sizeof header);
  if (header[1] > waiting - sizeof header) {
    return false;
  }
  *kind = header[0];
  *body = (tn_reader){.at = inbox->data + inbox->start + sizeof header, .left = header[1]};
  inbox->start += sizeof header + header[1];
  return true;
}

/* It grows with what has arrived, and never by what a header claims. Pages, unlike the C heap,
 * are sure to go back to the system. */
static bool make_room(tn_inbox *inbox) {
  size_t waiting = inbox->end - inbox->start;
  if (waiting == inbox->capacity) {
    size_t capacity = waiting ? 2 * waiting : USUAL_CAPACITY;
    char *grown = tn__pages_map(capacity);
    if (!grown) {
      return false;
    }
    if (inbox->data) {
      memcpy(grown, inbox->data, waiting);
      tn__pages_unmap(inbox->data, inbox->capacity);
    }
    inbox->data = grown;
    inbox->capacity = capacity;
  } else if (inbox->start > 0) {
    memmove(inbox->data, inbox->data + inbox->start, waiting);
  }
  inbox->start = 0;
  inbox->end = waiting;
  return true;
}

tn_status tn__inbox_fill(tn_inbox *inbox, tn_socket socket, bool wait) {
  if (!make_room(inbox)) {
    return TN_NO_MEMORY;
  }
  tn_shared descriptor = TN_NO_SHARED;
  bool has_place = inbox->descriptor_count < TN_COUNT(inbox->descriptors);
  ptrdiff_t bytes =
      tn__socket_receive(socket, inbox->data + inbox->end, inbox->capacity - inbox->end,
                         has_place ? &descriptor : NULL, wait);
  if (descriptor != TN_NO_SHARED) {
    inbox->descriptors[inbox->descriptor_count++] = descriptor;
  }
  inbox->end += bytes > 0 ? (size_t)bytes : 0;
  return bytes < 0 ? TN_CRASHED : TN_OK;
}

void tn__inbox_spin(tn_inbox *inbox, tn_socket socket) {
  if (inbox->rest > 0) {
    inbox->rest--;
    return;
  }
  uint64_t until = tn__now() + SPIN_NANOSECONDS;
  unsigned reads = 0;
  while (inbox->start == inbox->end && tn__now() < until &&
         tn__inbox_fill(inbox, socket, false) == TN_OK) {
    reads++;
  }
  /* What is there at once proves nothing: on one core, the other side ran in our place. */
  if (inbox->start == inbox->end) {
    inbox->misses += inbox->misses < MOST_MISSES;
  } else if (reads > 1) {
    inbox->misses = 0;
  }
  inbox->rest = (1U << inbox->misses) - 1;
}

tn_shared tn__inbox_take(tn_inbox *inbox) {
  if (inbox->descriptor_count == 0) {
    return TN_NO_SHARED;
  }
  tn_shared first = inbox->descriptors[0];
  inbox->descriptors[0] = inbox->descriptors[1];
  inbox->descriptor_count--;
  return first;
}

tn_mapping tn__inbox_map(tn_inbox *inbox, tn_view view) {
  tn_shared memory = tn__inbox_take(inbox);
  tn_mapping mapping = memory == TN_NO_SHARED ? (tn_mapping){0} : tn__shared_map(memory, view);
  tn__shared_close(memory);
  return mapping;
}

void tn__inbox_relax(tn_inbox *inbox) {
  if (inbox->capacity > USUAL_CAPACITY && inbox->start == inbox->end) {
    tn__inbox_free(inbox);
  }
}

void tn__inbox_free(tn_inbox *inbox) {
  for (size_t i = 0; i < inbox->descriptor_count; i++) {
    tn__shared_close(inbox->descriptors[i]);
  }
  tn__pages_unmap(inbox->data, inbox->capacity);
  *inbox = (tn_inbox){0};
}

#include "os/windows/isolation/link.h"

#include <string.h>

void tn__link_join(tn_link_memory *memory, const tn_ring_bells bells[TN_RINGS], HANDLE other,
                   bool in_parent, tn_link_end *control, tn_link_end *side) {
  tn_way ways[TN_RINGS];
  for (size_t i = 0; i < TN_RINGS; i++) {
    ways[i] = (tn_way){&memory->rings[i], bells[i]};
  }
  *control = (tn_link_end){ways[in_parent ? TN_TO_PARENT : TN_TO_CHILD],
                           ways[in_parent ? TN_TO_CHILD : TN_TO_PARENT], other, NULL, in_parent};
  *side = (tn_link_end){ways[TN_ASIDE], ways[TN_ASIDE], other, NULL, in_parent};
}

static size_t least(uint64_t one, uint64_t other) { return one < other ? one : other; }

static size_t waiting_in(const tn_ring *ring) {
  return least(ring->written - ring->read, TN_RING_BYTES);
}

static bool is_ready(const tn_link_end *end, bool writing) {
  return writing ? waiting_in(end->out.ring) < TN_RING_BYTES && !end->out.ring->attached
                 : waiting_in(end->in.ring) > 0;
}

bool tn__link_await(const tn_link_end *end, bool writing, DWORD milliseconds) {
  const HANDLE signs[] = {writing ? end->out.bells.room : end->in.bells.data, end->other};
  DWORD sign = WAIT_OBJECT_0;
  while (sign == WAIT_OBJECT_0 && !is_ready(end, writing)) {
    sign = WaitForMultipleObjects(TN_COUNT(signs), signs, FALSE, milliseconds);
  }
  return sign != WAIT_TIMEOUT;
}

DWORD tn__link_printed_bytes(const tn_link_end *end) {
  DWORD bytes = 0;
  return PeekNamedPipe(end->printed, NULL, 0, NULL, &bytes, NULL) ? bytes : 0;
}

/* Only the parent reaches into the other process. Zero on failure. */
static intptr_t carry(const tn_link_end *end, intptr_t handle, bool sending) {
  HANDLE self = GetCurrentProcess();
  HANDLE copy = NULL;
  if (!end->in_parent) {
    return handle;
  }
  if (handle > 0) {
    DuplicateHandle(sending ? self : end->other, tn__handle(handle), sending ? end->other : self,
                    &copy, 0, FALSE, DUPLICATE_SAME_ACCESS);
  }
  return (intptr_t)copy;
}

ptrdiff_t tn__socket_send(tn_socket socket, const void *data, size_t bytes, tn_shared memory,
                          bool wait) {
  const tn_link_end *end = tn__link_end(socket);
  tn_ring *ring = end->out.ring;
  if (wait) {
    tn__link_await(end, true, INFINITE);
  }
  if (!is_ready(end, true)) {
    return tn__has_ended(end->other) ? -1 : 0;
  }
  uint64_t at = ring->written;
  if (memory != TN_NO_SHARED) {
    ring->attached_at = at;
    intptr_t childs = carry(end, memory, true);
    if (!childs) {
      return -1;
    }
    ring->attached = childs;
  }
  bytes = least(bytes, TN_RING_BYTES - waiting_in(ring));
  size_t first = least(bytes, TN_RING_BYTES - at % TN_RING_BYTES);
  memcpy(ring->data + at % TN_RING_BYTES, data, first);
  memcpy(ring->data, (const char *)data + first, bytes - first);
  ring->written = at + bytes;
  SetEvent(end->out.bells.data);
  if (memory != TN_NO_SHARED && !end->in_parent) {
    tn__link_await(end, true, INFINITE); /* for the parent to take its copy */
  }
  return (ptrdiff_t)bytes;
}

static ptrdiff_t receive_printed(const tn_link_end *end, void *into, size_t bytes) {
  DWORD got = (DWORD)least(bytes, tn__link_printed_bytes(end));
  return got && ReadFile(end->printed, into, got, &got, NULL) ? (ptrdiff_t)got : 0;
}

ptrdiff_t tn__socket_receive(tn_socket socket, void *into, size_t bytes, tn_shared *memory,
                             bool wait) {
  const tn_link_end *end = tn__link_end(socket);
  tn_ring *ring = end->in.ring;
  if (memory) {
    *memory = TN_NO_SHARED;
  }
  if (end->printed) {
    return receive_printed(end, into, bytes);
  }
  if (wait) {
    tn__link_await(end, false, INFINITE);
  }
  if (!is_ready(end, false)) {
    return tn__has_ended(end->other) && !is_ready(end, false) ? -1 : 0;
  }
  uint64_t at = ring->read;
  bytes = least(bytes, waiting_in(ring));
  size_t first = least(bytes, TN_RING_BYTES - at % TN_RING_BYTES);
  memcpy(into, ring->data + at % TN_RING_BYTES, first);
  memcpy((char *)into + first, ring->data, bytes - first);
  if (ring->attached && ring->attached_at - at < bytes) {
    tn_shared ours = carry(end, ring->attached, false);
    if (!ours) {
      return -1; /* and again next time, so that its message is never read without it */
    }
    ring->attached = 0;
    memory ? (void)(*memory = ours) : tn__shared_close(ours);
  }
  ring->read = at + bytes;
  SetEvent(end->in.bells.room);
  return (ptrdiff_t)bytes;
}

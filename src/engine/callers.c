#include "engine/callers.h"

/* A fork could be waiting for a lock of the caller's, so a caller's wait ends soon after its own.
 */
enum { CALLER_WAITS_LONGER_MS = 200 };

static _Atomic uint32_t fork_wait_ms = 200;
static _Atomic uint32_t forks; /* under way */

void tn__callers_leave(tn_callers *callers) {
  if (--callers->inside == 0 && forks) {
    tn__wake_all(&callers->inside);
  }
}

void tn__callers_enter(tn_callers *callers) {
  uint64_t deadline = 0;
  for (callers->inside++; forks; callers->inside++) {
    deadline = deadline ? deadline : tn__after_ms((uint64_t)fork_wait_ms + CALLER_WAITS_LONGER_MS);
    if (tn__now() >= deadline) {
      return;
    }
    tn__callers_leave(callers);
    uint32_t seen = forks;
    if (seen) {
      tn__wait(&forks, seen, deadline);
    }
  }
}

uint64_t tn__callers_pause(void) {
  forks++;
  return tn__after_ms(fork_wait_ms);
}

void tn__callers_await(tn_callers *callers, uint64_t deadline) {
  for (uint32_t inside; (inside = callers->inside) && tn__now() < deadline;) {
    tn__wait(&callers->inside, inside, deadline);
  }
}

void tn__callers_resume(bool in_child) {
  if (in_child) {
    forks = 0;
  } else {
    forks--;
    tn__wake_all(&forks);
  }
}

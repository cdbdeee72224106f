#include "engine/callers.h"

/* A fork could be waiting for a lock of the caller's, so a caller's wait ends soon after its own.
 */
enum { CALLER_WAITS_LONGER_MS = 200 };
enum { LOOK_AGAIN_NANOSECONDS = 200000 };
enum { UNASKED_WAITS = 50 };

static _Atomic uint32_t fork_wait_ms = 200;
static _Atomic uint32_t forks; /* under way */
static _Atomic uint32_t unasked;

void tn_set_fork_wait(uint32_t milliseconds) { fork_wait_ms = milliseconds; }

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

void tn__callers_begin_unasked(void) { unasked++; }

void tn__callers_end_unasked(void) {
  unasked--;
  tn__wake_all(&unasked);
}

uint64_t tn__callers_pause(void) {
  uint64_t deadline = tn__after_ms((uint64_t)fork_wait_ms * UNASKED_WAITS);
  for (uint32_t seen; (seen = unasked) && tn__now() < deadline;) {
    tn__wait(&unasked, seen, deadline);
  }
  forks++;
  return tn__after_ms(fork_wait_ms);
}

bool tn__callers_await(tn_callers *callers, const char *thread_prefix, uint64_t deadline) {
  for (;;) {
    uint32_t inside = callers->inside;
    if (!inside && (!thread_prefix || tn__threads_are_asleep(thread_prefix))) {
      return true;
    }
    if (tn__now() >= deadline) {
      return false;
    }
    tn__wait(&callers->inside, inside, inside ? deadline : tn__now() + LOOK_AGAIN_NANOSECONDS);
  }
}

void tn__callers_resume(bool in_child) {
  if (in_child) {
    forks = 0;
    unasked = 0;
  } else {
    forks--;
    tn__wake_all(&forks);
  }
}

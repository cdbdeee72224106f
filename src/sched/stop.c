#include "sched/stop.h"

#include "base/error.h"

enum { REASON = 0xFF, HOOKED = 0x100, CALLING = 0x200, LET_IN = 0x400 };

tn_status tn__stop_reason(const tn_stop *stop) { return (tn_status)(stop->word & REASON); }

void tn__stop_hook(tn_stop *stop, tn_callback hook, void *context) {
  stop->hook = hook;
  stop->context = context;
  if (atomic_fetch_or(&stop->word, HOOKED) & REASON) {
    hook(context);
  }
}

void tn__stop_unhook(tn_stop *stop) {
  for (uint32_t word = atomic_fetch_and(&stop->word, ~HOOKED); word & CALLING; word = stop->word) {
    tn__wait(&stop->word, word, TN_NEVER);
  }
}

void tn__stop_request(tn_stop *stop, tn_status reason) {
  uint32_t word = stop->word;
  do {
    if (word & REASON) {
      return;
    }
  } while (!atomic_compare_exchange_weak(&stop->word, &word,
                                         word | reason | (word & HOOKED ? CALLING : 0)));
  if (word & HOOKED) {
    stop->hook(stop->context);
    atomic_fetch_and(&stop->word, ~CALLING);
  }
  tn__wake_all(&stop->word);
}

void tn__stop_wait(tn_stop *stop, uint64_t deadline) {
  stop->waited = true;
  for (uint32_t word; !((word = stop->word) & (REASON | LET_IN)) && tn__now() < deadline;) {
    tn__wait(&stop->word, word, deadline);
  }
  atomic_fetch_and(&stop->word, ~LET_IN);
}

void tn__stop_let_in(tn_stop *stop) {
  atomic_fetch_or(&stop->word, LET_IN);
  tn__wake_all(&stop->word);
}

tn_status tn__stop_error(const tn_stop *stop, tn_error *error) {
  switch (tn__stop_reason(stop)) {
    case TN_OK:
      return TN_OK;
    case TN_DISPOSED:
      return tn__model_disposed(error);
    case TN_TIMED_OUT:
      return tn__fail(error, TN_TIMED_OUT, "The run did not finish within its timeout.");
    default:
      return tn__fail(error, TN_CANCELLED, "The run was cancelled.");
  }
}

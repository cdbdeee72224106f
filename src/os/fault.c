
#include "os/fault.h"

#ifdef TN_TESTING
static _Atomic long live_blocks;
static _Atomic long until_fault; /* zero when disarmed */
static _Atomic bool fault_lasts;
static _Atomic bool fault_fired;

bool tn__fault(void) {
  long left = until_fault;
  while (left > 0 && !atomic_compare_exchange_weak(&until_fault, &left, left - 1)) {
  }
  if (left == 1) {
    fault_fired = true;
  }
  return left == 1 || (fault_lasts && fault_fired);
}

void tn__fault_arm(long nth, bool lasting) {
  fault_fired = false;
  fault_lasts = lasting;
  until_fault = nth;
}

bool tn__fault_disarm(void) {
  until_fault = 0;
  fault_lasts = false;
  return atomic_exchange(&fault_fired, false);
}

long tn__live_blocks(void) { return live_blocks; }

void tn__count_block(long change) {
  atomic_fetch_add_explicit(&live_blocks, change, memory_order_relaxed);
}
#endif

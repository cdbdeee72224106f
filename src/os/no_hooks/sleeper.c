#include "os/sleeper.h"

bool tn__sleepers_watch(const void *address) {
  (void)address;
  return false;
}

void tn__sleeper_become(tn_sleeper *sleeper) { (void)sleeper; }

void tn__sleeper_forget(tn_sleeper *sleeper) { (void)sleeper; }

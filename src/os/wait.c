
#include "os/wait.h"

uint64_t tn__after_ms(uint64_t milliseconds) {
  uint64_t now = tn__now();
  return milliseconds > (TN_NEVER - now) / TN_MS ? TN_NEVER : now + milliseconds * TN_MS;
}

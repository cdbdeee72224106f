#include "memory/heap_trim.h"

#include <string.h>

#include "base/shutdown.h"

enum {
  LEAST_GAIN = 128 << 10,
  LEAST_GAIN_SHARE = 256 /* of the process, since the cost of the walk grows with its heap */
};

typedef enum { AS_ENVIRONMENT_SAYS, ON, OFF } heap_trim_choice;
static _Atomic heap_trim_choice heap_trim;
static _Atomic uint64_t unreturned;

void tn_set_heap_trim(bool enabled) { heap_trim = enabled ? ON : OFF; }

static bool heap_trim_is_on(void) {
  const char *variable = heap_trim == AS_ENVIRONMENT_SAYS ? tn__env("TENURE_HEAP_TRIM") : NULL;
  return heap_trim != OFF && !(variable && strcmp(variable, "0") == 0) && !tn__is_shut_down();
}

void tn__return_pages(uint64_t freed) {
  uint64_t gain = freed ? atomic_fetch_add(&unreturned, freed) + freed : 0;
  if (gain >= LEAST_GAIN && heap_trim_is_on() && gain >= tn__resident_bytes() / LEAST_GAIN_SHARE) {
    unreturned = 0;
    tn__heap_release();
  }
}

#include "memory/idle_time.h"

#include "base/error.h"
#include "base/variables.h"
#include "os/wait.h"

#define DEFAULT_MS 10000
#define LONGEST_MS (365ULL * 24 * 3600 * 1000)
#define UNSET 0

static _Atomic uint64_t chosen = UNSET;
static _Atomic uint64_t otherwise = DEFAULT_MS * TN_MS;

static uint64_t from_ms(uint64_t milliseconds) {
  return milliseconds == 0 || milliseconds > LONGEST_MS ? TN_NEVER : milliseconds * TN_MS;
}

uint64_t tn__idle_time(void) {
  uint64_t time = chosen;
  return time == UNSET ? otherwise : time;
}

void tn__idle_time_set(uint64_t milliseconds) { chosen = from_ms(milliseconds); }

tn_status tn__idle_time_from_environment(tn_error *error) {
  uint64_t milliseconds = DEFAULT_MS;
  TN_TRY(chosen == UNSET ? tn__env_seconds("TENURE_IDLE_TRIM", &milliseconds, error) : TN_OK);
  otherwise = from_ms(milliseconds);
  return TN_OK;
}

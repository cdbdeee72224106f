#include "memory/heap_trim.h"

#include <string.h>

#include "base/shutdown.h"
#include "sched/pool.h"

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

static void walk_if_worth_it(void) {
  if (unreturned >= tn__resident_bytes() / LEAST_GAIN_SHARE) {
    unreturned = 0;
    tn__heap_release();
  }
}

/* Whether it may be worth a walk, as far as that is cheap to know. */
static bool note_freed(uint64_t freed) {
  return freed && atomic_fetch_add(&unreturned, freed) + freed >= LEAST_GAIN && heap_trim_is_on();
}

void tn__return_pages(uint64_t freed) {
  if (note_freed(freed)) {
    walk_if_worth_it();
  }
}

static void walk(tn_task *task) {
  (void)task;
  walk_if_worth_it();
}

static void free_task(tn_task *task) { tn__free(task); }

void tn__return_pages_later(uint64_t freed) {
  tn_task *task = note_freed(freed) ? tn__alloc(1, sizeof *task) : NULL;
  if (task) {
    *task = (tn_task){.work = walk, .finish = free_task};
    if (!tn__pool_add(NULL, task)) {
      tn__free(task);
    }
  }
}

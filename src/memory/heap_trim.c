#include "memory/heap_trim.h"

#include <string.h>

#include "base/ledger.h"
#include "base/shutdown.h"
#include "memory/idle_time.h"
#include "sched/pool.h"

enum {
  LEAST_GAIN = 128 << 10,
  LEAST_GAIN_SHARE = 256, /* of the process */
  SMALL_HOST = 256 << 20, /* whose heap is quick to walk, however it is broken up */
  WALK_SHARE = 4,
  UNWALKED_SHARE = 32, /* of a budget */
  LARGE_MODEL = 16 << 20
};

#define FIRST_WAIT (125 * TN_MS)
#define LAST_WAIT (512000 * TN_MS)

typedef enum { AS_ENVIRONMENT_SAYS, ON, OFF } heap_trim_choice;
static _Atomic heap_trim_choice heap_trim;
static _Atomic uint64_t unreturned;
static _Atomic uint64_t freed_since_walk;
/* For the host's copy of the last large model. Threads that race here only move a walk. */
static _Atomic uint64_t copy_bytes;
static _Atomic uint64_t copy_wait;
static _Atomic uint64_t copy_due = TN_NEVER;

void tn_set_heap_trim(bool enabled) { heap_trim = enabled ? ON : OFF; }

static bool heap_trim_is_on(void) {
  const char *variable = heap_trim == AS_ENVIRONMENT_SAYS ? tn__env("TENURE_HEAP_TRIM") : NULL;
  return heap_trim != OFF && !(variable && strcmp(variable, "0") == 0) && !tn__is_shut_down();
}

static uint64_t hosts_part(uint64_t resident, uint64_t freed) {
  uint64_t ours = tn__ledger_total(NULL) + freed;
  return resident > ours ? resident - ours : 0;
}

/* A walk of every free block can stall a large host's allocations for a tenth of a second, and
 * mostly gains only the crumbs of what was freed. But in a heap of many holes the quick way can
 * miss all of it, and that is on no ledger, so under a budget little may wait for a walk. */
static bool is_worth_a_walk(uint64_t resident, uint64_t freed) {
  uint64_t hosts = hosts_part(resident, freed);
  uint64_t budget = tn__ledger_budget();
  uint64_t in_all = atomic_fetch_add(&freed_since_walk, freed) + freed;
  return hosts <= SMALL_HOST || freed >= hosts / WALK_SHARE ||
         (budget && in_all >= budget / UNWALKED_SHARE);
}

static void release_if_worth_it(void) {
  uint64_t resident = tn__resident_bytes();
  uint64_t budget = tn__ledger_budget();
  uint64_t scale = budget && budget < resident ? budget : resident;
  if (unreturned < scale / LEAST_GAIN_SHARE) {
    return;
  }
  if (is_worth_a_walk(resident, atomic_exchange(&unreturned, 0))) {
    freed_since_walk = 0;
    tn__heap_release();
  } else {
    tn__heap_release_large();
  }
}

/* Whether it may be worth it, as far as that is cheap to know. */
static bool note_freed(uint64_t freed) {
  return freed && atomic_fetch_add(&unreturned, freed) + freed >= LEAST_GAIN && heap_trim_is_on();
}

void tn__return_pages(uint64_t freed) {
  if (note_freed(freed)) {
    release_if_worth_it();
  }
}

static void release(tn_task *task) {
  (void)task;
  release_if_worth_it();
}

static void free_task(tn_task *task) { tn__free(task); }

static void do_later(void (*work)(tn_task *)) {
  tn_task *task = tn__alloc(1, sizeof *task);
  if (task) {
    *task = (tn_task){.work = work, .finish = free_task};
    if (!tn__pool_add(NULL, task)) {
      tn__free(task);
    }
  }
}

void tn__return_pages_later(uint64_t freed) {
  if (note_freed(freed)) {
    do_later(release);
  }
}

/* That there is such a copy is only a guess, for which a large host must not be stalled. */
static void release_hosts_copy(tn_task *task) {
  (void)task;
  if (hosts_part(tn__resident_bytes(), copy_bytes) <= SMALL_HOST) {
    tn__heap_release();
  }
}

void tn__heap_trim_note_load(uint64_t file_bytes) {
  if (file_bytes >= LARGE_MODEL) {
    copy_bytes = file_bytes < SMALL_HOST ? file_bytes : SMALL_HOST;
    copy_wait = FIRST_WAIT;
    copy_due = tn__now() + FIRST_WAIT;
  }
}

void tn__heap_trim_note_run(uint64_t now) {
  uint64_t due = copy_due;
  if (now < due) {
    return;
  }
  uint64_t wait = 2 * copy_wait;
  if (atomic_compare_exchange_strong(&copy_due, &due, wait > LAST_WAIT ? TN_NEVER : now + wait)) {
    copy_wait = wait;
    if (heap_trim_is_on() && tn__idle_time() != TN_NEVER) { /* which says: nothing unasked */
      do_later(release_hosts_copy);
    }
  }
}

bool tn__heap_trim_expects_copy(void) { return copy_due != TN_NEVER && heap_trim_is_on(); }

void tn__heap_trim_look_for_copy(void) {
  if (tn__heap_trim_expects_copy()) {
    release_hosts_copy(NULL);
  }
}

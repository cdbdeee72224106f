#include "model/preparing.h"

#include <inttypes.h>
#include <string.h>

#include "base/shutdown.h"
#include "budget/booking.h"
#include "engine/startup.h"
#include "engines/registry.h"
#include "model/entry_job.h"
#include "model/moving.h"
#include "model/shedding.h"
#include "os/exit.h"
#include "os/folder.h"
#include "source/original.h"
#include "source/range.h"

enum {
  AFTER_LOAD_MS = 2000, /* for a model that is not run, such as a pre-fork server's */
  AFTER_RUN_MS = 100    /* a program's other models may be giving their first answers */
};

typedef tn_entry_job job;
typedef tn_entry_outcome outcome;

static tn_mutex lock = TN_MUTEX_INIT;
static tn_mutex starting =
    TN_MUTEX_INIT; /* from taking a job until a worker has it; before `lock` */
static tn_list jobs;
static bool has_thread;
static _Atomic uint32_t changes;
static bool in_worker;

static void free_job(job *done) {
  tn__range_close(&done->range);
  tn__free(done->recipe);
  tn__free(done);
}

/* ---- The queue ------------------------------------------------------------------------------- */

/* Pinned. NULL after a dispose or a reload. */
static tn_tenant *tenant_of(const job *asked) {
  tn_tenant *tenant = tn__tenant_pin(asked->model);
  if (tenant && tenant->serial != asked->serial) {
    tn__tenant_unpin(tenant);
    return NULL;
  }
  return tenant;
}

static void finish(job *done, const outcome *result) {
  tn_tenant *tenant = tenant_of(done);
  if (tenant) {
    done->recipe ? tn__move_after_job(tenant, result, NULL) : tn__move_afresh(tenant);
    tn__tenant_unpin(tenant);
  }
  free_job(done);
}

static bool are_twins(const job *one, const job *other) {
  return one->bytes == other->bytes && memcmp(one->recipe, other->recipe, one->bytes) == 0;
}

/* A job that asks for the same as one that is done, out of the queue. */
static job *take_twin(const job *done) {
  tn__lock(&lock);
  tn_link *link = done->recipe ? jobs.first : NULL;
  while (link && !are_twins(tn__entry_job_at(link), done)) {
    link = link->next;
  }
  if (link) {
    tn__list_remove(&jobs, link);
  }
  tn__unlock(&lock);
  return link ? tn__entry_job_at(link) : NULL;
}

static bool is_in_first_run(const job *next) {
  tn_tenant *tenant = tenant_of(next);
  bool is = tenant && tenant->preparing.stage == TN_QUEUED && tn__gate_is_busy(&tenant->gate);
  if (tenant) {
    tn__tenant_unpin(tenant);
  }
  return is;
}

/* One that is due, out of the queue; or NULL, and `*due` is when one will be. */
static job *take_next(uint64_t *due) {
  job *next = NULL;
  tn__lock(&lock);
  for (tn_link *link = jobs.first; link; link = link->next) {
    next = !next || tn__entry_job_at(link)->due < next->due ? tn__entry_job_at(link) : next;
  }
  has_thread = next != NULL;
  *due = next ? next->due : TN_NEVER;
  next = *due <= tn__now() ? next : NULL;
  if (next) {
    tn__list_remove(&jobs, &next->link);
  }
  tn__unlock(&lock);
  return next;
}

static void enqueue(job *added, uint64_t after_ms);

/* Unasked, it takes only room that is free, or at most half of the room that can be made. */
static bool is_affordable(const job *next) {
  uint64_t budget = tn__ledger_budget();
  return !budget || next->room + tn__ledger_total(NULL) <= budget ||
         2 * next->room + tn__unsheddable_bytes(NULL) <= budget;
}

static void perform_unasked_and_unlock(const job *next, outcome *result) {
  tn__assert_locked(&starting);
  if (next && next->recipe && is_affordable(next)) {
    tn__entry_job_perform(next, false, &starting, result);
    return;
  }
  tn__unlock(&starting);
  result->status = tn__fail(&result->error, TN_OVER_BUDGET,
                            "Preparing it takes %" PRIu64
                            " MiB, which the budget cannot spare. Run "
                            "`tenure prepare` on it beforehand, or raise the budget.",
                            next ? next->room >> 20 : 0);
}

static void *work(void *unused) {
  tn__thread_set_name("tenure-prepare");
  tn_booking booking = {0};
  for (uint64_t due = 0; due != TN_NEVER;) {
    uint32_t seen = changes;
    tn__lock(&starting);
    job *next = take_next(&due);
    /* Room is waited for with no lock held, and with the job back in the queue. */
    uint64_t lacked =
        next && is_affordable(next) && !tn__booking_covers(&booking, next->room) ? next->room : 0;
    if (next && (lacked || is_in_first_run(next))) {
      enqueue(next, lacked ? 0 : AFTER_LOAD_MS);
      next = NULL;
    }
    outcome result;
    perform_unasked_and_unlock(next, &result);
    tn__booking_end(&booking);
    tn__booking_make(&booking, lacked, &(tn_stop){0}, NULL);
    for (job *twin; next && (twin = take_twin(next));) {
      finish(twin, &result);
    }
    if (next) {
      finish(next, &result);
    } else if (due != TN_NEVER) {
      tn__wait(&changes, seen, due);
    }
  }
  return unused;
}

static void wake(void) {
  changes++;
  tn__wake_all(&changes);
}

/* With no thread to be had, it waits for the next job or for the shutdown. */
static void enqueue(job *added, uint64_t after_ms) {
  tn__lock(&lock);
  added->due = tn__after_ms(after_ms);
  tn__list_append(&jobs, &added->link);
  has_thread = has_thread || tn__thread_start(NULL, work, NULL);
  tn__unlock(&lock);
  wake();
}

/* Needs a turn, or the gate's lock. */
static job *new_job(tn_tenant *tenant, bool prepares) {
  tn_recipe theirs = tenant->recipe;
  theirs.options.threads = tenant->info.threads;
  if (tenant->engine != tn__engine_for_isolation()) {
    theirs.options.engine_library = tn__engine_info(tenant->engine).library;
  }
  job *made = tn__alloc(1, sizeof *made);
  if (!made) {
    return NULL;
  }
  if (prepares && (tn__recipe_pass_on(&theirs, &made->recipe, &made->bytes, NULL) != TN_OK ||
                   tn__range_duplicate(&theirs.range, &made->range, NULL) != TN_OK)) {
    free_job(made);
    return NULL;
  }
  made->model = tenant->identity->handle;
  made->serial = tenant->serial;
  made->room = prepares ? tn__need_to_prepare(&tenant->needs) : 0;
  return made;
}

static void ask(tn_tenant *tenant, bool prepares, uint64_t after_ms) {
  job *made = in_worker || tn__is_shut_down() ? NULL : new_job(tenant, prepares);
  if (made && prepares) {
    tn__folder_make(tenant->recipe.cache); /* now, as the user may remove it with the model */
    tn__original_copy_on_disk(&tenant->recipe, &made->range);
  }
  if (made) {
    enqueue(made, after_ms);
  }
}

static void hurry(const tn_tenant *tenant) {
  tn__lock(&lock);
  for (tn_link *link = jobs.first; link; link = link->next) {
    if (tn__entry_job_at(link)->serial == tenant->serial) {
      tn__entry_job_at(link)->due = tn__after_ms(AFTER_RUN_MS);
    }
  }
  tn__unlock(&lock);
  wake();
}

void tn__preparing_after_load(tn_tenant *tenant) {
  /* A job holds a copy of a model that was given as bytes, so that one waits for its first run. */
  if (tenant->preparing.stage == TN_WANTS_ENTRY && tn__recipe_has_file(&tenant->recipe)) {
    tenant->preparing.stage = TN_QUEUED;
    ask(tenant, true, AFTER_LOAD_MS);
  }
}

void tn__preparing_after_run(tn_tenant *tenant) {
  tn_preparing *preparing = &tenant->preparing;
  tn_stage stage = preparing->stage;
  if ((stage == TN_QUEUED || (stage == TN_WANTS_ENTRY && tn__now() >= preparing->not_before)) &&
      atomic_compare_exchange_strong(&preparing->stage, &stage, TN_ASKED)) {
    stage == TN_QUEUED ? hurry(tenant) : ask(tenant, true, AFTER_RUN_MS);
  }
  if (preparing->rebuild && atomic_exchange(&preparing->rebuild, false)) {
    ask(tenant, false, 0);
  }
}

static tn_status why_not(tn_tenant *tenant, tn_error *error) {
  tn__lock(&tenant->gate.lock);
  const char *why = tenant->info.unprepared;
  tn_status status = why ? tn__fail(error, TN_UNSUPPORTED, "%s", why) : TN_OK;
  tn__unlock(&tenant->gate.lock);
  return status;
}

/* They would only wait for the cache's lock, and perhaps outlast their program. */
static void postpone_twins(const job *asked) {
  tn__lock(&lock);
  for (tn_link *link = jobs.first; link; link = link->next) {
    if (are_twins(tn__entry_job_at(link), asked)) {
      tn__entry_job_at(link)->due = tn__after_ms(TN_AFTER_FAILURE_MS);
    }
  }
  tn__unlock(&lock);
}

/* The turn is kept, so that a dispose ends the wait. */
static tn_status book_room(tn_tenant *tenant, tn_turn *turn, tn_booking *booking, uint64_t bytes,
                           tn_error *error) {
  TN_TRY(tn__gate_step_aside(&tenant->gate, turn, error));
  return tn__booking_make(booking, bytes, &turn->stop, error);
}

tn_status tn__prepare_now(tn_tenant *tenant, tn_error *error) {
  tn_turn turn = {0};
  TN_TRY(tn__gate_enter(&tenant->gate, &turn, true, error));
  bool could_be = tenant->preparing.could_be;
  job *asked = could_be ? new_job(tenant, true) : NULL;
  tn_booking booking = {0};
  tn_status status = asked ? book_room(tenant, &turn, &booking, asked->room, error) : TN_OK;
  tn__gate_leave(&tenant->gate, &turn);
  if (!asked) {
    return could_be ? tn__no_memory(error) : why_not(tenant, error);
  }
  if (status != TN_OK) {
    free_job(asked);
    return status;
  }
  outcome result;
  tn__lock(&starting);
  postpone_twins(asked);
  tn__entry_job_perform(asked, true, &starting, &result);
  tn__booking_end(&booking);
  for (job *twin; (twin = take_twin(asked));) {
    twin->serial == asked->serial ? free_job(twin) : finish(twin, &result);
  }
  wake();
  free_job(asked);
  return tn__move_after_job(tenant, &result, error);
}

/* ---- The process ----------------------------------------------------------------------------- */

static void free_jobs(tn_list *list) {
  for (tn_link *link; (link = list->first);) {
    tn__list_remove(list, link);
    free_job(tn__entry_job_at(link));
  }
}

bool tn__preparing_stop(uint64_t deadline) {
  tn_list left = {0};
  tn__lock(&starting);
  tn__lock(&lock);
  for (tn_link *link; (link = jobs.first);) {
    tn__list_remove(&jobs, link);
    tn__entry_job_at(link)->recipe ? tn__list_append(&left, link)
                                   : free_job(tn__entry_job_at(link));
  }
  tn__unlock(&lock);
  tn__unlock(&starting);
  wake();
  bool quiet = tn__entry_jobs_bequeath(left, deadline);
  free_jobs(&left);
  return quiet;
}

/* For a host that exits with no engine of its own, and so with no shutdown. */
static void stop_at_exit(void) { tn__preparing_stop(0); }

__attribute__((constructor)) static void watch_for_exit(void) { tn__on_exit(stop_at_exit); }

void tn__preparing_after_fork(void) {
  if (tn__try_lock(&lock)) {
    free_jobs(&jobs);
    tn__unlock(&lock);
  }
  jobs = (tn_list){0};
  has_thread = false;
  tn__entry_jobs_after_fork();
  tn__mutex_init(&lock);
  tn__mutex_init(&starting);
}

void tn__preparing_leave_to_host(void) { in_worker = true; }

#ifdef TN_TESTING
void tn__preparing_forget(void) {
  for (bool busy = true; busy; tn__yield()) {
    tn__lock(&lock);
    free_jobs(&jobs);
    busy = has_thread;
    tn__unlock(&lock);
    wake();
  }
}
#endif

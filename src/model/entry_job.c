#include "model/entry_job.h"

#ifdef TN_ISOLATION

#include "engines/remote/preparer.h"

void tn__entry_job_perform(const tn_entry_job *next, bool asked, tn_mutex *starting,
                           tn_entry_outcome *result) {
  tn__assert_locked(starting);
  tn_child child;
  result->status = tn__preparer_start(&child, &result->error);
  if (result->status == TN_OK) {
    tn__preparer_add(&child, next->recipe, next->bytes, &next->range, asked);
    tn__preparer_begin(&child);
  }
  tn__unlock(starting);
  if (result->status == TN_OK) {
    result->status = tn__preparer_await(&child, result->entry, &result->error);
  }
}

bool tn__entry_jobs_bequeath(tn_list left, uint64_t deadline) {
  tn_child child;
  (void)deadline;
  if (left.first && tn__preparer_start(&child, NULL) == TN_OK) {
    for (tn_link *link = left.first; link; link = link->next) {
      const tn_entry_job *each = tn__entry_job_at(link);
      tn__preparer_add(&child, each->recipe, each->bytes, &each->range, false);
    }
    tn__preparer_begin(&child);
    tn__preparer_leave(&child);
  }
  return true;
}

void tn__entry_jobs_after_fork(void) {}

#else

#include <string.h>

#include "base/shutdown.h"
#include "cache/store.h"
#include "engine/prepared.h"
#include "engines/registry.h"
#include "memory/heap_trim.h"
#include "os/folder.h"
#include "source/range.h"

static _Atomic uint32_t working;
static tn_stop stop; /* for the holder of a cache's lock; asked for only at shutdown */

static tn_status perform_here(tn_recipe *recipe, const tn_entry_job *next, bool asked,
                              tn_error *error) {
  const tn_engine *engine = NULL;
  intptr_t cache_lock;
  TN_TRY(tn__is_shut_down() ? tn__was_shut_down(error) : TN_OK);
  TN_TRY(tn__recipe_adopt(recipe, next->recipe, next->bytes, error));
  TN_TRY(tn__range_duplicate(&next->range, &recipe->range, error));
  TN_TRY(tn__engine_named(recipe->options.engine, &engine, error));
  TN_TRY(tn__store_lock(recipe->cache, asked, &cache_lock, error));
  tn_status status = tn__prepared_make(engine, recipe, asked, &stop, error);
  tn__folder_unlock(cache_lock);
  tn__return_pages(tn__recipe_file_bytes(recipe));
  return status;
}

void tn__entry_job_perform(const tn_entry_job *next, bool asked, tn_mutex *starting,
                           tn_entry_outcome *result) {
  tn__assert_locked(starting);
  static tn_mutex one_at_a_time = TN_MUTEX_INIT;
  tn_recipe recipe = {0};
  if (working++ == 0) {
    tn__mutex_init(&one_at_a_time);
  }
  tn__unlock(starting);
  tn__lock(&one_at_a_time);
  result->status = perform_here(&recipe, next, asked, &result->error);
  tn__unlock(&one_at_a_time);
  memcpy(result->entry, recipe.entry, sizeof result->entry);
  tn__recipe_free(&recipe);
  working--;
  tn__wake_all(&working);
}

bool tn__entry_jobs_bequeath(tn_list left, uint64_t deadline) {
  (void)left;
  tn__stop_request(&stop, TN_DISPOSED);
  for (uint32_t seen; (seen = working) && tn__now() < deadline;) {
    tn__wait(&working, seen, deadline);
  }
  return !working;
}

void tn__entry_jobs_after_fork(void) { working = 0; }

#endif

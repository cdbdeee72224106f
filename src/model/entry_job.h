/* Making one entry of the cache: in a worker, or in a build without workers on the caller's thread.
 */
#ifndef TN_ENTRY_JOB_H
#define TN_ENTRY_JOB_H

#include "base/list.h"
#include "source/recipe.h"

/* It outlives its model, so that a program which loads, runs and disposes still gets its entry. */
typedef struct {
  tn_link link;
  tn_model model;
  uint64_t serial;
  uint64_t due;
  uint64_t room; /* that it needs in the budget */
  void *recipe;  /* NULL if the instance is only to be made afresh */
  size_t bytes;
  tn_file range; /* the model's own, or a copy that stands for its file */
} tn_entry_job;

typedef struct {
  tn_status status;
  tn_error error;
  char entry[TN_ENTRY_NAME_MAX];
} tn_entry_outcome;

static inline tn_entry_job *tn__entry_job_at(tn_link *link) {
  return TN_CONTAINER(link, tn_entry_job, link);
}

/* Unlocks `starting` once the job is under way, and waits for it. */
void tn__entry_job_perform(const tn_entry_job *next, bool asked, tn_mutex *starting,
                           tn_entry_outcome *result);
/* At shutdown. Hands these to a worker that outlives the process, or else stops the job under way.
 * False if the engines are still in use at the deadline. */
bool tn__entry_jobs_bequeath(tn_list left, uint64_t deadline);
void tn__entry_jobs_after_fork(void);

#endif

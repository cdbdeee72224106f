#include "job.h"

#include <unistd.h>

/* On any thread, so the job comes from malloc and not from Ruby. */
static void job_release(void *context) {
  tnr_job *job = context;
  if (atomic_fetch_sub(&job->holders, 1) != 1) {
    return;
  }
  if (job->model.id) {
    tn_model_release(job->model);
  }
  for (size_t i = 0; i < job->output_count; i++) {
    if (!job->given[i]) {
      tn_value_release(job->io[job->input_count + i].value);
    }
  }
  free(job);
}

tnr_job *tnr_job_new(tnr_scope *scope, size_t input_count, size_t output_count) {
  void **slot = tnr_scope_block(scope, job_release);
  size_t io_count = input_count + output_count;
  size_t tail = io_count * sizeof(tn_io) + output_count * sizeof(bool);
  tnr_job *job = malloc(sizeof *job + tail);
  if (!job) {
    rb_memerror();
  }
  atomic_init(&job->holders, 1);
  atomic_init(&job->done, false);
  job->bell = (tn_bell){0};
  job->error.status = TN_OK;
  job->model.id = 0;
  job->input_count = input_count;
  job->output_count = output_count;
  memset(job->io, 0, tail);
  job->given = (bool *)(job->io + io_count);
  return *slot = job;
}

void *tnr_job_share(tnr_job *job) {
  job->process = getpid();
  atomic_fetch_add(&job->holders, 1);
  return job;
}

static void finish(tnr_job *job) {
  atomic_store(&job->done, true);
  tn_bell_ring(&job->bell);
  job_release(job);
}

void tnr_job_complete(void *context, const tn_result *result) {
  tnr_job *job = context;
  job->error.status = tn_result_keep(result, job->io, &job->error);
  finish(job);
}

void tnr_job_submitted(tnr_job *job, tn_status status) {
  if (status != TN_OK) {
    finish(job);
  }
}

static void *sleep_on(void *bell) {
  tn_bell_wait(bell);
  return NULL;
}

static void wake(void *bell) { tn_bell_ring(bell); }

void tnr_sleep_on(tn_bell *bell) { rb_nogvl(sleep_on, bell, wake, bell, RB_NOGVL_UBF_ASYNC_SAFE); }

tn_status tnr_job_wait(tnr_job *job) {
  while (!atomic_load(&job->done)) {
    if (job->process != getpid()) {
      tnr_raise(TN_FORKED, "A trap forked during this call, which goes on in the parent only");
    }
    tnr_sleep_on(&job->bell);
  }
  return job->error.status;
}

/* Work on tenure's threads that a Ruby thread waits for. The waiter can be interrupted and leave,
 * so the two sides share the job, and the last one out frees whatever it produced. */
#ifndef TNR_JOB_H
#define TNR_JOB_H

#include <stdatomic.h>

#include "native.h"

typedef struct tnr_job {
  atomic_int holders;
  atomic_bool done;
  tn_bell bell;
  rb_pid_t process;
  tn_error error;
  tn_model model; /* of a load; the waiter zeroes it to keep it */
  size_t input_count;
  size_t output_count;
  bool *given; /* for each output: it is the caller's tensor, and not the job's to release */
  tn_io io[];  /* inputs, then outputs */
} tnr_job;

/* The scope holds the waiter's share. */
tnr_job *tnr_job_new(tnr_scope *scope, size_t input_count, size_t output_count);

/* Takes the other share, and gives the context to submit with tnr_job_complete. Needs no GVL. */
void *tnr_job_share(tnr_job *job);
void tnr_job_complete(void *context, const tn_result *result);
/* To be called with the submitting call's status, before anything can raise. Needs no GVL. */
void tnr_job_submitted(tnr_job *job, tn_status status);

/* Waits without the GVL. Traps run meanwhile, and only an interrupt that raises ends the wait. */
tn_status tnr_job_wait(tnr_job *job);

/* One interruptible wait for a bell, which may end early. */
void tnr_sleep_on(tn_bell *bell);

#endif

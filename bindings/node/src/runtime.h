/* The addon's state in one JavaScript runtime (the main thread, or a worker), and the way back to
 * that runtime's thread from the core's. */
#ifndef TENURE_NODE_RUNTIME_H
#define TENURE_NODE_RUNTIME_H

#include "call.h"

/* The JavaScript functions that the addon calls, in the order that lib/native.js passes them. */
typedef enum hook {
  HOOK_ERROR,   /* (code, message) makes an error */
  HOOK_TENSOR,  /* (dtype, data, ...shape) makes a tensor */
  HOOK_GROUP,   /* (kind, items) makes a sequence, a map or an empty optional */
  HOOK_TARGETS, /* (job) gives the caller's own output arrays */
  HOOK_SETTLE,  /* (job, error, result) ends a job */
  HOOK_EVENT,   /* (kind, model, message, level, bytes) */
  HOOK_COUNT
} hook;

typedef napi_value (*entry)(call *c);

/* Takes the hooks from the call's arguments. It lives until its environment ends. */
runtime *runtime_create(call *c);
/* A JavaScript function that makes a call to `function`, and throws its failure. */
napi_value runtime_function(call *c, entry function);

napi_value hook_call(call *c, hook which, const napi_value *args, size_t count);
/* The call's failure as a JavaScript error. The call is fit for use again. */
napi_value take_failure(call *c);

/* Work on the core's threads. A job holds no JavaScript object, only the number under which
 * JavaScript keeps its promise, so any thread can free it if its runtime has gone. */
typedef struct job job;

typedef struct outcome {
  int64_t job;
  tn_model model; /* released after the conversion, unless that sets it to zero */
  tn_io *ios;     /* a run's inputs, then its outputs; no names */
  size_t input_count;
  size_t output_count;
  uint32_t flags;
} outcome;

typedef struct job_plan {
  /* Makes the promise's value, on the runtime's thread. NULL for undefined. */
  napi_value (*convert)(call *c, outcome *done);
  bool loads;
  size_t io_count;
  uint32_t flags;
  tn_token token; /* the job's to release, even if it cannot be made */
} job_plan;

job *job_create(call *c, int64_t number, job_plan plan);
/* Gives the job a reference to an input, or to an output that the run fills. It lasts until the
 * result is delivered, or the run fails. */
void job_keep(job *self, size_t position, tn_value value);
/* The tn_completion of every job. */
void job_complete(void *context, const tn_result *result);
/* Must follow the submitting call. It keeps the event loop alive, or frees a refused job. */
void job_submitted(call *c, job *submitted);

/* listen(kinds) */
napi_value runtime_listen(call *c);

#endif

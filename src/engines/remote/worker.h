/* A host's hold on one worker. Its calls come one at a time, from any thread.
 *
 *   worker.c     starting it, talking to it, watching it meanwhile, and ending it
 *   run.c        a run's values, there and back
 *   engine.c     the vtable
 *
 * A worker that is in any doubt is ended. Starting the next one is the core's business. */
#ifndef TN_REMOTE_WORKER_H
#define TN_REMOTE_WORKER_H

#include "engines/remote/inbox.h"
#include "engines/remote/values.h"
#include "os/child.h"

typedef struct {
  tn_child child;
  tn_writer out;
  tn_inbox inbox;
  tn_dock dock;
  bool loaded;
  bool stateful;
  uint64_t runs; /* the number of the latest */

  tn_ledger *ledger;
  uint64_t staged;       /* bytes of the stage that have been used */
  uint64_t loaded_bytes; /* its size after the load, which counts as weights */
  uint64_t weights;      /* these two are on the ledger */
  uint64_t scratch;

  /* Of the exchange in progress. */
  tn_stop *stop;
  uint64_t next_check;
  uint64_t give_up_at;
  bool grew;
  char last_words[256];
} tn_worker;

tn_status tn__worker_launch(tn_child *child, const char *greeting, bool detaches, tn_error *error);
/* Asks it to dispose its model and leave, and ends it soon in any case. */
void tn__worker_dismiss(tn_worker *worker);

/* An exchange is this, any number of sends, and one tn__worker_ask. `stop` may be NULL, and then
 * the exchange has a time limit of its own. */
void tn__worker_begin(tn_worker *worker, tn_stop *stop);
tn_status tn__worker_send(tn_worker *worker, tn_say kind, uint64_t number, tn_shared descriptor,
                          tn_error *error);
/* Sends `out`. On TN_OK `results` has what follows the status of the answer. */
tn_status tn__worker_ask(tn_worker *worker, tn_reader *results, tn_error *error);
/* Measures it and applies the cap and the budget, after an answer has been read. `lent` is the
 * bytes of the caller's own tensors that it had mapped. Returns `status`, or a new failure. */
tn_status tn__worker_finish(tn_worker *worker, tn_status status, uint64_t lent, tn_error *error);

tn_status tn__remote_run(tn_worker *worker, tn_call *call, tn_error *error);
/* What follows the status in the answer to a RUN. */
tn_status tn__get_results(tn_reader *in, tn_dock *dock, tn_call *call, tn_error *error);
/* Sends one of the model's files, by its name in the recipe. */
tn_status tn__worker_hand(tn_worker *worker, const char *name, const tn_file *file,
                          tn_error *error);

#endif

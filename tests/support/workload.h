/* Real models with inputs to run them on, for the long tests and the benchmarks. A failure here
 * prints its cause and ends the program. */
#ifndef TEST_WORKLOAD_H
#define TEST_WORKLOAD_H

#include "tenure.h"

enum { MOST_INPUTS = 3, MOST_OUTPUTS = 8 };

typedef struct {
  const char *title;
  const char *engine;
  const char *file; /* under $TENURE_DEV */
  tn_dtype dtype;   /* the inputs all have this dtype and shape */
  uint32_t rank;
  int64_t shape[4];
  const char *inputs[MOST_INPUTS]; /* in the engine's order */
} workload;

const workload *workload_named(const char *title);
/* A model of next to nothing on the same engine. */
const workload *tiny_beside(const workload *work);
const char *workload_path(const workload *work); /* valid until the thread's next call */

typedef struct {
  const workload *work;
  tn_model model;
  tn_io inputs[MOST_INPUTS];
  tn_io outputs[MOST_OUTPUTS];
  tn_run run;
} session;

void must(tn_status status, const tn_error *error);
/* Makes the inputs. A session points into itself, so it does not move. */
void session_prepare(session *self, const workload *work);
void session_load(session *self, uint32_t threads, uint32_t flags);
/* Runs into new outputs, releases them, and gives a digest of their bytes. */
tn_status session_try(const session *self, uint64_t *digest, tn_error *error);
uint64_t session_run(const session *self);
/* Disposes the model, and releases the inputs and any outputs. */
void session_end(session *self);
/* One load, run and dispose, as is done before a baseline is taken. */
void cycle(const workload *work, uint32_t threads);

typedef struct {
  double budget; /* bytes, like the others */
  double unbudgeted;
  double peak;
  int wrong_answers;
} rotation;

/* Uses twenty loads of ten real models (with `small`, of the six smallest) in a seeded order, under
 * a budget that fits the three largest. */
rotation rotate_under_budget(int runs, bool small);

#endif

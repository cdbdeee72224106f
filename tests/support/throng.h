/* Many threads on many real models under a budget, watched by the operating system's figures. */
#ifndef TEST_THRONG_H
#define TEST_THRONG_H

#include "support/workload.h"

typedef struct {
  const char *const *titles; /* of workloads, which the models take in turn; NULL ends them */
  int models;
  int threads;
  double room; /* the budget, in models of the average size; zero for none */
  /* It ends with the first of these that is set and reached. */
  double seconds;
  long runs;
  size_t host_bytes; /* that a thread of the host's takes and frees, over and over */
} throng;

typedef struct {
  double budget; /* bytes beyond the inputs, like the next two */
  double peak;   /* of all that the process has gained, but for the host's thread */
  double mean;
  long runs, refusals, wrong_answers;
  long fewest_runs; /* of any thread */
  double longest_run;
  double seconds;
} throng_result;

throng_result run_throng(const throng *plan);

#endif

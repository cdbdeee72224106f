/* What a model's loads and runs needed last time. It outlives each instance, and parallel runs
 * share it. */
#ifndef TN_NEEDS_H
#define TN_NEEDS_H

#include "base/ledger.h"

/* All that a model is to hold during one load or run. */
typedef struct {
  uint64_t weights; /* which parallel runs share */
  uint64_t own;     /* and what each takes beside those */
  bool first_run;
  bool first_load; /* so that it is a guess from the file's size */
} tn_need;

enum { TN_INPUT_CLASSES = 40 };

typedef struct {
  _Atomic uint64_t weights;
  _Atomic uint64_t loading; /* the peak, weights included; zero before the first load */
  _Atomic uint32_t runs[TN_INPUT_CLASSES]; /* KiB, by the binary length of the inputs' size */
  _Atomic bool asks_first;
} tn_needs;

/* `asks_first`: the engine is stopped before it takes too much, so a run needs no guess. */
void tn__needs_note_load(tn_needs *needs, uint64_t weights, uint64_t peak, bool asks_first);
void tn__needs_note_run(tn_needs *needs, uint64_t input_bytes, uint64_t weights, uint64_t own);

/* What has not been seen before is guessed. */
tn_need tn__need_to_load(const tn_needs *needs, uint64_t file_bytes);
tn_need tn__need_to_run(const tn_needs *needs, uint64_t input_bytes, bool loads_first);
/* In a worker of its own, after a plain load. */
uint64_t tn__need_to_prepare(const tn_needs *needs);

#endif

/* What an instance of either engine begins with, and the one way in which it takes new shapes. */
#ifndef TN_TFLITE_SHARED_BASE_H
#define TN_TFLITE_SHARED_BASE_H

#include "engines/tflite_shared/scratch.h"
#include "engines/tflite_shared/stages.h"

/* The files of an entry in the cache. */
#define TN_PREPARED_MODEL "model"
#define TN_PREPARED_WEIGHTS "weights"

typedef struct tn_tflite_base tn_tflite_base;

/* Each is given the instance. */
typedef struct {
  /* Whether the library's own kernels take the call's shapes. It may rebuild without delegates. */
  tn_status (*try_shapes)(void *instance, const tn_call *call, tn_error *error);
  /* Makes the interpreter that there is ready for them. */
  tn_status (*reshape)(void *instance, const tn_call *call, tn_error *error);
  /* Makes one for them, without any delegate that refuses them. On failure there is none. */
  tn_status (*build)(void *instance, const tn_call *call, tn_error *error);
  void (*drop)(void *instance);
} tn_tflite_steps;

struct tn_tflite_base {
  const tn_tflite_steps *steps;
  tn_tflite_file file;
  tn_ledger *ledger;
  uint64_t untrimmed;    /* weights before the last trim: the file, and the delegates' own copies */
  uint64_t discarded;    /* of the engine's heap, by a trim that kept the interpreter */
  uint64_t most_scratch; /* estimated, for the largest run since the last trim */
  uint32_t threads;
  bool has_drawn; /* random numbers, which a new interpreter would repeat */
  tn_inspector inspector;
  tn_stages stages;
  tn_weights weights;
  tn_scratch scratch;
  /* The engine sets these. */
  bool wants_xnnpack;
  bool built;         /* it has an interpreter */
  bool state_written; /* by a run, so the interpreter must stay */
  bool lost_delegate; /* to its shapes, which other shapes may not cost it */
};

/* The start of `create`: checks the settings, and reads and describes the file. `model` is empty,
 * or bytes to take in place of the build's, which then outlive the instance. */
tn_status tn__tflite_open(tn_tflite_base *base, const char *engine, const tn_tflite_steps *steps,
                          const tn_build *build, tn_bytes model, tn_error *error);
/* Before the first interpreter is made: TN_NO_MEMORY if the system would refuse what that takes. */
tn_status tn__tflite_admit_load(const tn_tflite_base *base, tn_error *error);
/* The end of a `create` that succeeds. */
void tn__tflite_end_load(tn_tflite_base *base);
/* Before a run with new shapes, with no interpreter, or with something `discarded`. `*admitted` is
 * the scratch that the signature has been allowed; `drop` zeroes it. */
tn_status tn__tflite_get_ready(tn_tflite_base *base, const tn_call *call, uint64_t *admitted,
                               tn_error *error);
/* Before XNNPACK lays out its memory: tn__heap_begin_filling, where that makes no more resident. */
void tn__tflite_begin_filling(const tn_tflite_base *base);
/* Has an XNNPACK delegate that was just made with `pool` keep its weights with us, and gives what
 * to apply in its place. `members` is NULL if the library is too old for that.
 * tn__tflite_end_build must follow on this thread. */
tfl_delegate *tn__tflite_take_xnnpack(tn_tflite_base *base, tfl_delegate *xnnpack,
                                      xnn_members *members, const void *pool);
/* Ends each try at a build, whose status it passes on unless it knows better. */
tn_status tn__tflite_end_build(tn_tflite_base *base, tn_status status, tn_error *error);
/* Ends each run that reached the engine. */
void tn__tflite_end_run(tn_tflite_base *base, const tn_call *call, bool succeeded);
/* The engines' `trim`. */
void tn__tflite_trim(void *instance);
/* The end of `adopt`, once the threads are forgotten. `usable` says that the interpreter had none.
 */
bool tn__tflite_adopt(tn_tflite_base *base, bool usable);
/* The end of `destroy`. */
void tn__tflite_close(tn_tflite_base *base);

#endif

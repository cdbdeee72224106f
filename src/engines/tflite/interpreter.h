/* A classic interpreter with its delegates: building it, giving it shapes, and dropping it. */
#ifndef TN_TFLITE_INTERPRETER_H
#define TN_TFLITE_INTERPRETER_H

#include "engines/tflite/delegates.h"
#include "engines/tflite/variables.h"
#include "engines/tflite_shared/base.h"

typedef struct {
  const tn_delegate *wanted;
  tn_made_delegate made;
  bool in_use;
  bool applied;        /* in some try, though the shapes may then have failed */
  bool took_operators; /* when it last was */
  bool absent;         /* it could not even be made, which no shape can change */
  bool left_out;       /* of this interpreter */
  bool given_up;       /* left out at load, and so ever since */
  char why[200];
} tn_delegate_slot;

typedef struct {
  tfl_runner *runner; /* NULL for the first subgraph, which the interpreter itself runs */
  bool allocated;     /* for the shapes that its inputs now have */
  uint64_t admitted;
} tn_entry_state;

typedef struct {
  tn_tflite_base base;
  tfl_model *model;
  tfl_interpreter *interpreter; /* NULL after a trim */
  tn_delegate_slot *slots;
  size_t slot_count;

  tn_entry_state *entries;
  tn_saved_variable *saved;  /* until a resize succeeds */
  bool awaits_shapes;        /* it could not be built at load, before any inputs were seen */
  bool has_library_delegate; /* one that the library applied by itself, and owns */
  char said[640];            /* by the engine, since the last step began */
  size_t said_length;
} tn_tflite;

/* Its `build` takes NULL too, for the shapes in the file, and may then leave `awaits_shapes` in
 * place of an interpreter. Its `drop` deletes the interpreter, and then its delegates. */
extern const tn_tflite_steps tn__tflite_steps;

/* In a forked child: makes `drop` safe, though the threads are gone. */
void tn__tflite_forget_threads(tn_tflite *t);
/* An error with the engine's own words. `status` stands unless they name a missing operator. */
tn_status tn__tflite_failure(tn_tflite *t, tn_status status, const char *doing, tn_error *error);

static inline tfl_tensor *tn__tflite_input(const tn_tflite *t, size_t signature, size_t index) {
  tfl_runner *runner = t->entries[signature].runner;
  return runner ? tn__tfl.TfLiteSignatureRunnerGetInputTensor(
                      runner, t->base.file.entries[signature].inputs[index].name)
                : tn__tfl.TfLiteInterpreterGetInputTensor(t->interpreter, (int32_t)index);
}

#endif

/* Where an interpreter's scratch lies, so that it can be counted, and its pages given back while
 * the interpreter and its state stay. Neither C API has a call for that. */
#ifndef TN_TFLITE_SHARED_SCRATCH_H
#define TN_TFLITE_SHARED_SCRATCH_H

#include "engines/tflite_shared/inspector.h"
#include "engines/tflite_shared/xnnpack.h"

/* Of one subgraph. */
typedef struct {
  char *start; /* what its runs have used of its arena, which only ever grows */
  char *end;
  bool known;   /* its last run succeeded, so no tensor of its plan points at freed memory */
  bool settled; /* and its next one will use just the same */
} tn_arena_use;

typedef struct {
  const tn_tflite_file *file;
  const tn_inspector *inspector;
  const xnn_workspace *workspace; /* the engine sets it, if it knows XNNPACK's */
  tn_arena_use *arenas;           /* by subgraph */
} tn_scratch;

/* With memory from the file's arena. */
tn_status tn__scratch_init(tn_scratch *scratch, tn_tflite_file *file, const tn_inspector *inspector,
                           tn_error *error);
/* After a run that succeeded, unless the subgraph is settled. */
void tn__scratch_note_run(tn_scratch *scratch, size_t subgraph);
/* After one that failed, and before a change of shapes. */
void tn__scratch_unsettle(tn_scratch *scratch, size_t subgraph);
/* As the interpreter is deleted. */
void tn__scratch_forget(tn_scratch *scratch);

uint64_t tn__scratch_bytes(const tn_scratch *scratch);
/* Every pointer stays valid, and the next run brings the pages back. Returns how many bytes. */
uint64_t tn__scratch_discard(tn_scratch *scratch);

#endif

/* External data. Each file is found through the source, which keeps it inside the model's folder
 * and fingerprints it. The engine is then given a copy of the model with the files' real paths, and
 * maps them. Where that cannot be, the files are handed over in memory, and it copies them. It
 * takes them that way only for the main graph's weights, so other tensors are written into the
 * model. Small ones always are, as the engine infers shapes before it reads any file. */
#ifndef TN_ONNX_EXTERNAL_H
#define TN_ONNX_EXTERNAL_H

#include "engines/onnx/library.h"

typedef struct {
  tn_bytes model; /* to load */
  void *copy;     /* what `model` points to, if it had to be rewritten */
  struct tn_ort_file *files;
  const char *folder; /* set if the engine is to map the files */
  bool draws;         /* the model draws random numbers */
  tn_arena arena;
} tn_ort_external;

/* Into a zeroed `external`, which is to be freed after a failure too. */
tn_status tn__ort_external_read(tn_ort_external *external, tn_source *source, tn_bytes model,
                                bool may_map, tn_error *error);
/* Gives a fresh seed to each operator of `model` that draws without one. */
tn_status tn__ort_external_seed(tn_ort_external *external, tn_error *error);
tn_status tn__ort_external_add(tn_ort_external *external, OrtSessionOptions *options,
                               tn_error *error);
void tn__ort_external_free(tn_ort_external *external);

#endif

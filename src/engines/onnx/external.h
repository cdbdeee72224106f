/* External data. The engine never opens a file: we read each one through the source, which keeps
 * it inside the model's folder and fingerprints it, and hand it over in memory. The engine takes
 * files that way only for the main graph's weights, and only after it has inferred shapes, so all
 * other external tensors, and small ones, are written into a copy of the model. */
#ifndef TN_ONNX_EXTERNAL_H
#define TN_ONNX_EXTERNAL_H

#include "engines/onnx/library.h"

typedef struct {
  tn_bytes model; /* to load */
  void *copy;     /* what `model` points to, if it had to be rewritten */
  struct tn_ort_file *files;
  tn_arena arena;
} tn_ort_external;

/* Into a zeroed `external`, which is to be freed after a failure too. */
tn_status tn__ort_external_read(tn_ort_external *external, tn_source *source, tn_bytes model,
                                tn_error *error);
tn_status tn__ort_external_add(tn_ort_external *external, OrtSessionOptions *options,
                               tn_error *error);
void tn__ort_external_free(tn_ort_external *external);

#endif

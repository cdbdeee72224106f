/* A run can be stopped only between operators, and all that XNNPACK takes in a row is one operator.
 * So a graph that would run for long is given to it in stages. Any other is given whole. */
#ifndef TN_TFLITE_SHARED_STAGES_H
#define TN_TFLITE_SHARED_STAGES_H

#include "engines/tflite_shared/weights.h"

typedef struct {
  bool *ends; /* for each operator, whether a stage ends with it; from tn__alloc */
  size_t operator_count;
  size_t cuts;
} tn_stage_plan;

typedef struct {
  const tn_tflite_file *file;
  tn_stage_plan *plans; /* one for each subgraph; NULL while none is cut */
  tn_weights *weights;  /* told of each stage; NULL unless XNNPACK keeps its weights there */
  tfl_delegate *xnnpack;
  tfl_delegate in_stages;
} tn_stages;

/* For a signature's `inputs`, or with NULL for the shapes in the file. `*changed` says that the
 * interpreter must be built again, which is only when the stages there are would be far too long.
 */
tn_status tn__stages_plan(tn_stages *stages, size_t signature, const tn_feed *inputs, bool *changed,
                          tn_error *error);
/* What to apply in the place of `xnnpack`. It lives in `stages`, or is `xnnpack` itself. */
tfl_delegate *tn__stages_delegate(tn_stages *stages, tfl_delegate *xnnpack, tn_weights *weights);
void tn__stages_free(tn_stages *stages);

#endif

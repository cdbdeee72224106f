/* One loaded model, as session.c makes it and run.c uses it. */
#ifndef TN_ONNX_INSTANCE_H
#define TN_ONNX_INSTANCE_H

#include "engines/onnx/allocator.h"
#include "engines/onnx/settings.h"

/* An input or output. */
typedef struct {
  const char *name;
  tn_dtype dtype; /* of a tensor, or of a sequence's tensors */
  uint32_t rank;
  const int64_t *shape;
  /* For an output: the engine would fill a tensor that it is handed; and the model states its whole
   * shape, and has not been caught out about that. */
  bool fillable;
  _Atomic bool fixed;
} tn_ort_port;

typedef struct {
  OrtSession *session;
  tn_ort_choices choices;
  bool heavy; /* the session is made and released on threads that then end */
  tn_ort_port *inputs, *outputs;
  size_t input_count, output_count;
  tn_arena arena;
  tn_region weights, scratch; /* unused unless `choices.region` */
  struct tn_ort_lane *_Atomic lanes;
} tn_ort_instance;

tn_status tn__onnx_run(void *opaque, tn_call *call, tn_error *error);
/* Stops the instance's runs, because one of its threads went over the cap or the budget. */
void tn__ort_overdrawn(void *instance);
/* No run may be in progress. */
void tn__ort_free_lanes(tn_ort_instance *instance);

#endif

/* One loaded model, as session.c makes it and run.c uses it. */
#ifndef TN_ONNX_INSTANCE_H
#define TN_ONNX_INSTANCE_H

#include "engines/onnx/allocator.h"
#include "engines/onnx/prepared.h"
#include "engines/onnx/settings.h"
#include "engines/onnx/threads.h"

/* An input or output. */
typedef struct {
  const char *name;
  tn_dtype dtype; /* of a tensor, or of a sequence's tensors */
  /* The rest is for an output. */
  int32_t rank; /* as the model states it */
  const int64_t *shape;
  bool fillable; /* the engine would fill a tensor that it is handed */
  bool foreseen; /* it is fillable, all of its shape is stated, and the graph is steady */
} tn_ort_port;

typedef struct {
  OrtSession *session;
  tn_ort_choices choices;
  tn_ort_threads threads;
  bool has_pool;
  bool heavy;      /* the session is made and released on threads that then end */
  bool plain;      /* it has no provider, custom operator or profile, which a fork might break */
  bool maps_files; /* of external data */
  tn_ort_traits traits;
  tn_ort_port *inputs, *outputs;
  size_t input_count, output_count;
  size_t first_weight; /* among the inputs */
  tn_arena arena;
  tn_region weights, scratch; /* these three are unused unless `choices.region` */
  tn_borrower borrower;
  struct tn_ort_workspace *_Atomic workspaces;
} tn_ort_instance;

tn_status tn__onnx_run(void *opaque, tn_call *call, tn_error *error);
/* Words the error, and releases `failure`. */
tn_status tn__ort_run_failure(const tn_ort_instance *instance, const tn_call *call,
                              OrtStatus *failure, tn_error *error);
/* Stops the instance's runs, because one of its threads went over the cap or the budget. */
void tn__ort_overdrawn(void *instance);
/* No run may be in progress. */
void tn__ort_free_workspaces(tn_ort_instance *instance);

#endif

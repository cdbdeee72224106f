/* One loaded model, and the steps of its life. */
#ifndef TN_TENSORFLOW_MODEL_H
#define TN_TENSORFLOW_MODEL_H

#include "engines/tensorflow/effects.h"
#include "engines/tensorflow/options.h"

/* Where in the graph a signature's inputs and outputs are. */
typedef struct {
  TF_Output *inputs;
  TF_Output *outputs;
  size_t output_count;
  tn_tf_effects effects; /* of this signature and the targets, or else of more than those */
} tn_tf_ports;

typedef struct {
  tn_arena arena;
  tn_tf_options options;
  TF_Graph *graph;
  TF_Session *session;
  tn_tf_ports *signatures;
  tn_tf_effects effects;
  uint32_t heap_count; /* of the C heap's, which its threads may have taken */
  _Atomic bool has_run;
  _Atomic bool state_lost; /* a run that writes it was stopped part way */
} tn_tf_model;

tn_status tn__tf_load(tn_tf_model *model, const tn_build *build, tn_error *error);

/* Fills the Keras 3 variables that a SavedModel's new session has left empty. */
tn_status tn__tf_restore_keras(tn_tf_model *model, tn_proto meta_graph, const TF_Buffer *run_config,
                               TF_Status *status, tn_error *error);

/* Finds the description's signatures in the loaded graph, and what running them can do. Where
 * there are none, or the options name feeds or fetches, it makes one. */
tn_status tn__tf_connect(tn_tf_model *model, tn_proto graph_def, tn_description *description,
                         tn_error *error);
/* `role` is the setting that named it, for the message. */
tn_status tn__tf_find_operation(const tn_tf_model *model, const char *name, const char *role,
                                TF_Operation **operation, tn_error *error);

tn_status tn__tf_run(tn_tf_model *model, tn_call *call, tn_error *error);

/* Frees the variables and tables of a model that a forked child inherited, with no other thread. */
void tn__tf_destroy_resources(const tn_tf_model *model);

#endif

/* Reads saved_model.pb. */
#ifndef TN_TENSORFLOW_SAVED_MODEL_H
#define TN_TENSORFLOW_SAVED_MODEL_H

#include "engines/tensorflow/options.h"

/* The MetaGraphDef that has exactly `tags`. With none given it chooses, and fills them in. */
tn_status tn__tf_choose_meta_graph(tn_proto saved_model, tn_arena *arena, tn_tf_names *tags,
                                   tn_proto *meta_graph, tn_error *error);
tn_proto tn__tf_graph_def(tn_proto meta_graph);
/* Whether it has variables that a checkpoint should fill. */
bool tn__tf_has_variables(tn_proto meta_graph);
/* The name of the operation that fills them, or "". */
const char *tn__tf_restore_op(tn_proto meta_graph, tn_arena *arena);

/* These two leave a refusal of memory in the description's arena. There may be no signatures. */
void tn__tf_read_signatures(tn_proto meta_graph, tn_description *description);
void tn__tf_read_metadata(tn_proto meta_graph, tn_description *description);

#endif

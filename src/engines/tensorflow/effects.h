/* Finds out what running part of a graph can do, from its GraphDef. */
#ifndef TN_TENSORFLOW_EFFECTS_H
#define TN_TENSORFLOW_EFFECTS_H

#include "base/protobuf.h"
#include "engines/tensorflow/api.h"

typedef struct {
  bool writes_state;
  bool writes_inputs;
  bool may_not_end;      /* it has a loop, or waits for another run */
  uint64_t sliced_types; /* a bit for each type of which a result may be part of a larger buffer */
} tn_tf_effects;

/* A walk from some tensors back through all that they need. */
typedef struct tn_tf_walk tn_tf_walk;

/* Lives in `arena`, and points into `graph_def`. NULL if memory ran out. */
tn_tf_walk *tn__tf_walk_new(tn_arena *arena, tn_proto graph_def);

/* Each of these takes the name of an operation, or of one of its tensors. */

/* The caller supplies it, so nothing behind it is needed. Call before the next one. */
void tn__tf_walk_feed(tn_tf_walk *walk, const char *name);
/* Visits all that it needs, inside functions too. Fails at an operator that TensorFlow lacks. */
tn_status tn__tf_walk_need(tn_tf_walk *walk, const char *name, tn_error *error);
bool tn__tf_walk_needed(const tn_tf_walk *walk, const char *name);

tn_tf_effects tn__tf_walk_effects(const tn_tf_walk *walk);

#endif

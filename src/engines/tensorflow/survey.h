/* Finds out what running part of a graph can do, from its GraphDef. */
#ifndef TN_TENSORFLOW_SURVEY_H
#define TN_TENSORFLOW_SURVEY_H

#include "base/protobuf.h"
#include "engines/tensorflow/api.h"

typedef struct {
  bool writes_state;
  bool writes_inputs;
  uint64_t sliced_types; /* a bit for each type of which a result may be part of a larger buffer */
} tn_tf_effects;

typedef struct tn_tf_survey tn_tf_survey;

/* Lives in `arena`, and points into `graph_def`. NULL if memory ran out. */
tn_tf_survey *tn__tf_survey_new(tn_arena *arena, tn_proto graph_def);

/* Each of these takes the name of an operation, or of one of its tensors. */

/* The caller supplies it, so nothing behind it is needed. Call before the next one. */
void tn__tf_survey_feed(tn_tf_survey *survey, const char *name);
/* Visits all that it needs, inside functions too. Fails at an operator that TensorFlow lacks. */
tn_status tn__tf_survey_need(tn_tf_survey *survey, const char *name, tn_error *error);
bool tn__tf_survey_needed(const tn_tf_survey *survey, const char *name);

tn_tf_effects tn__tf_survey_effects(const tn_tf_survey *survey);

#endif

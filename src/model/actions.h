/* Trim, suspend, resume and reset come in two halves, so that a submitted one holds the model, or
 * lets it go, at once. `model` may be TN_ALL_MODELS. */
#ifndef TN_ACTIONS_H
#define TN_ACTIONS_H

#include "tenure.h"

tn_status tn__action_begin(tn_model model, tn_action action, uint32_t flags, tn_error *error);
tn_status tn__action_finish(tn_model model, tn_action action, uint32_t flags, tn_error *error);

#endif

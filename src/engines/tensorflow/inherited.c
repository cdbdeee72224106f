/* In a forked child. Deleting a session would join threads that stayed in the parent, but one more
 * run, on the caller's thread, can destroy its variables and tables. */
#include <stdio.h>
#include <string.h>

#include "engines/tensorflow/model.h"

static bool makes_resource(TF_Operation *operation) {
  static const char *const ops[] = {"VarHandleOp", "HashTableV2", "MutableHashTableV2",
                                    "MutableHashTableOfTensorsV2"};
  bool found = false;
  for (size_t i = 0; i < TN_COUNT(ops); i++) {
    found |= strcmp(tn__tf.OperationOpType(operation), ops[i]) == 0;
  }
  return found;
}

void tn__tf_destroy_resources(const tn_tf_model *model) {
  size_t most = 0;
  TF_Operation *operation = NULL;
  for (size_t at = 0; (operation = tn__tf.GraphNextOperation(model->graph, &at));) {
    most += makes_resource(operation);
  }
  const TF_Operation **targets = most ? tn__alloc(most, sizeof *targets) : NULL;
  if (!targets) {
    return;
  }
  TF_Status *status = tn__tf.NewStatus();
  int count = 0;
  for (size_t at = 0; (operation = tn__tf.GraphNextOperation(model->graph, &at));) {
    if (makes_resource(operation)) {
      char name[48];
      snprintf(name, sizeof name, "tenure_destroy_%zu", at);
      TF_OperationDescription *destroy =
          tn__tf.NewOperation(model->graph, "DestroyResourceOp", name);
      tn__tf.AddInput(destroy, (TF_Output){operation, 0});
      targets[count] = tn__tf.FinishOperation(destroy, status);
      count += targets[count] != NULL;
    }
  }
  tn__tf.ExtendSession(model->session, status);
  tn_tf_message on_this_thread = tn__tf_run_config(&(tn_tf_options){0}, 0);
  TF_Buffer config = tn__tf_buffer(&on_this_thread);
  tn__tf.SessionRun(model->session, &config, NULL, NULL, 0, NULL, NULL, 0, targets, count, NULL,
                    status);
  tn__tf.DeleteStatus(status);
  tn__free(targets);
}

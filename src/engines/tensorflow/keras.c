/* Where tf.saved_model.save is given a Keras 3 model, the graph has each variable twice: the one
 * that the signatures read, and a copy, which alone is restored from the checkpoint. */
#include <stdio.h>
#include <string.h>

#include "engines/tensorflow/model.h"
#include "engines/tensorflow/saved_model.h"

static TF_Operation *input_of(TF_Operation *operation, const char *op, int index) {
  return operation && strcmp(tn__tf.OperationOpType(operation), op) == 0
             ? tn__tf.OperationInput((TF_Input){operation, index}).oper
             : NULL;
}

/* The variable from which the graph would initialize `copy`, or NULL. */
static TF_Operation *original_of(TF_Graph *graph, TF_Operation *copy) {
  char name[256];
  snprintf(name, sizeof name, "%s/Assign", tn__tf.OperationName(copy));
  TF_Operation *assign = tn__tf.GraphOperationByName(graph, name);
  return input_of(assign, "AssignVariableOp", 0) == copy
             ? input_of(input_of(assign, "AssignVariableOp", 1), "ReadVariableOp", 0)
             : NULL;
}

static bool is_restored(TF_Operation *restore, const TF_Operation *variable) {
  for (int i = 0; i < tn__tf.OperationNumInputs(restore); i++) {
    if (tn__tf.OperationInput((TF_Input){restore, i}).oper == variable) {
      return true;
    }
  }
  return false;
}

/* The two then share one buffer, until one of them is written. */
static tn_status add_assignment(TF_Graph *graph, TF_Operation *original, TF_Operation *copy,
                                const TF_Operation **made, TF_Status *status, tn_error *error) {
  char name[256];
  snprintf(name, sizeof name, "%s/Read/ReadVariableOp", tn__tf.OperationName(copy));
  TF_Operation *value = tn__tf.GraphOperationByName(graph, name);
  if (input_of(value, "ReadVariableOp", 0) != copy) {
    return tn__fail(error, TN_BAD_MODEL,
                    "The SavedModel does not restore its variable \"%s\". If it is a Keras 3 "
                    "model, save it with model.export().",
                    tn__tf.OperationName(original));
  }
  snprintf(name, sizeof name, "%s/tenure_restore", tn__tf.OperationName(copy));
  TF_OperationDescription *assign = tn__tf.NewOperation(graph, "AssignVariableOp", name);
  tn__tf.AddInput(assign, (TF_Output){original, 0});
  tn__tf.AddInput(assign, (TF_Output){value, 0});
  *made = tn__tf.FinishOperation(assign, status);
  return tn__tf_check(status, TN_BAD_MODEL, "restore a Keras variable", error);
}

tn_status tn__tf_restore_keras(tn_tf_model *model, tn_proto meta_graph, const TF_Buffer *run_config,
                               TF_Status *status, tn_error *error) {
  const char *name = tn__tf_restore_op(meta_graph, &model->arena);
  TF_Operation *restore = tn__tf.GraphOperationByName(model->graph, name);
  int variables = restore ? tn__tf.OperationNumInputs(restore) : 0;
  const TF_Operation **targets = tn__alloc((size_t)variables + 1, sizeof *targets);
  tn_status result = targets && !model->arena.failed ? TN_OK : tn__no_memory(error);
  int count = 0;
  for (int i = 0; i < variables && result == TN_OK; i++) {
    TF_Operation *copy = tn__tf.OperationInput((TF_Input){restore, i}).oper;
    TF_Operation *original = original_of(model->graph, copy);
    if (original && !is_restored(restore, original)) {
      result = add_assignment(model->graph, original, copy, &targets[count++], status, error);
    }
  }
  if (result == TN_OK && count > 0) {
    result = TN_TF_CALL(tn__tf.SessionRun(model->session, run_config, NULL, NULL, 0, NULL, NULL, 0,
                                          targets, count, NULL, status),
                        status, TN_BAD_MODEL, "restore the Keras variables", error);
  }
  tn__free(targets);
  return result;
}

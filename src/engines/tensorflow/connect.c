/* Ties names to the graph's tensors. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "engines/tensorflow/model.h"

typedef struct {
  tn_tf_model *model;
  tn_arena *arena; /* the description's */
  tn_tf_walk *walk;
  tn_error *error;
} connector;

static bool is_a(TF_Operation *operation, const char *op) {
  return strcmp(tn__tf.OperationOpType(operation), op) == 0;
}

static bool has_default(TF_Operation *operation) {
  return is_a(operation, "PlaceholderWithDefault");
}

static bool is_placeholder(TF_Operation *operation) {
  return is_a(operation, "Placeholder") || is_a(operation, "PlaceholderV2") ||
         has_default(operation);
}

tn_status tn__tf_find_operation(const tn_tf_model *model, const char *name, const char *role,
                                TF_Operation **operation, tn_error *error) {
  char *bare = tn__strdup(name);
  if (!bare) {
    return tn__no_memory(error);
  }
  bare[strcspn(bare, ":")] = '\0';
  *operation = tn__tf.GraphOperationByName(model->graph, bare);
  tn__free(bare);
  if (!*operation) {
    return tn__fail(error, TN_INVALID_ARGUMENT,
                    "The graph has nothing named \"%s\", which %s names.", name, role);
  }
  return TN_OK;
}

/* From "node" or "node:1". */
static tn_status find_tensor(const connector *c, const char *name, const char *role,
                             TF_Output *port) {
  TN_TRY(tn__tf_find_operation(c->model, name, role, &port->oper, c->error));
  const char *colon = strchr(name, ':');
  char *end = NULL;
  long index = colon ? strtol(colon + 1, &end, 10) : 0;
  int count = tn__tf.OperationNumOutputs(port->oper);
  if (index < 0 || index >= count || (colon && (*end || end == colon + 1))) {
    return tn__fail(c->error, TN_INVALID_ARGUMENT,
                    "\"%s\", which %s names, is not a tensor: its operation has %d output%s.%s",
                    name, role, count, count == 1 ? "" : "s",
                    count ? "" : " To run it, name it in tensorflow.target.");
  }
  port->index = (int)index;
  return TN_OK;
}

static const char *name_of(tn_arena *arena, TF_Output port) {
  const char *operation = tn__tf.OperationName(port.oper);
  size_t size = strlen(operation) + 16;
  char *name = tn__arena_alloc(arena, size, 1);
  if (!name) {
    return "";
  }
  snprintf(name, size, "%s:%d", operation, port.index);
  return name;
}

static tn_dtype dtype_of(TF_Output port) {
  return tn__tf_dtype(tn__tf_value_type(tn__tf.OperationOutputType(port)));
}

static void read_shape(const connector *c, TF_Output port, tn_spec *spec) {
  TF_Status *status = tn__tf.NewStatus();
  int rank = tn__tf.GraphGetTensorNumDims(c->model->graph, port, status);
  int64_t *shape =
      rank < 0 || rank > TN_MAX_RANK ? NULL : tn__arena_alloc(c->arena, rank + 1, sizeof *shape);
  if (shape) {
    tn__tf.GraphGetTensorShape(c->model->graph, port, shape, rank, status);
  }
  if (shape && tn__tf.GetCode(status) == TN_TF_OK) {
    spec->rank = rank;
    spec->shape = shape;
  }
  tn__tf.DeleteStatus(status);
}

/* ---- A signature for a graph that has none -----------------------------------------------------
 */

static bool is_needed_placeholder(const connector *c, TF_Operation *operation) {
  return is_placeholder(operation) && tn__tf_walk_needed(c->walk, tn__tf.OperationName(operation));
}

/* Computes something that nothing else in the graph uses, and changes no variable. */
static bool is_final(const connector *c, TF_Operation *operation) {
  (void)c;
  if (tn__tf.OperationNumInputs(operation) == 0 || is_placeholder(operation) ||
      tn__tf.OperationNumControlOutputs(operation) > 0 || is_a(operation, "Switch") ||
      is_a(operation, "Exit") || is_a(operation, "ReadVariableOp") ||
      is_a(operation, "VarIsInitializedOp")) {
    return false;
  }
  int count = tn__tf.OperationNumOutputs(operation);
  for (TF_Output port = {operation, 0}; port.index < count; port.index++) {
    if (tn__tf.OperationOutputNumConsumers(port) > 0 ||
        tn__tf_dtype(tn__tf.OperationOutputType(port)) == TN_DTYPE_UNKNOWN) {
      return false;
    }
  }
  return count > 0;
}

/* The names of all outputs of the operations that pass the test, in the graph's order. */
static tn_tf_names tensors_where(const connector *c,
                                 bool (*test)(const connector *, TF_Operation *)) {
  size_t count = 0;
  TF_Operation *operation = NULL;
  for (size_t at = 0; (operation = tn__tf.GraphNextOperation(c->model->graph, &at));) {
    count += test(c, operation) ? (size_t)tn__tf.OperationNumOutputs(operation) : 0;
  }
  tn_tf_names names = {tn__arena_alloc(c->arena, count + 1, sizeof(char *)), 0};
  for (size_t at = 0;
       names.items && (operation = tn__tf.GraphNextOperation(c->model->graph, &at));) {
    int outputs = test(c, operation) ? tn__tf.OperationNumOutputs(operation) : 0;
    for (int i = 0; i < outputs; i++) {
      names.items[names.count++] = name_of(c->arena, (TF_Output){operation, i});
    }
  }
  return names;
}

static tn_status specs_for(const connector *c, tn_tf_names names, const char *role, tn_spec **specs,
                           size_t *count) {
  *specs = tn__arena_alloc(c->arena, names.count + 1, sizeof **specs);
  if (!*specs || c->arena->failed) {
    return tn__no_memory(c->error);
  }
  for (size_t i = 0; i < names.count; i++) {
    TF_Output port;
    TN_TRY(find_tensor(c, names.items[i], role, &port));
    (*specs)[i] = (tn_spec){.name = tn__arena_string(c->arena, names.items[i]),
                            .tensor_name = name_of(c->arena, port),
                            .rank = -1};
    for (size_t j = 0; j < i && !c->arena->failed; j++) {
      if (strcmp((*specs)[j].tensor_name, (*specs)[i].tensor_name) == 0) {
        return tn__fail(c->error, TN_INVALID_ARGUMENT, "%s names \"%s\" twice.", role,
                        (*specs)[i].tensor_name);
      }
    }
  }
  *count = names.count;
  return TN_OK;
}

static tn_status make_signature(const connector *c, tn_raw_signature *signature) {
  const tn_tf_options *options = &c->model->options;
  bool guess = options->fetches.count == 0 && options->targets.count == 0;
  signature->key = "";
  TN_TRY(specs_for(c, guess ? tensors_where(c, is_final) : options->fetches, "tensorflow.fetch",
                   &signature->outputs, &signature->output_count));
  if (guess && signature->output_count == 0) {
    return tn__fail(c->error, TN_INVALID_ARGUMENT,
                    "The graph has no signature and no evident output. Name one in the setting "
                    "tensorflow.fetch.");
  }
  for (size_t i = 0; i < signature->output_count; i++) {
    TN_TRY(tn__tf_walk_need(c->walk, signature->outputs[i].tensor_name, c->error));
  }
  return specs_for(c,
                   options->feeds.count ? options->feeds : tensors_where(c, is_needed_placeholder),
                   "tensorflow.feed", &signature->inputs, &signature->input_count);
}

/* ---- Any signature ----------------------------------------------------------------------------
 */

static tn_status connect_specs(const connector *c, tn_spec *specs, size_t count, bool inputs,
                               TF_Output **ports) {
  *ports = tn__arena_alloc(&c->model->arena, count + 1, sizeof **ports);
  if (!*ports || c->arena->failed) {
    return tn__no_memory(c->error);
  }
  for (size_t i = 0; i < count; i++) {
    TF_Output *port = &(*ports)[i];
    TN_TRY(find_tensor(c, specs[i].tensor_name, "a signature", port));
    specs[i].dtype = dtype_of(*port);
    specs[i].optional = inputs && has_default(port->oper);
    if (specs[i].rank < 0) {
      read_shape(c, *port, &specs[i]);
    }
    if (!inputs) {
      TN_TRY(tn__tf_walk_need(c->walk, specs[i].tensor_name, c->error));
    }
  }
  return TN_OK;
}

static tn_status walk_options(const connector *c) {
  const tn_tf_options *options = &c->model->options;
  TF_Operation *operation = NULL;
  for (size_t i = 0; i < options->feeds.count; i++) {
    const char *name = options->feeds.items[i];
    TN_TRY(tn__tf_find_operation(c->model, name, "tensorflow.feed", &operation, c->error));
    if (tn__tf.OperationNumOutputs(operation) == 1 && !has_default(operation)) {
      tn__tf_walk_feed(c->walk, name);
    }
  }
  for (size_t i = 0; i < options->targets.count; i++) {
    const char *name = options->targets.items[i];
    TN_TRY(tn__tf_find_operation(c->model, name, "tensorflow.target", &operation, c->error));
    TN_TRY(tn__tf_walk_need(c->walk, name, c->error));
  }
  return TN_OK;
}

static tn_status connect_all(const connector *c, tn_description *description) {
  tn_tf_model *model = c->model;
  TN_TRY(walk_options(c));
  if (description->signature_count == 0 || model->options.feeds.count ||
      model->options.fetches.count) {
    description->signatures = tn__arena_alloc(c->arena, 1, sizeof(tn_raw_signature));
    if (!description->signatures) {
      return tn__no_memory(c->error);
    }
    description->signature_count = 1;
    TN_TRY(make_signature(c, description->signatures));
  }
  model->signatures =
      tn__arena_alloc(&model->arena, description->signature_count, sizeof *model->signatures);
  if (!model->signatures) {
    return tn__no_memory(c->error);
  }
  for (size_t i = 0; i < description->signature_count; i++) {
    tn_raw_signature *raw = &description->signatures[i];
    tn_tf_ports *ports = &model->signatures[i];
    ports->output_count = raw->output_count;
    TN_TRY(connect_specs(c, raw->inputs, raw->input_count, true, &ports->inputs));
    TN_TRY(connect_specs(c, raw->outputs, raw->output_count, false, &ports->outputs));
  }
  model->effects = tn__tf_walk_effects(c->walk);
  description->stateful = model->effects.writes_state;
  return TN_OK;
}

/* A walk of its own, as the model's passes through each part only once. */
static tn_status find_own_effects(connector c, tn_proto graph_def, tn_tf_ports *ports) {
  tn_arena scratch = {0};
  c.walk = tn__tf_walk_new(&scratch, graph_def);
  tn_status status = c.walk ? walk_options(&c) : tn__no_memory(c.error);
  for (size_t i = 0; status == TN_OK && i < ports->output_count; i++) {
    status = tn__tf_walk_need(c.walk, tn__tf.OperationName(ports->outputs[i].oper), c.error);
  }
  if (status == TN_OK) {
    ports->effects = tn__tf_walk_effects(c.walk);
  }
  tn__arena_free(&scratch);
  return status;
}

tn_status tn__tf_connect(tn_tf_model *model, tn_proto graph_def, tn_description *description,
                         tn_error *error) {
  tn_arena scratch = {0};
  connector c = {model, &description->arena, tn__tf_walk_new(&scratch, graph_def), error};
  tn_status status =
      c.walk && !c.arena->failed ? connect_all(&c, description) : tn__no_memory(error);
  for (size_t i = 0; status == TN_OK && i < description->signature_count; i++) {
    model->signatures[i].effects = model->effects;
    if (model->effects.writes_state && model->effects.may_not_end) {
      status = find_own_effects(c, graph_def, &model->signatures[i]);
    }
  }
  tn__arena_free(&scratch);
  return status;
}

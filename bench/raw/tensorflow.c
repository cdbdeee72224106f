/* Runs a SavedModel's default signature on the calling thread, which is TensorFlow's fastest way.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/protobuf.h"
#include "engines/tensorflow/api.h"
#include "raw.h"

enum { MOST_PORTS = 64, META_SIGNATURE = 5, SIGNATURE_INPUT = 1, SIGNATURE_OUTPUT = 2 };

typedef struct {
  TF_Status *status;
  TF_Graph *graph;
  TF_Session *session;
  int input_count, output_count;
  TF_Output inputs[MOST_PORTS], outputs[MOST_PORTS];
  TF_Tensor *feeds[MOST_PORTS];
} peer;

static tn_tf_api tf;

static void fail(const char *why) {
  fprintf(stderr, "raw TensorFlow: %s\n", why);
  exit(1);
}

static void check(const peer *p) {
  if (tf.GetCode(p->status) != TN_TF_OK) {
    fail(tf.Message(p->status));
  }
}

static void start(const char *path) {
  void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (!library) {
    fail(dlerror());
  }
#define FIND(result, name, parameters) tf.name = dlsym(library, "TF_" #name);
  TN_TF_FUNCTIONS(FIND)
}

static tn_proto map_value(tn_proto message, uint32_t number, const char *key) {
  for (tn_field field; tn__proto_next(&message, &field);) {
    if (field.number == number && tn__proto_is(tn__proto_get(field.bytes, 1).bytes, key)) {
      return tn__proto_get(field.bytes, 2).bytes;
    }
  }
  fail("the model lacks serving_default, or one of the inputs");
  return message;
}

static TF_Output port_of(const peer *p, tn_proto tensor_info) {
  tn_proto text = tn__proto_get(tensor_info, 1).bytes;
  char name[256];
  snprintf(name, sizeof name, "%.*s", (int)text.left, (const char *)text.at);
  char *colon = strchr(name, ':');
  if (!colon) {
    fail("a signature has a composite tensor");
  }
  *colon = '\0';
  return (TF_Output){tf.GraphOperationByName(p->graph, name), (int)strtol(colon + 1, NULL, 10)};
}

static void leave_alone(void *data, size_t bytes, void *context) {
  (void)data, (void)bytes, (void)context;
}

static void *open_peer(const char *library, const char *model, uint32_t threads,
                       const raw_input *inputs, size_t input_count) {
  start(library);
  peer *p = calloc(1, sizeof *p);
  if (!p || input_count > MOST_PORTS || threads > 127) {
    fail("too many inputs or threads");
  }
  p->status = tf.NewStatus();
  p->graph = tf.NewGraph();
  /* intra_op_parallelism_threads: `threads`, inter_op_parallelism_threads: -1 */
  const uint8_t config[] = {
      0x10, (uint8_t)threads, 0x28, 255, 255, 255, 255, 255, 255, 255, 255, 255, 1};
  TF_SessionOptions *options = tf.NewSessionOptions();
  tf.SetConfig(options, config, sizeof config, p->status);
  check(p);
  TF_Buffer *meta_graph = tf.NewBuffer();
  p->session = tf.LoadSessionFromSavedModel(options, NULL, model, (const char *[]){"serve"}, 1,
                                            p->graph, meta_graph, p->status);
  check(p);
  tn_proto signature =
      map_value(tn__proto(meta_graph->data, meta_graph->length), META_SIGNATURE, "serving_default");
  for (const raw_input *input = inputs; input < inputs + input_count; input++) {
    TF_Output port = port_of(p, map_value(signature, SIGNATURE_INPUT, input->name));
    p->inputs[p->input_count] = port;
    p->feeds[p->input_count++] =
        tf.NewTensor(tf.OperationOutputType(port), input->shape, (int)input->rank, input->data,
                     input->bytes, leave_alone, NULL);
  }
  for (tn_field field; p->output_count < MOST_PORTS && tn__proto_next(&signature, &field);) {
    if (field.number == SIGNATURE_OUTPUT) {
      p->outputs[p->output_count++] = port_of(p, tn__proto_get(field.bytes, 2).bytes);
    }
  }
  tf.DeleteBuffer(meta_graph);
  tf.DeleteSessionOptions(options);
  return p;
}

static void run_peer(void *handle) {
  peer *p = handle;
  TF_Tensor *results[MOST_PORTS];
  tf.SessionRun(p->session, NULL, p->inputs, p->feeds, p->input_count, p->outputs, results,
                p->output_count, NULL, 0, NULL, p->status);
  check(p);
  for (int i = 0; i < p->output_count; i++) {
    tf.DeleteTensor(results[i]);
  }
}

static void close_peer(void *handle) {
  peer *p = handle;
  for (int i = 0; i < p->input_count; i++) {
    tf.DeleteTensor(p->feeds[i]);
  }
  tf.CloseSession(p->session, p->status);
  tf.DeleteSession(p->session, p->status);
  tf.DeleteGraph(p->graph);
  tf.DeleteStatus(p->status);
  free(p);
}

const raw_engine raw_tensorflow = {open_peer, run_peer, close_peer};

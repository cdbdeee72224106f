#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "engines/litert/api.h"
#include "raw.h"

enum { MOST_PORTS = 64 };

#define MORE_CALLS(X)                                                                       \
  X(lrt_status, LiteRtCreateModelFromFile, (lrt_environment *, const char *, lrt_model **)) \
  X(lrt_status, LiteRtGetModelSignature, (lrt_model *, size_t, void **))                    \
  X(lrt_status, LiteRtGetNumSignatureOutputs, (void *, size_t *))                           \
  X(lrt_status, LiteRtGetSignatureInputTensorByIndex, (void *, size_t, void **))            \
  X(lrt_status, LiteRtGetSignatureOutputTensorByIndex, (void *, size_t, void **))           \
  X(lrt_status, LiteRtGetRankedTensorType, (void *, lrt_tensor_type *))                     \
  X(lrt_status, LiteRtGetCompiledModelOutputBufferRequirements,                             \
    (lrt_compiled *, size_t, size_t, void **))                                              \
  X(lrt_status, LiteRtCreateManagedTensorBufferFromRequirements,                            \
    (lrt_environment *, const lrt_tensor_type *, void *, lrt_buffer **))

static struct {
  TN_LITERT_CALLS(TFL_MEMBER)
  MORE_CALLS(TFL_MEMBER)
} lrt;

static lrt_environment *environment;

typedef struct {
  lrt_model *model;
  lrt_options *options;
  lrt_compiled *compiled;
  size_t input_count, output_count;
  lrt_buffer *inputs[MOST_PORTS], *outputs[MOST_PORTS];
} peer;

static void fail(const char *what) {
  fprintf(stderr, "raw LiteRT: %s failed\n", what);
  exit(1);
}

#define CALL(name, ...) (lrt.name(__VA_ARGS__) == LRT_OK ? (void)0 : fail(#name))

static void start(const char *library) {
  void *handle = dlopen(library, RTLD_NOW | RTLD_LOCAL);
#define FIND(result, name, parameters)             \
  lrt.name = handle ? dlsym(handle, #name) : NULL; \
  if (!lrt.name) {                                 \
    fail("finding " #name);                        \
  }
  TN_LITERT_CALLS(FIND)
  MORE_CALLS(FIND)
  const lrt_environment_option quiet[] = {{LRT_OPTION_LOG_SEVERITY, {LRT_ANY_INT, LRT_LOG_SILENT}},
                                          {LRT_OPTION_ACCELERATORS, {LRT_ANY_INT, LRT_CPU}}};
  CALL(LiteRtCreateEnvironment, 2, quiet, &environment);
}

static void make_inputs(peer *p, void *signature, const raw_input *inputs) {
  for (size_t i = 0; i < p->input_count; i++) {
    void *tensor = NULL;
    lrt_tensor_type type = {0};
    CALL(LiteRtGetSignatureInputTensorByIndex, signature, i, &tensor);
    CALL(LiteRtGetRankedTensorType, tensor, &type);
    for (uint32_t d = 0; d < inputs[i].rank; d++) {
      type.layout.dims[d] = (int32_t)inputs[i].shape[d];
    }
    if (inputs[i].rank > 0) {
      CALL(LiteRtCompiledModelResizeInputTensorNonStrict, p->compiled, 0, i, type.layout.dims,
           inputs[i].rank);
    }
    CALL(LiteRtCreateTensorBufferFromHostMemory, &type, inputs[i].data, inputs[i].bytes, NULL,
         &p->inputs[i]);
  }
}

static void make_outputs(peer *p, void *signature) {
  lrt_layout layouts[MOST_PORTS] = {0};
  CALL(LiteRtGetCompiledModelOutputTensorLayouts, p->compiled, 0, p->output_count, layouts, true);
  for (size_t i = 0; i < p->output_count; i++) {
    void *tensor = NULL;
    void *requirements = NULL;
    lrt_tensor_type type = {0};
    CALL(LiteRtGetSignatureOutputTensorByIndex, signature, i, &tensor);
    CALL(LiteRtGetRankedTensorType, tensor, &type);
    type.layout = layouts[i];
    CALL(LiteRtGetCompiledModelOutputBufferRequirements, p->compiled, 0, i, &requirements);
    CALL(LiteRtCreateManagedTensorBufferFromRequirements, environment, &type, requirements,
         &p->outputs[i]);
  }
}

static void *open_peer(const char *library, const char *model, uint32_t threads,
                       const raw_input *inputs, size_t input_count) {
  if (!environment) {
    start(library);
  }
  peer *p = calloc(1, sizeof *p);
  char *cpu = NULL;
  if (!p || asprintf(&cpu, "num_threads = %u\n", (unsigned)threads) < 0) {
    fail("allocation");
  }
  lrt_option_block *block = NULL;
  CALL(LiteRtCreateModelFromFile, environment, model, &p->model);
  CALL(LiteRtCreateOptions, &p->options);
  CALL(LiteRtSetOptionsHardwareAccelerators, p->options, LRT_CPU);
  CALL(LiteRtCreateOpaqueOptions, "xnnpack", cpu, free, &block);
  CALL(LiteRtAddOpaqueOptions, p->options, block);
  CALL(LiteRtCreateCompiledModel, environment, p->model, p->options, &p->compiled);

  void *signature = NULL;
  CALL(LiteRtGetModelSignature, p->model, 0, &signature);
  CALL(LiteRtGetNumSignatureOutputs, signature, &p->output_count);
  p->input_count = input_count;
  if (p->input_count > MOST_PORTS || p->output_count > MOST_PORTS) {
    fail("counting inputs and outputs");
  }
  make_inputs(p, signature, inputs);
  make_outputs(p, signature);
  return p;
}

static void run_peer(void *handle) {
  peer *p = handle;
  CALL(LiteRtRunCompiledModel, p->compiled, 0, p->input_count, p->inputs, p->output_count,
       p->outputs);
}

static void close_peer(void *handle) {
  peer *p = handle;
  for (size_t i = 0; i < p->input_count; i++) {
    lrt.LiteRtDestroyTensorBuffer(p->inputs[i]);
  }
  for (size_t i = 0; i < p->output_count; i++) {
    lrt.LiteRtDestroyTensorBuffer(p->outputs[i]);
  }
  lrt.LiteRtDestroyCompiledModel(p->compiled);
  lrt.LiteRtDestroyOptions(p->options);
  lrt.LiteRtDestroyModel(p->model);
  free(p);
}

const raw_engine raw_litert = {open_peer, run_peer, close_peer};

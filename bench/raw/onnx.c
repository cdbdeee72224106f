#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "engines/onnx/api.h"
#include "raw.h"

enum { MOST_PORTS = 64, CREATE_SESSION_SLOT = 7 };

typedef struct {
  OrtSession *session;
  OrtRunOptions *options;
  size_t input_count, output_count;
  char *input_names[MOST_PORTS], *output_names[MOST_PORTS];
  OrtValue *inputs[MOST_PORTS];
  OrtValue *outputs[MOST_PORTS]; /* made by the first run, and filled by the later ones */
} peer;

static tn_ort_api ort;
static OrtStatus *(*create_session)(const OrtEnv *, const char *, const OrtSessionOptions *,
                                    OrtSession **);
static OrtEnv *env;
static OrtAllocator *heap;

static void fail(const char *why) {
  fprintf(stderr, "raw ONNX Runtime: %s\n", why);
  exit(1);
}

static void check(OrtStatus *failure) {
  if (failure) {
    fail(ort.GetErrorMessage(failure));
  }
}

static void ignore_log(void *context, unsigned severity, const char *category, const char *id,
                       const char *place, const char *message) {
  (void)context, (void)severity, (void)category, (void)id, (void)place, (void)message;
}

static void start(const char *path) {
  setenv("ORT_DISABLE_TELEMETRY", "1", 1);
  void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  const tn_ort_base *(*get_base)(void) = library ? dlsym(library, "OrtGetApiBase") : NULL;
  if (!get_base) {
    fail(dlerror());
  }
  const tn_ort_function *table = get_base()->GetApi(TN_ORT_OLDEST);
  tn__ort_fill(&ort, table, TN_ORT_OLDEST);
  create_session = (__typeof__(create_session))table[CREATE_SESSION_SLOT];
  check(ort.CreateEnvWithCustomLogger(ignore_log, NULL, TN_ORT_LOG_WARNING, "raw", &env));
  check(ort.GetAllocatorWithDefaultOptions(&heap));
}

static void *open_peer(const char *library, const char *model, uint32_t threads,
                       const raw_input *inputs, size_t input_count) {
#define BY_DTYPE(element, name, dtype) [dtype] = (element),
  static const unsigned elements[] = {TN_ORT_DTYPES(BY_DTYPE)};
  if (!env) {
    start(library);
  }
  peer *self = calloc(1, sizeof *self);
  OrtSessionOptions *options;
  OrtMemoryInfo *cpu;
  check(ort.CreateSessionOptions(&options));
  check(ort.SetIntraOpNumThreads(options, (int)threads));
  check(create_session(env, model, options, &self->session));
  ort.ReleaseSessionOptions(options);
  check(ort.CreateRunOptions(&self->options));
  check(ort.SessionGetOutputCount(self->session, &self->output_count));
  self->input_count = input_count;
  if (input_count > MOST_PORTS || self->output_count > MOST_PORTS) {
    fail("too many inputs or outputs");
  }
  check(ort.CreateCpuMemoryInfo(TN_ORT_DEVICE_ALLOCATOR, TN_ORT_DEFAULT_MEMORY, &cpu));
  for (size_t i = 0; i < input_count; i++) {
    const raw_input *input = &inputs[i];
    check(ort.SessionGetInputName(self->session, i, heap, &self->input_names[i]));
    check(ort.CreateTensorWithDataAsOrtValue(cpu, input->data, input->bytes, input->shape,
                                             input->rank, elements[input->dtype],
                                             &self->inputs[i]));
  }
  ort.ReleaseMemoryInfo(cpu);
  for (size_t i = 0; i < self->output_count; i++) {
    check(ort.SessionGetOutputName(self->session, i, heap, &self->output_names[i]));
  }
  return self;
}

static void run_peer(void *handle) {
  peer *self = handle;
  check(ort.Run(self->session, self->options, (tn_ort_names)self->input_names,
                (const OrtValue *const *)self->inputs, self->input_count,
                (tn_ort_names)self->output_names, self->output_count, self->outputs));
}

void raw_onnx_feed_back(void *handle, int runs) {
  peer *self = handle;
  OrtValue *fed[MOST_PORTS] = {0};
  for (int run = 0; run <= runs; run++) {
    OrtValue *outputs[MOST_PORTS] = {0};
    if (run < runs) {
      check(ort.Run(self->session, self->options, (tn_ort_names)self->input_names,
                    (const OrtValue *const *)(run ? fed : self->inputs), self->input_count,
                    (tn_ort_names)self->output_names, self->output_count, outputs));
    }
    for (size_t i = 0; i < self->output_count; i++) {
      ort.ReleaseValue(fed[i]);
      fed[i] = outputs[i];
    }
  }
}

static void release_ports(char **names, OrtValue **values, size_t count) {
  for (size_t i = 0; i < count; i++) {
    ((tn_ort_allocator *)heap)->Free(heap, names[i]);
    ort.ReleaseValue(values[i]);
  }
}

static void close_peer(void *handle) {
  peer *self = handle;
  release_ports(self->input_names, self->inputs, self->input_count);
  release_ports(self->output_names, self->outputs, self->output_count);
  ort.ReleaseRunOptions(self->options);
  ort.ReleaseSession(self->session);
  free(self);
}

const raw_engine raw_onnx = {open_peer, run_peer, close_peer};

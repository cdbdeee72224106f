#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "engines/tflite/api.h"
#include "raw.h"

enum { MOST_INPUTS = 64 };

#define MORE_CALLS(X)                                                             \
  X(tfl_model *, TfLiteModelCreateFromFile, (const char *))                       \
  X(void, TfLiteInterpreterOptionsAddDelegate, (tfl_options *, tfl_delegate *))   \
  X(tfl_status, TfLiteTensorCopyFromBuffer, (tfl_tensor *, const void *, size_t)) \
  X(tfl_delegate_options, TfLiteXNNPackDelegateOptionsDefault, (void))            \
  X(tfl_delegate *, TfLiteXNNPackDelegateCreate, (const tfl_delegate_options *))  \
  X(void, TfLiteXNNPackDelegateDelete, (tfl_delegate *))

static struct {
  TN_TFLITE_NEEDED(TFL_MEMBER)
  MORE_CALLS(TFL_MEMBER)
} lite;

typedef struct {
  tfl_model *model;
  tfl_delegate *xnnpack;
  tfl_interpreter *interpreter;
  size_t input_count;
  raw_input inputs[MOST_INPUTS];
  tfl_tensor *tensors[MOST_INPUTS];
} peer;

static void check(bool done, const char *what) {
  if (!done) {
    fprintf(stderr, "raw TFLite: cannot %s\n", what);
    exit(1);
  }
}

static void *open_peer(const char *library, const char *model, uint32_t threads,
                       const raw_input *inputs, size_t input_count) {
  void *handle = dlopen(library, RTLD_NOW | RTLD_LOCAL);
  peer *p = calloc(1, sizeof *p);
  check(handle && p && input_count <= MOST_INPUTS, "start");
#define FIND(result, name, parameters) \
  lite.name = dlsym(handle, #name);    \
  check(lite.name, "find " #name);
  TN_TFLITE_NEEDED(FIND)
  MORE_CALLS(FIND)

  p->model = lite.TfLiteModelCreateFromFile(model);
  check(p->model, "read the model");
  tfl_delegate_options settings = lite.TfLiteXNNPackDelegateOptionsDefault();
  settings.xnnpack.threads = (int32_t)threads;
  p->xnnpack = lite.TfLiteXNNPackDelegateCreate(&settings);
  tfl_options *options = lite.TfLiteInterpreterOptionsCreate();
  lite.TfLiteInterpreterOptionsSetNumThreads(options, (int32_t)threads);
  lite.TfLiteInterpreterOptionsAddDelegate(options, p->xnnpack);
  p->interpreter = lite.TfLiteInterpreterCreate(p->model, options);
  lite.TfLiteInterpreterOptionsDelete(options);
  check(p->interpreter, "create an interpreter");

  for (size_t i = 0; i < input_count; i++) {
    int dims[TN_MAX_RANK];
    for (uint32_t d = 0; d < inputs[i].rank; d++) {
      dims[d] = (int)inputs[i].shape[d];
    }
    check(lite.TfLiteInterpreterResizeInputTensor(p->interpreter, (int32_t)i, dims,
                                                  (int32_t)inputs[i].rank) == TFL_OK,
          "resize");
  }
  check(lite.TfLiteInterpreterAllocateTensors(p->interpreter) == TFL_OK, "allocate");
  p->input_count = input_count;
  for (size_t i = 0; i < input_count; i++) {
    p->inputs[i] = inputs[i];
    p->tensors[i] = lite.TfLiteInterpreterGetInputTensor(p->interpreter, (int32_t)i);
  }
  return p;
}

/* The outputs stay in the interpreter, where a caller would read them. */
static void run_peer(void *handle) {
  peer *p = handle;
  for (size_t i = 0; i < p->input_count; i++) {
    check(lite.TfLiteTensorCopyFromBuffer(p->tensors[i], p->inputs[i].data, p->inputs[i].bytes) ==
              TFL_OK,
          "feed");
  }
  check(lite.TfLiteInterpreterInvoke(p->interpreter) == TFL_OK, "run");
}

static void close_peer(void *handle) {
  peer *p = handle;
  lite.TfLiteInterpreterDelete(p->interpreter);
  lite.TfLiteXNNPackDelegateDelete(p->xnnpack);
  lite.TfLiteModelDelete(p->model);
  free(p);
}

const raw_engine raw_tflite = {open_peer, run_peer, close_peer};

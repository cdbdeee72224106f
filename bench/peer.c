#include <string.h>

#include "bench.h"
#include "raw/raw.h"

peer peer_open(const session *inputs, uint32_t threads) {
  static const struct {
    const char *name;
    const raw_engine *engine;
  } engines[] = {{"onnx", &raw_onnx},
                 {"tflite", &raw_tflite},
                 {"litert", &raw_litert},
                 {"tensorflow", &raw_tensorflow}};
  const workload *work = inputs->work;
  size_t found = 0;
  while (found < 3 && strcmp(engines[found].name, work->engine) != 0) {
    found++;
  }
  tn_error error;
  raw_input feeds[MOST_INPUTS];
  for (size_t i = 0; i < inputs->run.input_count; i++) {
    tn_value_info info = {.size = sizeof info};
    must(tn_value_get(inputs->inputs[i].value, &info, &error), &error);
    feeds[i] =
        (raw_input){work->inputs[i], info.dtype, info.rank, info.shape, info.data, info.bytes};
  }
  tn_engine_info *library = NULL;
  must(tn_engine_start(work->engine, NULL, &library, &error), &error);
  const raw_engine *engine = engines[found].engine;
  void *handle =
      engine->open(library->library, workload_path(work), threads, feeds, inputs->run.input_count);
  tn_free(library);
  return (peer){engine, handle};
}

void peer_run(void *self) {
  const peer *raw = self;
  ((const raw_engine *)raw->engine)->run(raw->handle);
}

void peer_close(peer *self) { ((const raw_engine *)self->engine)->close(self->handle); }

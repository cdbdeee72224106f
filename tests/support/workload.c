#include "support/workload.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/process.h"

#define FLOATS(...) \
  TN_FLOAT32, sizeof((int[]){__VA_ARGS__}) / sizeof(int), { __VA_ARGS__ }
#define TOKENS \
  { "input_ids", "attention_mask", "token_type_ids" }

/* clang-format off */
static const workload workloads[] = {
  {"Pose", "tflite", "models/pose_landmark_heavy.tflite", FLOATS(1, 256, 256, 3), {"input_1"}},
  {"OCR", "onnx", "models/ocr_det.onnx", FLOATS(1, 3, 960, 960), {"x"}},
  {"MiniLM", "onnx", "models/minilm.onnx", TN_INT64, 2, {32, 64}, TOKENS},
  {"Pose on LiteRT", "litert", "models/pose_landmark_heavy.tflite", FLOATS(1, 256, 256, 3), {"input_1"}},
#define LARGE_COUNT 4
  {"Pose full", "tflite", "models/pose_landmark_full.tflite", FLOATS(1, 256, 256, 3), {"input_1"}},
  {"Pose lite", "tflite", "models/pose_landmark_lite.tflite", FLOATS(1, 256, 256, 3), {"input_1"}},
  {"Hand", "tflite", "models/hand_landmark_full.tflite", FLOATS(1, 224, 224, 3), {"input_1"}},
  {"Hand lite", "tflite", "models/hand_landmark_lite.tflite", FLOATS(1, 224, 224, 3), {"input_1"}},
  {"Face", "tflite", "models/face_detection_full_range.tflite", FLOATS(1, 192, 192, 3), {"input"}},
  {"OCR recognition", "onnx", "models/ocr_rec.onnx", FLOATS(1, 3, 48, 320), {"x"}},
#define REAL_COUNT 10
  {"64 MiB on TensorFlow", "tensorflow", "made/big.savedmodel", FLOATS(1, 512), {"x"}},
  {"Tiny", "onnx", "models/tiny.onnx", FLOATS(3, 4, 5), {"x", "y"}},
  {"Tiny on TFLite", "tflite", "made/batch.tflite", FLOATS(1, 3), {"x"}},
  {"Tiny on LiteRT", "litert", "made/batch.tflite", FLOATS(1, 3), {"x"}},
  {"Tiny on TensorFlow", "tensorflow", "made/batch.savedmodel", FLOATS(1, 3), {"x"}},
  {"OCR classifier", "onnx", "models/ocr_cls.onnx", FLOATS(1, 3, 48, 192), {"x"}},
  {"OCR of a small image", "onnx", "models/ocr_det.onnx", FLOATS(1, 3, 480, 480), {"x"}},
  {"Resizable", "tflite", "made/scratch.tflite", FLOATS(32768), {"x"}},
  {0},
};
/* clang-format on */

const workload *workload_named(const char *title) {
  for (const workload *work = workloads; work->title; work++) {
    if (strcmp(work->title, title) == 0) {
      return work;
    }
  }
  fprintf(stderr, "There is no workload \"%s\".\n", title);
  exit(2);
}

const workload *tiny_beside(const workload *work) {
  const workload *tiny = workload_named("Tiny");
  while (strcmp(tiny->engine, work->engine) != 0) {
    tiny++;
  }
  return tiny;
}

const char *workload_path(const workload *work) {
  static _Thread_local char path[1024];
  const char *folder = getenv("TENURE_DEV");
  snprintf(path, sizeof path, "%s/%s", folder ? folder : "$TENURE_DEV", work->file);
  return path;
}

void must(tn_status status, const tn_error *error) {
  if (status != TN_OK) {
    fprintf(stderr, "%s: %s\n", tn_status_name(status), error->message);
    exit(1);
  }
}

static tn_value_info info_of(tn_value value) {
  tn_error error;
  tn_value_info info = {.size = sizeof info};
  must(tn_value_get(value, &info, &error), &error);
  return info;
}

void session_prepare(session *self, const workload *work) {
  *self = (session){.work = work};
  self->run = (tn_run){.size = sizeof(tn_run), .inputs = self->inputs, .outputs = self->outputs};
  for (size_t i = 0; i < MOST_INPUTS && work->inputs[i]; i++, self->run.input_count++) {
    tn_error error;
    tn_tensor_options options = {
        .size = sizeof options, .dtype = work->dtype, .rank = work->rank, .shape = work->shape};
    must(tn_tensor_create(&options, &self->inputs[i].value, &error), &error);
    self->inputs[i].name = work->inputs[i];
    tn_value_info info = info_of(self->inputs[i].value);
    for (size_t j = 0; j < info.count; j++) {
      if (work->dtype == TN_FLOAT32) {
        ((float *)info.data)[j] = (float)(j * 7919 % 256) / 256;
      } else {
        ((int64_t *)info.data)[j] = i == 0 ? 1000 + (int64_t)(j * 7919 % 20000) : i == 1;
      }
    }
  }
}

void session_load(session *self, uint32_t threads, uint32_t flags) {
  tn_error error;
  tn_info *info = NULL;
  tn_load_options options = {.size = sizeof options,
                             .path = workload_path(self->work),
                             .engine = self->work->engine,
                             .threads = threads,
                             .flags = flags};
  must(tn_model_load(&options, &self->model, &error), &error);
  must(tn_model_info(self->model, &info, &error), &error);
  self->run.output_count = info->default_signature->output_count;
  tn_free(info);
}

tn_status session_try(const session *self, uint64_t *digest, tn_error *error) {
  session own = *self;
  own.run.inputs = own.inputs;
  own.run.outputs = own.outputs;
  tn_status status = tn_model_run(own.model, &own.run, error);
  *digest = 0;
  for (size_t i = 0; status == TN_OK && i < own.run.output_count; i++) {
    tn_value_info info = info_of(own.outputs[i].value);
    for (size_t j = 0; j < info.bytes; j++) {
      *digest = *digest * 1099511628211ULL + ((const uint8_t *)info.data)[j];
    }
    tn_value_release(own.outputs[i].value);
  }
  return status;
}

uint64_t session_run(const session *self) {
  tn_error error;
  uint64_t digest = 0;
  must(session_try(self, &digest, &error), &error);
  return digest;
}

void session_end(session *self) {
  tn_model_dispose(self->model, 0);
  for (size_t i = 0; i < MOST_INPUTS + MOST_OUTPUTS; i++) {
    tn_value_release((i < MOST_INPUTS ? self->inputs[i] : self->outputs[i - MOST_INPUTS]).value);
  }
}

void cycle(const workload *work, uint32_t threads) {
  session once;
  session_prepare(&once, work);
  session_load(&once, threads, 0);
  session_run(&once);
  session_end(&once);
}

#ifndef _WIN32 /* whose peak cannot be reset */
static int descending(const void *first, const void *second) {
  return (*(const double *)first < *(const double *)second) -
         (*(const double *)first > *(const double *)second);
}

rotation rotate_under_budget(int runs, bool small) {
  enum { MODELS = 20 };
  const workload *kinds = small ? workloads + LARGE_COUNT : workloads;
  int kind_count = small ? REAL_COUNT - LARGE_COUNT : REAL_COUNT;
  static session sessions[MODELS];
  uint64_t answers[REAL_COUNT] = {0};
  double sizes[REAL_COUNT] = {0};
  rotation result = {0};
  for (int i = 0; i < MODELS; i++) {
    session_prepare(&sessions[i], &kinds[i % kind_count]);
    cycle(tiny_beside(sessions[i].work), 1);
  }
  int64_t baseline = resident_bytes();
  for (int i = 0; i < kind_count; i++) {
    session_load(&sessions[i], 1, 0);
    answers[i] = session_run(&sessions[i]);
    sizes[i] = (double)(resident_bytes() - baseline);
    tn_model_dispose(sessions[i].model, 0);
    sessions[i].model.id = 0;
  }
  for (int i = 0; i < MODELS; i++) {
    result.unbudgeted += sizes[i % kind_count];
  }
  qsort(sizes, (size_t)kind_count, sizeof *sizes, descending);
  result.budget = sizes[0] + sizes[1] + sizes[2];

  tn_error error;
  tn_memory inputs = {.size = sizeof inputs};
  must(tn_process_memory(&inputs, &error), &error);
  must(tn_set_budget((uint64_t)result.budget + inputs.total.now, 0, &error), &error);
  reset_peak();
  unsigned seed = 3;
  for (int run = 0; run < runs; run++) {
    int i = run < MODELS ? run * 7 % MODELS : rand_r(&seed) % MODELS;
    if (!sessions[i].model.id) {
      session_load(&sessions[i], 1, 0);
    }
    result.wrong_answers += session_run(&sessions[i]) != answers[i % kind_count];
  }
  result.peak = (double)(peak_resident_bytes() - baseline);
  must(tn_set_budget(0, 0, &error), &error);
  for (int i = 0; i < MODELS; i++) {
    session_end(&sessions[i]);
  }
  return result;
}
#endif

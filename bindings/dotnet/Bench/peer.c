/* The benchmark's peer: the same runs as a loop in C, on the same model and library. */
#include <tenure.h>
#include <time.h>

enum { MOST = 8 };

static tn_info *info;
static tn_io inputs[MOST];
static tn_io outputs[MOST];
static tn_run run = {.size = sizeof run, .inputs = inputs, .outputs = outputs};

/* Of the whole process, so that the collector's and the finalizers' work counts too. */
double peer_cpu_microseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
  return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static void release(tn_io *ios, size_t count) {
  for (size_t i = 0; i < count; i++) {
    tn_value_release(ios[i].value);
    ios[i].value.id = 0;
  }
}

/* Makes zeros of one shape for every input. Inputs and outputs go by name, as on the .NET side. */
tn_status peer_prepare(tn_model model, const int64_t *shape, uint32_t rank, size_t bytes) {
  release(inputs, run.input_count);
  release(outputs, run.output_count);
  tn_free(info);
  tn_status status = tn_model_info(model, &info, NULL);
  if (status != TN_OK) {
    return status;
  }
  const tn_signature *signature = info->default_signature;
  if (signature->input_count > MOST || signature->output_count > MOST) {
    return TN_UNSUPPORTED;
  }
  run.input_count = signature->input_count;
  run.output_count = signature->output_count;
  tn_tensor_options zeros = {.size = sizeof zeros,
                             .dtype = TN_FLOAT32,
                             .rank = rank,
                             .shape = shape,
                             .buffer.bytes = bytes};
  for (size_t i = 0; i < run.input_count && status == TN_OK; i++) {
    inputs[i].name = signature->inputs[i]->name;
    status = tn_tensor_create(&zeros, &inputs[i].value, NULL);
  }
  for (size_t i = 0; i < run.output_count; i++) {
    outputs[i].name = signature->outputs[i]->name;
  }
  return status;
}

/* With `reuse`, the first run's outputs receive those of the later ones. */
tn_status peer_run(tn_model model, int times, int reuse) {
  tn_error error;
  for (int i = 0; i < times; i++) {
    if (!reuse) {
      release(outputs, run.output_count);
    }
    if (tn_model_run(model, &run, &error) != TN_OK) {
      return error.status;
    }
  }
  return TN_OK;
}

/* Feeds [[1, 2, 3]] to a model with one float32 input and output, and gives the memory back. */
#include <stdio.h>
#include <tenure.h>

int main(int argc, char **argv) {
  float numbers[] = {1, 2, 3};
  tn_load_options load = {.size = sizeof load, .path = argc > 1 ? argv[1] : "model.onnx"};
  tn_tensor_options tensor = {.size = sizeof tensor,
                              .dtype = TN_FLOAT32,
                              .rank = 2,
                              .shape = (int64_t[]){1, 3},
                              .buffer = {.data = numbers, .bytes = sizeof numbers}};
  tn_io input = {0}, output = {0}; /* no name: the first of each */
  tn_run run = {.size = sizeof run,
                .inputs = &input,
                .input_count = 1,
                .outputs = &output,
                .output_count = 1};
  tn_value_info result = {.size = sizeof result};
  tn_model model = {0};
  tn_error error;

  bool ok = tn_model_load(&load, &model, &error) == TN_OK &&
            tn_tensor_create(&tensor, &input.value, &error) == TN_OK &&
            tn_model_run(model, &run, &error) == TN_OK &&
            tn_value_get(output.value, &result, &error) == TN_OK;
  tn_model_dispose(model, 0); /* the system has the memory back, and the output is still valid */

  if (ok) {
    for (size_t i = 0; result.dtype == TN_FLOAT32 && i < result.count; i++) {
      printf("%g\n", ((float *)result.data)[i]);
    }
    tn_model_trim(model, &error); /* a dead handle is an error, never a crash */
  }
  fprintf(stderr, "%s: %s\n", tn_status_name(error.status), error.message);
  tn_value_release(input.value);
  tn_value_release(output.value);
  return ok ? 0 : 1;
}

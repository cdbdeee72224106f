#include "session.h"

#include <stdlib.h>

#include "inputs.h"
#include "text.h"
#include "values.h"

bool session_load(session *self, const options *given, tn_error *error) {
  return tn_model_load(&given->load, &self->model, error) == TN_OK &&
         tn_model_info(self->model, &self->info, error) == TN_OK;
}

bool session_prepare(session *self, const options *given, tn_error *error) {
  const tn_signature *signature = NULL;
  if (tn_info_signature(self->info, given->signature, &signature, error) != TN_OK) {
    return given->signature ? false : fail(error, "%s Use --signature KEY.", error->message);
  }
  size_t output_count = given->outputs.count ? given->outputs.count : signature->output_count;
  tn_run *run = &self->run;
  *run =
      (tn_run){.size = sizeof *run,
               .signature = given->signature,
               .inputs = allocate(signature->input_count + signature->weight_count, sizeof(tn_io)),
               .outputs = allocate(output_count, sizeof(tn_io)),
               .output_count = output_count,
               .timeout_ms = given->timeout_ms,
               .settings = given->run_settings.items,
               .setting_count = given->run_settings.count};
  for (size_t i = 0; i < output_count; i++) {
    size_t position = i;
    if (given->outputs.count &&
        tn_signature_find(signature, true, given->outputs.items[i], &position, error) != TN_OK) {
      return false;
    }
    run->outputs[i].name = signature->outputs[position]->name;
  }
  if (!make_inputs(given, signature, run->inputs, &run->input_count, &self->guessed_shape, error)) {
    return false;
  }
  for (size_t i = 0; i < run->input_count; i++) {
    const tn_spec *spec = NULL;
    tn_signature_input(signature, run->inputs[i].name, &spec, NULL);
    self->other_rank |=
        spec->rank > 0 && (uint32_t)spec->rank != look_at(run->inputs[i].value).rank;
  }
  return true;
}

bool session_run(session *self, tn_error *error) {
  tn_status status = tn_model_run(self->model, &self->run, error);
  if (status == TN_ENGINE_FAILED && self->guessed_shape) {
    return fail(error, "%s\nFree dimensions were taken as 1; set them with --shape NAME=1x3x8x8.",
                error->message);
  }
  if (status == TN_INVALID_ARGUMENT && self->other_rank) {
    return fail(error, "%s --shape can reshape an input.", error->message);
  }
  return status == TN_OK;
}

static void release_all(tn_io *values, size_t count) {
  for (size_t i = 0; i < count; i++) {
    tn_value_release(values[i].value);
    values[i].value = (tn_value){0};
  }
}

void session_release_outputs(session *self) {
  release_all(self->run.outputs, self->run.output_count);
}

void session_release_values(session *self) {
  session_release_outputs(self);
  release_all(self->run.inputs, self->run.input_count);
  free(self->run.inputs);
  free(self->run.outputs);
  self->run = (tn_run){0};
}

void session_close(session *self) {
  session_release_values(self);
  tn_free(self->info);
  tn_model_dispose(self->model, 0);
  *self = (session){0};
}

/* The error for a failed run. Where the caller's own output did not fit, only the engine's words
 * tell the shape that it needs. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "engines/onnx/instance.h"

/* From "{2,3}" after one of the engine's phrases. -1 if there is none. */
static int32_t needed_shape(const char *words, int64_t shape[TN_MAX_RANK]) {
  const char *at = strstr(words, "output shape for this run is {");
  at = at ? at : strstr(words, "Requested shape:{");
  if (!at) {
    return -1;
  }
  int32_t rank = 0;
  char *end = (char *)strchr(at, '{');
  while (rank < TN_MAX_RANK && (*end == '{' || *end == ',') && end[1] != '}') {
    shape[rank++] = strtoll(end + 1, &end, 10);
  }
  return rank;
}

tn_status tn__ort_run_failure(const tn_ort_instance *instance, const tn_call *call,
                              OrtStatus *failure, tn_error *error) {
  const char *words = tn__ort.GetErrorMessage(failure);
  const tn_fetch *last = NULL, *named = NULL;
  size_t handed = 0;
  for (size_t i = 0; i < call->output_count; i++) {
    const tn_fetch *fetch = &call->outputs[i];
    if (fetch->into && fetch->result) {
      char phrase[256];
      snprintf(phrase, sizeof phrase, "for output '%s'", instance->outputs[fetch->index].name);
      named = strstr(words, phrase) ? fetch : named;
      last = fetch;
      handed++;
    }
  }
  int64_t shape[TN_MAX_RANK];
  int32_t rank = needed_shape(words, shape);
  if (!handed || (rank < 0 && !strstr(words, "Tensor size mismatch"))) {
    return tn__ort_fail(failure, TN_ENGINE_FAILED, "ONNX Runtime could not run the model", error);
  }
  const tn_fetch *misfit = handed == 1 ? last : named;
  if (!misfit || rank < 0) {
    return tn__ort_fail(failure, TN_INVALID_ARGUMENT,
                        "An output was given a tensor of the wrong shape", error);
  }
  tn__ort.ReleaseStatus(failure);
  const char *dtype = tn_dtype_name(misfit->into->dtype);
  return tn__fail(error, TN_INVALID_ARGUMENT, "Output \"%s\" was given %s %s, but needs %s %s.",
                  instance->outputs[misfit->index].name, dtype,
                  tn__shape_text((int32_t)misfit->into->rank, misfit->into->shape).text, dtype,
                  tn__shape_text(rank, shape).text);
}

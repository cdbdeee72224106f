#include "engines/tflite_shared/tensors.h"

#include <string.h>

/* Recent XNNPACK copies a new shape into an array of this size, unchecked. */
#define MOST_NEW_RANK 6

tn_status tn__tflite_dims(const tfl_tensor *tensor, const tn_datum *value, const char *name,
                          int dims[TN_MAX_RANK], tn_error *error) {
  if (value->rank > MOST_NEW_RANK && (int)value->rank != tensor->dims->size) {
    return tn__fail(error, TN_UNSUPPORTED,
                    "Input '%s' has %u dimensions, but one of unknown rank in a .tflite model "
                    "takes at most %d.",
                    name, (unsigned)value->rank, MOST_NEW_RANK);
  }
  bool fits = value->count <= INT32_MAX;
  for (uint32_t i = 0; i < value->rank; i++) {
    fits &= value->shape[i] <= INT32_MAX;
    dims[i] = (int)value->shape[i];
  }
  return fits ? TN_OK
              : tn__fail(error, TN_INVALID_ARGUMENT,
                         "Input '%s' has the shape %s, but a .tflite model takes at most "
                         "2147483647 elements.",
                         name, tn__shape_text((int32_t)value->rank, value->shape).text);
}

tn_status tn__tflite_packed_size(const tn_datum *strings, const char *name, size_t *bytes,
                                 tn_error *error) {
  const tn_string *each = strings->data;
  uint64_t total = sizeof(int32_t) * ((uint64_t)strings->count + 2);
  for (size_t i = 0; i < strings->count; i++) {
    total += each[i].length;
  }
  *bytes = (size_t)total;
  return total <= INT32_MAX
             ? TN_OK
             : tn__fail(error, TN_INVALID_ARGUMENT,
                        "Input '%s' has over 2 GiB of text, which a .tflite model cannot take.",
                        name);
}

void tn__tflite_pack(const tn_datum *strings, void *into) {
  const tn_string *each = strings->data;
  int32_t *words = into;
  size_t at = sizeof(int32_t) * (strings->count + 2);
  words[0] = (int32_t)strings->count;
  for (size_t i = 0; i < strings->count; i++) {
    words[i + 1] = (int32_t)at;
    memcpy((char *)into + at, each[i].data, each[i].length);
    at += each[i].length;
  }
  words[strings->count + 1] = (int32_t)at;
}

static tn_status incomplete(const tn_tflite_port *port, tn_error *error) {
  return tn__fail(error, TN_ENGINE_FAILED,
                  "The engine left output '%s' with less data than its shape needs.", port->name);
}

static size_t word_at(const tfl_tensor *tensor, size_t index) {
  uint32_t word;
  memcpy(&word, (const char *)tensor->data + index * sizeof word, sizeof word);
  return word;
}

static tn_status read_shape(const tfl_tensor *tensor, const tn_tflite_port *port,
                            int64_t shape[TN_MAX_RANK], tn_error *error) {
  if (!tensor->dims || tensor->dims->size > TN_MAX_RANK) {
    return tn__fail(error, TN_UNSUPPORTED, "Output '%s' has no shape of at most %d dimensions.",
                    port->name, TN_MAX_RANK);
  }
  for (int i = 0; i < tensor->dims->size; i++) {
    shape[i] = tensor->dims->data[i];
  }
  return TN_OK;
}

static tn_status fetch_strings(const tfl_tensor *tensor, const tn_tflite_port *port,
                               tn_fetch *fetch, tn_error *error) {
  int64_t shape[TN_MAX_RANK];
  TN_TRY(read_shape(tensor, port, shape, error));
  uint32_t rank = (uint32_t)tensor->dims->size;
  size_t count = 0;
  size_t bytes = 0;
  TN_TRY(tn__tensor_size(TN_STRING, rank, shape, &count, &bytes, error));
  if (count > 0 &&
      (!tensor->data || tensor->bytes / 4 < count + 2 || word_at(tensor, 0) != count)) {
    return incomplete(port, error);
  }
  tn_string *strings = tn__alloc(count, sizeof *strings);
  if (!strings) {
    return tn__no_memory(error);
  }
  bool sound = true;
  for (size_t i = 0; sound && i < count; i++) {
    size_t start = word_at(tensor, i + 1);
    size_t end = word_at(tensor, i + 2);
    sound = start <= end && end <= tensor->bytes;
    strings[i] = (tn_string){(const char *)tensor->data + (sound ? start : 0), end - start};
  }
  tn_status status = sound ? tn__tensor_of_strings(rank, shape, strings, &fetch->result, error)
                           : incomplete(port, error);
  tn__free(strings);
  return status;
}

tn_status tn__tflite_make_result(const tfl_tensor *tensor, const tn_tflite_port *port,
                                 tn_fetch *fetch, tn_error *error) {
  int64_t shape[TN_MAX_RANK];
  TN_TRY(read_shape(tensor, port, shape, error));
  return tn__fetch_tensor(fetch, port->dtype, (uint32_t)tensor->dims->size, shape, error);
}

tn_status tn__tflite_fetch(const tfl_tensor *tensor, const tn_tflite_port *port, tn_fetch *fetch,
                           tn_error *error) {
  fetch->copied = true;
  if (port->dtype == TN_STRING) {
    return fetch_strings(tensor, port, fetch, error);
  }
  if (!fetch->result) {
    TN_TRY(tn__tflite_make_result(tensor, port, fetch, error));
  }
  size_t bytes = fetch->result->bytes;
  if (bytes > 0) {
    if (!tensor->data || tensor->bytes < bytes) {
      return incomplete(port, error);
    }
    memcpy(fetch->result->data, tensor->data, bytes);
  }
  return TN_OK;
}

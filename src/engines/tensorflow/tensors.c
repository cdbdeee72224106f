#include "engines/tensorflow/tensors.h"

#include <string.h>

/* Below this a copy costs less than keeping TensorFlow's tensor. */
#define WORTH_KEEPING 4096

static TF_TString *string_at(void *strings, size_t position) {
  return (TF_TString *)((char *)strings + position * TN_TF_STRING_BYTES);
}

/* ---- Types under a byte, to each of which TensorFlow gives a whole one --------------------------
 */

static void spread(uint8_t *bytes, const tn_datum *packed, size_t bits) {
  const uint8_t *source = packed->data;
  for (size_t i = 0; i < packed->count; i++) {
    bytes[i] = (uint8_t)((source[i * bits / 8] >> (i * bits % 8)) & ((1U << bits) - 1));
  }
}

static void pack(tn_datum *packed, const uint8_t *bytes, size_t bits) {
  uint8_t *target = memset(packed->data, 0, packed->bytes);
  for (size_t i = 0; i < packed->count; i++) {
    target[i * bits / 8] |= (uint8_t)((bytes[i] & ((1U << bits) - 1)) << (i * bits % 8));
  }
}

/* ---- In ---------------------------------------------------------------------------------------
 */

/* TensorFlow calls one of these once, on any thread, when its last use of the buffer ends. */

static void leave_alone(void *data, size_t bytes, void *block) {
  (void)data, (void)bytes, (void)block;
}

static void free_copy(void *data, size_t bytes, void *block) {
  (void)data, (void)bytes;
  tn__free(block);
}

static void free_strings(void *data, size_t bytes, void *block) {
  for (size_t i = 0; i < bytes / TN_TF_STRING_BYTES; i++) {
    tn__tf.StringDealloc(string_at(data, i));
  }
  tn__free(block);
}

static TF_Tensor *copy_in(const tn_datum *value, unsigned type) {
  bool strings = value->dtype == TN_STRING;
  size_t bits = tn_dtype_bits(value->dtype);
  size_t bytes = strings    ? value->count * TN_TF_STRING_BYTES
                 : bits < 8 ? value->count
                            : value->bytes;
  uint8_t *block = tn__alloc_dirty(bytes + TN_ALIGNMENT);
  if (!block) {
    return NULL;
  }
  uint8_t *data = block + (TN_ALIGNMENT - (uintptr_t)block % TN_ALIGNMENT);
  if (strings) {
    const tn_string *source = value->data;
    for (size_t i = 0; i < value->count; i++) {
      tn__tf.StringInit(string_at(data, i));
      tn__tf.StringCopy(string_at(data, i), source[i].data, source[i].length);
    }
  } else if (bits < 8) {
    spread(data, value, bits);
  } else {
    memcpy(data, value->data, bytes);
  }
  return tn__tf.NewTensor(type, value->shape, (int)value->rank, data, bytes,
                          strings ? free_strings : free_copy, block);
}

tn_status tn__tf_feed(tn_feed *feed, unsigned type, const tn_tf_effects *effects,
                      TF_Tensor **tensor, tn_error *error) {
  const tn_datum *value = feed->value;
  if (tn__fault()) {
    return tn__no_memory(error);
  }
  /* Assigning an input to a variable shares its buffer, which would outlive the run. */
  if (effects->writes_state || effects->writes_inputs || value->dtype == TN_STRING ||
      tn_dtype_bits(value->dtype) < 8) {
    *tensor = copy_in(value, type);
  } else {
    *tensor = tn__tf.NewTensor(type, value->shape, (int)value->rank, value->data, value->bytes,
                               leave_alone, NULL);
  }
  if (!*tensor) {
    return tn__no_memory(error);
  }
  /* TF_NewTensor itself copies what is not aligned to its liking. */
  feed->copied = value->count > 0 && tn__tf.TensorData(*tensor) != value->data;
  return TN_OK;
}

/* ---- Out --------------------------------------------------------------------------------------
 */

static tn_status copy_strings_out(tn_fetch *fetch, void *data, uint32_t rank, const int64_t *shape,
                                  size_t count, tn_error *error) {
  tn_string *strings = tn__alloc(count, sizeof *strings);
  if (!strings) {
    return tn__no_memory(error);
  }
  for (size_t i = 0; i < count; i++) {
    const TF_TString *string = string_at(data, i);
    strings[i] = (tn_string){tn__tf.StringGetDataPointer(string), tn__tf.StringGetSize(string)};
  }
  tn_status status = tn__tensor_of_strings(rank, shape, strings, &fetch->result, error);
  tn__free(strings);
  return status;
}

static void delete_tensor(void *tensor) { tn__tf.DeleteTensor(tensor); }

/* A tensor that can be moved shares its buffer with no feed, variable, constant or other output.
 * It could still be a small part of that buffer, which only the graph can rule out. */
static bool is_alone(TF_Tensor *tensor, uint64_t shared_types) {
  return !(shared_types >> (tn__tf.TensorType(tensor) % 64) & 1) && tn__tf.TensorMaybeMove(tensor);
}

tn_status tn__tf_fetch(tn_fetch *fetch, TF_Tensor **tensor, uint64_t shared_types,
                       tn_error *error) {
  tn_dtype dtype = *tensor ? tn__tf_dtype(tn__tf.TensorType(*tensor)) : TN_DTYPE_UNKNOWN;
  if (dtype == TN_DTYPE_UNKNOWN) {
    return tn__fail(error, TN_UNSUPPORTED,
                    "An output is a resource, a variant or another value that cannot leave "
                    "TensorFlow. Ask for the other outputs by name.");
  }
  uint32_t rank = (uint32_t)tn__tf.NumDims(*tensor);
  int64_t shape[TN_MAX_RANK];
  for (uint32_t i = 0; i < rank && i < TN_MAX_RANK; i++) {
    shape[i] = tn__tf.Dim(*tensor, (int)i);
  }
  size_t count = 0;
  size_t bytes = 0;
  TN_TRY(tn__tensor_size(dtype, rank, shape, &count, &bytes, error));
  void *data = count ? tn__tf.TensorData(*tensor) : NULL;
  size_t bits = tn_dtype_bits(dtype);
  if (dtype != TN_STRING && bits >= 8 && bytes >= WORTH_KEEPING && !fetch->into &&
      is_alone(*tensor, shared_types)) {
    TF_Tensor *kept = *tensor;
    *tensor = NULL;
    return tn__tensor_of_engine(dtype, rank, shape, data, delete_tensor, kept, &fetch->result,
                                error);
  }
  fetch->copied = count > 0;
  if (dtype == TN_STRING) {
    return copy_strings_out(fetch, data, rank, shape, count, error);
  }
  TN_TRY(tn__fetch_tensor(fetch, dtype, rank, shape, error));
  if (data && bits < 8) {
    pack(fetch->result, data, bits);
  } else if (data) {
    memcpy(fetch->result->data, data, bytes);
  }
  return TN_OK;
}

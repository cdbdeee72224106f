/* Tensors that take their shape, their dtype or both from a spec. */
#include "base/queue.h"

enum { SPEC_FLAGS = TN_TENSOR_FLAT | TN_TENSOR_CONVERT };

/* The elements of a spec with no free dimension, or else SIZE_MAX. */
static size_t fixed_count(const tn_spec *spec) {
  size_t count = spec->rank < 0 ? SIZE_MAX : 1;
  for (int32_t i = 0; i < spec->rank; i++) {
    if (spec->shape[i] < 0 || __builtin_mul_overflow(count, spec->shape[i], &count)) {
      return SIZE_MAX;
    }
  }
  return count;
}

static tn_status shape_flat(const tn_spec *spec, tn_tensor_options *options, int64_t *shape,
                            tn_error *error) {
  size_t bytes = options->buffer.bytes;
  size_t bits = options->dtype == TN_STRING ? 8 * sizeof(tn_string) : tn_dtype_bits(options->dtype);
  size_t count = !bits ? 0 : bits < 8 ? bytes * (8 / bits) : bytes / (bits / 8);
  bool right_dtype = spec->dtype == options->dtype || (options->flags & TN_TENSOR_CONVERT);
  bool ragged = bits > 8 && bytes % (bits / 8);
  if (ragged && right_dtype && fixed_count(spec) < SIZE_MAX / bits) {
    return tn__fail(error, TN_INVALID_ARGUMENT,
                    "\"%s\" needs %zu elements in %zu bytes, but %zu bytes were given.",
                    options->name, fixed_count(spec), fixed_count(spec) * (bits / 8), bytes);
  }
  if (ragged) {
    return tn__fail(error, TN_INVALID_ARGUMENT,
                    "\"%s\": %zu bytes are not a whole number of %s elements, of %zu bytes each.",
                    options->name, bytes, tn_dtype_name(options->dtype), bits / 8);
  }
  /* The last byte of packed elements need not be full. */
  if (bits && bits < 8 && fixed_count(spec) < count && count - fixed_count(spec) < 8 / bits) {
    count = fixed_count(spec);
  }
  options->shape = shape;
  if (spec->kind == TN_KIND_TENSOR && (spec->rank == 1 || !right_dtype)) {
    options->rank = 1;
    shape[0] = (int64_t)count;
    return TN_OK;
  }
  tn_spec named = *spec;
  named.name = options->name;
  named.type = spec->type ? spec->type : tn_dtype_name(spec->dtype);
  return tn_spec_infer_shape(&named, count, shape, &options->rank, error);
}

static tn_status prepare(const tn_spec *spec, tn_tensor_options *options, int64_t *shape,
                         tn_error *error) {
  if (!spec) {
    return tn__missing(error, "spec");
  }
  if (!options->name) {
    options->name = spec->name && *spec->name ? spec->name : "tensor";
  }
  return options->flags & TN_TENSOR_FLAT ? shape_flat(spec, options, shape, error) : TN_OK;
}

tn_status tn_tensor_create_for(const tn_spec *spec, const tn_tensor_options *options,
                               tn_value *tensor, tn_error *error) {
  tn_tensor_options ours;
  int64_t shape[TN_MAX_RANK];
  tn_status status = tn__read_sized(&ours, sizeof ours, options, "tn_tensor_options", error);
  if (status != TN_OK || (status = prepare(spec, &ours, shape, error)) != TN_OK) {
    tn_post *release = NULL;
    tn__release_prepare(&ours.buffer, &release, NULL);
    tn__release_send(release);
    if (tensor) {
      tensor->id = 0;
    }
    return status;
  }
  bool converts = (ours.flags & TN_TENSOR_CONVERT) && ours.dtype != spec->dtype;
  ours.size = sizeof ours;
  ours.flags &= ~(uint32_t)SPEC_FLAGS;
  TN_TRY(tn_tensor_create(&ours, tensor, error));
  if (!converts) {
    return TN_OK;
  }
  tn_value given = *tensor;
  status = tn_tensor_convert(given, spec->dtype, tensor, error);
  tn_value_release(given);
  return status != TN_OK && error ? tn__fail(error, status, "\"%s\": %s", ours.name, error->message)
                                  : status;
}

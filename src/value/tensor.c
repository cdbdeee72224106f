/* Tensors from a caller's memory. */
#include <string.h>

#include "base/error.h"
#include "base/queue.h"
#include "value/sharing.h"

enum {
  KNOWN_FLAGS = TN_TENSOR_READ_ONLY | TN_TENSOR_SWAPPED | TN_TENSOR_SHARED | TN_TENSOR_STAND_IN
};

static tn_status check(const tn_tensor_options *options, tn_error *error) {
  const tn_buffer *buffer = &options->buffer;
  size_t count = 0;
  size_t bytes = 0;
  TN_TRY(tn__buffer_check(buffer, error));
  TN_TRY(tn__tensor_size(options->dtype, options->rank, options->shape, &count, &bytes, error));
  if (options->flags & ~KNOWN_FLAGS) {
    return tn__fail(error, TN_INVALID_ARGUMENT, "The flags %#x are unknown.", options->flags);
  }
  bool rearranged = options->strides || (options->flags & TN_TENSOR_SWAPPED);
  if ((rearranged || (options->flags & TN_TENSOR_SHARED)) && buffer->owner != TN_OWNER_TENURE) {
    return tn__fail(error, TN_INVALID_ARGUMENT,
                    "Strides, the other byte order and shared memory need a copy. Use "
                    "TN_OWNER_TENURE.");
  }
  if (rearranged && (options->dtype == TN_STRING || tn_dtype_bits(options->dtype) < 8)) {
    return tn__fail(error, TN_INVALID_ARGUMENT, "A tensor of %s must be given in row-major order.",
                    tn_dtype_name(options->dtype));
  }
  bool zeros = buffer->owner == TN_OWNER_TENURE && !buffer->data && !buffer->bytes;
  if (!zeros && !options->strides && buffer->bytes != bytes) {
    return tn__fail(error, TN_INVALID_ARGUMENT, "%zu bytes were given, but %s %s needs %zu.",
                    buffer->bytes, tn_dtype_name(options->dtype),
                    tn__shape_text((int32_t)options->rank, options->shape).text, bytes);
  }
  return TN_OK;
}

/* Returns the end of what it wrote. */
static char *gather(char *to, const char *from, uint32_t rank, const int64_t *shape,
                    const int64_t *strides, size_t each) {
  if (rank == 0 || (rank == 1 && strides[0] == (int64_t)each)) {
    size_t bytes = rank ? each * (size_t)shape[0] : each;
    return (char *)memcpy(to, from, bytes) + bytes;
  }
  for (int64_t i = 0; i < shape[0]; i++) {
    to = gather(to, from + i * strides[0], rank - 1, shape + 1, strides + 1, each);
  }
  return to;
}

static void swap_bytes(tn_datum *tensor) {
  bool is_complex = tensor->dtype == TN_COMPLEX64 || tensor->dtype == TN_COMPLEX128;
  size_t each = tn_dtype_bits(tensor->dtype) / (is_complex ? 16 : 8);
  for (char *at = tensor->data, *end = at + tensor->bytes; at < end; at += each) {
    for (size_t i = 0; i < each / 2; i++) {
      char byte = at[i];
      at[i] = at[each - 1 - i];
      at[each - 1 - i] = byte;
    }
  }
}

static tn_status copy(const tn_tensor_options *options, tn_datum **tensor, tn_error *error) {
  const void *data = options->buffer.data;
  if (options->dtype == TN_STRING) {
    return tn__tensor_of_strings(options->rank, options->shape, data, tensor, error);
  }
  TN_TRY((options->flags & TN_TENSOR_SHARED ? tn__tensor_new_shared
          : data
              ? tn__tensor_new
              : tn__tensor_of_zeros)(options->dtype, options->rank, options->shape, tensor, error));
  tn_datum *made = *tensor;
  if (!data || made->bytes == 0) {
    return TN_OK;
  }
  if (made->mapped) {
    tn__pages_populate(made->data, made->mapped);
  }
  if (options->strides) {
    gather(made->data, data, made->rank, made->shape, options->strides, made->bytes / made->count);
  } else {
    memcpy(made->data, data, made->bytes);
  }
  if (options->flags & TN_TENSOR_SWAPPED) {
    swap_bytes(made);
  }
  return TN_OK;
}

tn_status tn_tensor_create(const tn_tensor_options *options, tn_value *tensor, tn_error *error) {
  tn_tensor_options ours;
  tn_post *release = NULL;
  tn_datum *made = NULL;
  if (tensor) {
    tensor->id = 0;
  }
  tn_status status = tn__read_sized(&ours, sizeof ours, options, "tn_tensor_options", error);
  TN_TRY(tn__release_prepare(&ours.buffer, &release, error));
  if (status == TN_OK) {
    status = tensor ? check(&ours, error) : tn__missing(error, "tensor");
  }
  if (status == TN_OK && ours.buffer.owner != TN_OWNER_TENURE && ours.dtype != TN_STRING) {
    status = tn__tensor_around(ours.dtype, ours.rank, ours.shape, ours.buffer.data,
                               ours.buffer.owner, release, &made, error);
  } else {
    status = status == TN_OK ? copy(&ours, &made, error) : status;
    tn__release_send(release);
  }
  if (status != TN_OK) {
    return error && ours.name ? tn__fail(error, status, "\"%s\": %s", ours.name, error->message)
                              : status;
  }
  made->flags |= ours.flags & (TN_TENSOR_READ_ONLY | TN_TENSOR_STAND_IN);
  *tensor = tn__datum_hand_over(made);
  return TN_OK;
}

__attribute__((noinline)) static bool holds_a_copy(const tn_datum *value) {
  bool found = false;
  for (size_t i = 0; !found && i < value->count; i++) {
    found = tn__datum_is_copy(value->items[i]);
  }
  return found;
}

bool tn__datum_is_copy(const tn_datum *value) {
  if (value && value->items) {
    return holds_a_copy(value);
  }
  return value && (value->flags & TN_TENSOR_STAND_IN) && value->owner == TN_OWNER_TENURE;
}

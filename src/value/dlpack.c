#include "value/dlpack.h"

#include "base/error.h"
#include "base/queue.h"
#include "value/value.h"

static const struct {
  tn_dtype dtype;
  uint8_t code;
} codes[] = {
    {TN_FLOAT32, TN_DL_FLOAT},
    {TN_FLOAT64, TN_DL_FLOAT},
    {TN_FLOAT16, TN_DL_FLOAT},
    {TN_BFLOAT16, TN_DL_BFLOAT},
    {TN_INT8, TN_DL_INT},
    {TN_INT16, TN_DL_INT},
    {TN_INT32, TN_DL_INT},
    {TN_INT64, TN_DL_INT},
    {TN_INT4, TN_DL_INT},
    {TN_INT2, TN_DL_INT},
    {TN_UINT8, TN_DL_UINT},
    {TN_UINT16, TN_DL_UINT},
    {TN_UINT32, TN_DL_UINT},
    {TN_UINT64, TN_DL_UINT},
    {TN_UINT4, TN_DL_UINT},
    {TN_UINT2, TN_DL_UINT},
    {TN_COMPLEX64, TN_DL_COMPLEX},
    {TN_COMPLEX128, TN_DL_COMPLEX},
    {TN_BOOL, TN_DL_BOOL},
    {TN_FLOAT4_E2M1FN, TN_DL_E2M1FN},
    {TN_FLOAT8_E4M3FN, TN_DL_E4M3FN},
    {TN_FLOAT8_E4M3FNUZ, TN_DL_E4M3FNUZ},
    {TN_FLOAT8_E5M2, TN_DL_E5M2},
    {TN_FLOAT8_E5M2FNUZ, TN_DL_E5M2FNUZ},
    {TN_FLOAT8_E8M0FNU, TN_DL_E8M0FNU},
};

static void call_deleter(void *context) {
  tn_dlpack *source = context;
  if (source->deleter) {
    source->deleter(source);
  }
}

/* Fills in all but the buffer's owner. Sets `strides` only if the source is not row-major. */
static tn_status describe(const tn_dlpack *source, tn_tensor_options *options,
                          int64_t strides[TN_MAX_RANK], tn_error *error) {
  if (source->major != 1) {
    return tn__fail(error, TN_UNSUPPORTED, "The tensor is of DLPack %u, and 1 is needed.",
                    source->major);
  }
  if (source->device_type != TN_DL_CPU && source->device_type != TN_DL_CUDA_HOST &&
      source->device_type != TN_DL_ROCM_HOST) {
    return tn__fail(error, TN_UNSUPPORTED, "The tensor is on a device. Copy it to the CPU first.");
  }
  for (size_t i = 0; i < TN_COUNT(codes); i++) {
    if (codes[i].code == source->code && tn_dtype_bits(codes[i].dtype) == source->bits) {
      options->dtype = codes[i].dtype;
    }
  }
  if (!options->dtype || source->lanes != 1 || (source->flags & TN_DL_PADDED)) {
    return tn__fail(error, TN_UNSUPPORTED,
                    "No dtype is DLPack's type %u with %u bits and %u lanes.", source->code,
                    source->bits, source->lanes);
  }
  size_t count = 0;
  options->rank = (uint32_t)source->rank;
  options->shape = source->shape;
  options->flags = source->flags & TN_DL_READ_ONLY ? TN_TENSOR_READ_ONLY : 0;
  options->buffer.data = source->data ? (char *)source->data + source->byte_offset : NULL;
  TN_TRY(tn__tensor_size(options->dtype, options->rank, options->shape, &count,
                         &options->buffer.bytes, error));
  if (!source->data && count > 0) {
    return tn__missing(error, "source.data");
  }
  int64_t row_major = 1;
  for (uint32_t i = options->rank; source->strides && count > 0 && i-- > 0;) {
    strides[i] = (int64_t)((uint64_t)source->strides[i] * (source->bits / 8U));
    if (source->shape[i] != 1 && source->strides[i] != row_major) {
      options->strides = strides;
    }
    row_major *= source->shape[i];
  }
  return TN_OK;
}

tn_status tn_tensor_from_dlpack(struct DLManagedTensorVersioned *source, tn_queue queue,
                                tn_value *tensor, tn_error *error) {
  if (tensor) {
    tensor->id = 0;
  }
  if (!source) {
    return tn__missing(error, "source");
  }
  int64_t strides[TN_MAX_RANK];
  tn_tensor_options options = {
      .size = sizeof options,
      .buffer = {.owner = TN_OWNER_ADOPTED, .release = call_deleter, .context = source}};
  options.buffer.queue = queue;
  tn_status status = describe((tn_dlpack *)source, &options, strides, error);
  if (status == TN_OK && !options.strides) {
    return tn_tensor_create(&options, tensor, error);
  }
  tn_post *release = NULL;
  TN_TRY(tn__release_prepare(&options.buffer, &release, error));
  if (status == TN_OK) {
    options.buffer = (tn_buffer){.data = options.buffer.data};
    status = tn_tensor_create(&options, tensor, error);
  }
  tn__release_send(release);
  return status;
}

static void delete_export(tn_dlpack *exported) {
  tn__datum_release(exported->context);
  tn__free(exported);
}

/* Takes over the reference to `tensor` if it succeeds. */
static tn_status export(tn_datum *tensor, tn_dlpack **exported, tn_error *error) {
  size_t entry = 0;
  while (entry < TN_COUNT(codes) && codes[entry].dtype != tensor->dtype) {
    entry++;
  }
  if (tensor->kind != TN_KIND_TENSOR || entry == TN_COUNT(codes)) {
    return tn__fail(error, TN_UNSUPPORTED, "DLPack carries only tensors of numbers or bool.");
  }
  tn_dlpack *made = tn__alloc(1, sizeof *made + tensor->rank * sizeof(int64_t));
  if (!made) {
    return tn__no_memory(error);
  }
  *made = (tn_dlpack){.major = 1,
                      .minor = 1,
                      .context = tensor,
                      .deleter = delete_export,
                      .flags = tensor->flags & TN_TENSOR_READ_ONLY ? TN_DL_READ_ONLY : 0,
                      .data = tensor->data,
                      .device_type = TN_DL_CPU,
                      .rank = (int32_t)tensor->rank,
                      .code = codes[entry].code,
                      .bits = (uint8_t)tn_dtype_bits(tensor->dtype),
                      .lanes = 1,
                      .shape = tensor->shape,
                      .strides = (int64_t *)(made + 1)};
  int64_t stride = 1;
  for (uint32_t i = tensor->rank; i-- > 0; stride *= tensor->shape[i]) {
    made->strides[i] = stride;
  }
  *exported = made;
  return TN_OK;
}

tn_status tn_tensor_to_dlpack(tn_value tensor, struct DLManagedTensorVersioned **exported,
                              tn_error *error) {
  if (!exported) {
    return tn__missing(error, "exported");
  }
  tn_dlpack *made = NULL;
  tn_datum *found = tn__datum_pin(tensor);
  tn_status status = found ? export(found, &made, error) : tn__value_released(error);
  if (status != TN_OK) {
    tn__datum_release(found);
  }
  *exported = (struct DLManagedTensorVersioned *)made;
  return status;
}

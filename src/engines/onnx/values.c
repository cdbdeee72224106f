#include "engines/onnx/values.h"

#include <string.h>

/* Newer than the header that tests/abi checks against; tests/engines/onnx runs a model of it. */
#define NEWER_DTYPES(X) X(26, FLOAT8E8M0, TN_FLOAT8_E8M0FNU)

#define BY_ELEMENT(element, name, dtype) [element] = (dtype),
#define BY_DTYPE(element, name, dtype) [dtype] = (element),
static const uint8_t dtypes[] = {TN_ORT_DTYPES(BY_ELEMENT) NEWER_DTYPES(BY_ELEMENT)};
static const uint8_t elements[] = {TN_ORT_DTYPES(BY_DTYPE) NEWER_DTYPES(BY_DTYPE)};

tn_dtype tn__ort_dtype(unsigned element) {
  return element < TN_COUNT(dtypes) ? (tn_dtype)dtypes[element] : TN_DTYPE_UNKNOWN;
}

static unsigned element_of(tn_dtype dtype) {
  return (size_t)dtype < TN_COUNT(elements) ? elements[dtype] : 0;
}

/* ---- To the engine --------------------------------------------------------------------------- */

bool tn__ort_can_borrow(const tn_datum *value) {
  if (value->kind != TN_KIND_TENSOR || value->dtype == TN_STRING) {
    return false;
  }
  uintptr_t address = (uintptr_t)value->data;
  size_t width = address % sizeof(double) ? tn_dtype_bits(value->dtype) / 8 : 0;
  return width == 0 || address % width == 0;
}

static tn_status copy_tensor(const tn_datum *tensor, OrtValue **made, tn_error *error) {
  ORT_TRY(error, CreateTensorAsOrtValue, tn__ort_process.heap, tensor->shape, tensor->rank,
          element_of(tensor->dtype), made);
  if (tensor->dtype != TN_STRING) {
    void *data = NULL;
    ORT_TRY(error, GetTensorMutableData, *made, &data);
    if (data) {
      memcpy(data, tensor->data, tensor->bytes);
    }
    return TN_OK;
  }
  const tn_string *strings = tensor->data;
  for (size_t i = 0; i < tensor->count; i++) {
    char *text = NULL;
    ORT_TRY(error, GetResizedStringTensorElementBuffer, *made, i, strings[i].length, &text);
    if (text) {
      memcpy(text, strings[i].data, strings[i].length);
    }
  }
  return TN_OK;
}

/* The C API cannot make an empty sequence, but a model of one operator can. */
static tn_status empty_sequence(tn_dtype dtype, OrtValue **made, tn_error *error) {
  char model[] =
      "\x08\x07"                 /* ir_version: 7 */
      "\x42\x02\x10\x0d"         /* opset_import { version: 13 } */
      "\x3a\x2a\x12\x01g"        /* graph { name: "g" */
      "\x62\x03\x0a\x01s"        /*   output { name: "s" } */
      "\x0a\x20\x12\x01s"        /*   node { output: "s" */
      "\x22\x0dSequenceEmpty"    /*     op_type */
      "\x2a\x0c\x0a\x05\x64type" /*     attribute { name: "dtype" */
      "\xa0\x01\x02\x18?";       /*       type: INT, i: ? } } } */
  model[sizeof model - 2] = (char)element_of(dtype);
  OrtSessionOptions *options = NULL;
  OrtSession *session = NULL;
  ORT_TRY(error, CreateSessionOptions, &options);
  OrtStatus *failure = ORT(SetIntraOpNumThreads, options, 1);
  if (!failure) {
    failure = ORT(CreateSessionFromArray, tn__ort_process.env, model, sizeof model - 1, options,
                  &session);
  }
  if (!failure) {
    failure = ORT(Run, session, NULL, NULL, NULL, 0, (const char *[]){"s"}, 1, made);
  }
  tn__ort.ReleaseSession(session);
  tn__ort.ReleaseSessionOptions(options);
  return tn__ort_check(failure, TN_UNSUPPORTED, "ONNX Runtime cannot make this empty sequence",
                       error);
}

static tn_status container_of(const tn_datum *value, OrtValue **made, bool *copied,
                              tn_error *error) {
  OrtValue **items = tn__alloc(value->count, sizeof *items);
  if (!items) {
    return tn__no_memory(error);
  }
  tn_status status = TN_OK;
  for (size_t i = 0; i < value->count && status == TN_OK; i++) {
    status = tn__ort_value_of(value->items[i], TN_DTYPE_UNKNOWN, &items[i], copied, error);
  }
  if (status == TN_OK) {
    bool map = value->kind == TN_KIND_MAP;
    *copied |= map;
    status = tn__ort_check(ORT(CreateValue, (const OrtValue *const *)items, value->count,
                               map ? TN_ORT_MAP : TN_ORT_SEQUENCE, made),
                           TN_UNSUPPORTED, "ONNX Runtime cannot take this sequence or map", error);
  }
  for (size_t i = 0; i < value->count; i++) {
    tn__ort.ReleaseValue(items[i]);
  }
  tn__free(items);
  return status;
}

tn_status tn__ort_value_of(const tn_datum *value, tn_dtype item_dtype, OrtValue **made,
                           bool *copied, tn_error *error) {
  if (tn__ort_can_borrow(value)) {
    return ORT_CHECK(error, CreateTensorWithDataAsOrtValue, tn__ort_process.cpu, value->data,
                     value->bytes, value->shape, value->rank, element_of(value->dtype), made);
  }
  if (value->kind == TN_KIND_TENSOR) {
    *copied = true;
    return copy_tensor(value, made, error);
  }
  if (value->kind == TN_KIND_NONE || (value->count == 0 && item_dtype == TN_DTYPE_UNKNOWN)) {
    return tn__fail(error, TN_UNSUPPORTED,
                    "ONNX Runtime takes an empty sequence only of tensors, and an empty optional "
                    "only as a whole input.");
  }
  return value->count ? container_of(value, made, copied, error)
                      : empty_sequence(item_dtype, made, error);
}

/* ---- From the engine --------------------------------------------------------------------------
 */

typedef struct {
  tn_dtype dtype;
  uint32_t rank;
  const int64_t *shape;
  size_t count;
  size_t bytes;
  int64_t storage[TN_MAX_RANK];
} layout;

static tn_status read_layout(const OrtValue *value, layout *found, tn_error *error) {
  unsigned element = 0;
  size_t rank = 0;
  found->shape = found->storage;
  found->count = found->bytes = 0;
  if (tn__ort.GetTensorElementTypeAndShapeDataReference) {
    ORT_TRY(error, GetTensorElementTypeAndShapeDataReference, value, &element, &found->shape,
            &rank);
  } else {
    OrtTensorTypeAndShapeInfo *info = NULL;
    ORT_TRY(error, GetTensorTypeAndShape, value, &info);
    OrtStatus *failure = ORT(GetTensorElementType, info, &element);
    failure = failure ? failure : ORT(GetDimensionsCount, info, &rank);
    if (!failure && rank <= TN_MAX_RANK) {
      failure = ORT(GetDimensions, info, found->storage, rank);
    }
    tn__ort.ReleaseTensorTypeAndShapeInfo(info);
    TN_TRY(tn__ort_check(failure, TN_ENGINE_FAILED, "ONNX Runtime failed", error));
  }
  found->dtype = tn__ort_dtype(element);
  found->rank = (uint32_t)rank;
  if (found->dtype == TN_DTYPE_UNKNOWN || rank > TN_MAX_RANK) {
    return tn__fail(error, TN_UNSUPPORTED,
                    "An output has element type %u and rank %zu, which tenure cannot hold.",
                    element, rank);
  }
  return tn__tensor_size(found->dtype, found->rank, found->shape, &found->count, &found->bytes,
                         error);
}

static tn_status take_strings(const OrtValue *value, const layout *form, tn_datum **tensor,
                              tn_error *error) {
  size_t total = 0;
  ORT_TRY(error, GetStringTensorDataLength, value, &total);
  tn_string *strings = tn__alloc(form->count, sizeof *strings);
  size_t *offsets = tn__alloc(form->count + 1, sizeof *offsets);
  char *text = tn__alloc_dirty(total + 1);
  tn_status status = strings && offsets && text ? ORT_CHECK(error, GetStringTensorContent, value,
                                                            text, total, offsets, form->count)
                                                : tn__no_memory(error);
  if (status == TN_OK) {
    offsets[form->count] = total;
    for (size_t i = 0; i < form->count; i++) {
      strings[i] = (tn_string){text + offsets[i], offsets[i + 1] - offsets[i]};
    }
    status = tn__tensor_of_strings(form->rank, form->shape, strings, tensor, error);
  }
  tn__free(text);
  tn__free(offsets);
  tn__free(strings);
  return status;
}

static tn_status take_tensor(OrtValue *value, tn_borrower *borrower, tn_fetch *fetch,
                             tn_error *error) {
  layout form;
  void *data = NULL;
  TN_TRY(read_layout(value, &form, error));
  if (form.dtype == TN_STRING) {
    return take_strings(value, &form, &fetch->result, error);
  }
  ORT_TRY(error, GetTensorMutableData, value, &data);
  if (borrower && !fetch->into) {
    TN_TRY(tn__tensor_of_pool(form.dtype, form.rank, form.shape, borrower, data, &fetch->result,
                              error));
    if (fetch->result) {
      fetch->copied = false;
      return TN_OK;
    }
  }
  TN_TRY(tn__fetch_tensor(fetch, form.dtype, form.rank, form.shape, error));
  if (data) {
    memcpy(fetch->result->data, data, form.bytes);
  }
  return TN_OK;
}

static tn_status take_container(const OrtValue *value, tn_kind kind, tn_datum **container,
                                tn_error *error) {
  size_t count = 0;
  ORT_TRY(error, GetValueCount, value, &count);
  tn_datum **items = tn__alloc(count, sizeof *items);
  if (!items) {
    return tn__no_memory(error);
  }
  tn_status status = TN_OK;
  for (size_t i = 0; i < count && status == TN_OK; i++) {
    OrtValue *item = NULL;
    tn_fetch fetch = {0};
    status = ORT_CHECK(error, GetValue, value, (int)i, tn__ort_process.heap, &item);
    if (status == TN_OK) {
      status = tn__ort_take(item, NULL, &fetch, error);
    }
    items[i] = fetch.result;
    tn__ort.ReleaseValue(item);
  }
  if (status == TN_OK) {
    status = tn__container_new(kind, items, count, container, error);
  }
  for (size_t i = 0; i < count; i++) {
    tn__datum_release(items[i]);
  }
  tn__free(items);
  return status;
}

tn_status tn__ort_take(OrtValue *value, tn_borrower *borrower, tn_fetch *fetch, tn_error *error) {
  int present = 0;
  unsigned kind = 0;
  if (value) {
    ORT_TRY(error, HasValue, value, &present);
  }
  if (!present) {
    return tn__container_new(TN_KIND_NONE, NULL, 0, &fetch->result, error);
  }
  ORT_TRY(error, GetValueType, value, &kind);
  fetch->copied = true;
  if (kind == TN_ORT_TENSOR) {
    return take_tensor(value, borrower, fetch, error);
  }
  return take_container(value, kind == TN_ORT_MAP ? TN_KIND_MAP : TN_KIND_SEQUENCE, &fetch->result,
                        error);
}

static void release_value(void *value) { tn__ort.ReleaseValue(value); }

tn_status tn__ort_keep(OrtValue **value, tn_region *small, tn_borrower *borrower, tn_fetch *fetch,
                       tn_error *error) {
  layout form;
  void *data = NULL;
  TN_TRY(read_layout(*value, &form, error));
  ORT_TRY(error, GetTensorMutableData, *value, &data);
  fetch->copied = !data || tn__region_holds(small, data) || tn__page_pool_holds(data);
  if (fetch->copied) {
    return take_tensor(*value, borrower, fetch, error);
  }
  OrtValue *kept = *value;
  *value = NULL;
  return tn__tensor_of_engine(form.dtype, form.rank, form.shape, data, release_value, kept,
                              &fetch->result, error);
}

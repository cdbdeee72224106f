#include "engines/remote/values.h"

#include <string.h>

void tn__put_value(tn_writer *out, const tn_datum *value, tn_placer place, void *context) {
  tn__put_number(out, value->kind);
  if (value->kind != TN_KIND_TENSOR) {
    tn__put_number(out, value->count);
    for (size_t i = 0; i < value->count; i++) {
      tn__put_value(out, value->items[i], place, context);
    }
    return;
  }
  tn__put_number(out, value->dtype);
  tn__put_number(out, value->rank);
  tn__write(out, value->shape, value->rank * sizeof *value->shape);
  if (value->dtype == TN_STRING) {
    const tn_string *strings = value->data;
    tn__put_number(out, value->count);
    for (size_t i = 0; i < value->count; i++) {
      tn__put_bytes(out, strings[i].data, strings[i].length);
    }
    return;
  }
  tn_place placed = value->bytes ? place(context, value) : (tn_place){TN_IN_MESSAGE, 0};
  tn__put_number(out, placed.whereabouts);
  if (placed.whereabouts == TN_IN_MESSAGE) {
    tn__put_bytes(out, value->data, value->bytes);
  } else if (placed.whereabouts == TN_ON_STAGE) {
    tn__put_number(out, placed.offset);
  }
}

bool tn__dock_add(tn_dock *dock, tn_mapping pages) {
  dock->pages.failed |= !pages.data;
  tn__write(&dock->pages, &pages, sizeof pages);
  if (dock->pages.failed) {
    tn__pages_unmap(pages.data, pages.bytes);
  }
  return !dock->pages.failed;
}

static tn_mapping take_pages(tn_dock *dock) {
  bool any = dock->pages_taken < dock->pages.length / sizeof(tn_mapping);
  return any ? ((tn_mapping *)dock->pages.data)[dock->pages_taken++] : (tn_mapping){0};
}

void tn__dock_clear(tn_dock *dock) {
  for (tn_mapping pages; (pages = take_pages(dock)).data;) {
    tn__pages_unmap(pages.data, pages.bytes);
  }
  tn__free(dock->pages.data);
  dock->pages = (tn_writer){0};
  dock->pages_taken = 0;
}

void tn__dock_set_stage(tn_dock *dock, tn_mapping stage) {
  tn__pages_unmap(dock->stage.data, dock->stage.bytes);
  dock->stage = stage;
}

typedef struct {
  tn_dtype dtype;
  uint32_t rank;
  int64_t shape[TN_MAX_RANK];
  size_t count;
  size_t bytes;
} outline;

static tn_status refuse(tn_reader *in, tn_error *error) {
  tn__reader_refuse(in);
  return tn__garbled(error);
}

static tn_status get_strings(tn_reader *in, const outline *form, tn_datum **tensor,
                             tn_error *error) {
  if (tn__get_count(in) != form->count) {
    return refuse(in, error);
  }
  tn_string *strings = tn__alloc(form->count, sizeof *strings);
  if (!strings) {
    return tn__no_memory(error);
  }
  for (size_t i = 0; i < form->count; i++) {
    strings[i] = tn__get_bytes(in);
  }
  tn_status status = in->malformed
                         ? refuse(in, error)
                         : tn__tensor_of_strings(form->rank, form->shape, strings, tensor, error);
  tn__free(strings);
  return status;
}

static tn_status copy_of(const outline *form, const void *data, tn_datum **tensor,
                         tn_error *error) {
  TN_TRY(tn__tensor_new(form->dtype, form->rank, form->shape, tensor, error));
  memcpy((*tensor)->data, data, form->bytes);
  return TN_OK;
}

static tn_status get_numbers(tn_reader *in, tn_dock *dock, const outline *form, tn_datum **tensor,
                             tn_error *error) {
  uint64_t whereabouts = tn__get_number(in, TN_IN_PAGES);
  if (whereabouts == TN_IN_MESSAGE) {
    tn_string data = tn__get_bytes(in);
    return in->malformed || data.length != form->bytes ? refuse(in, error)
                                                       : copy_of(form, data.data, tensor, error);
  }
  if (whereabouts == TN_IN_PAGES) {
    tn_mapping pages = take_pages(dock);
    size_t needed = form->bytes + TN_PADDING;
    if (pages.bytes != needed && pages.bytes != needed + -needed % tn__page_size()) {
      tn__pages_unmap(pages.data, pages.bytes);
      return refuse(in, error);
    }
    return tn__tensor_on_pages(form->dtype, form->rank, form->shape, pages.data, tensor, error);
  }
  size_t offset = tn__get_number(in, dock->stage.bytes);
  if (in->malformed || offset % TN_ALIGNMENT ||
      form->bytes + TN_PADDING > dock->stage.bytes - offset) {
    return refuse(in, error);
  }
  const char *data = dock->stage.data + offset;
  return dock->copies ? copy_of(form, data, tensor, error)
                      : tn__tensor_around(form->dtype, form->rank, form->shape, data,
                                          TN_OWNER_TENURE, NULL, tensor, error);
}

static tn_status get_tensor(tn_reader *in, tn_dock *dock, tn_datum **tensor, tn_error *error) {
  outline form = {0};
  form.dtype = (tn_dtype)tn__get_number(in, TN_UINT2);
  form.rank = (uint32_t)tn__get_number(in, TN_MAX_RANK);
  for (uint32_t i = 0; i < form.rank; i++) {
    form.shape[i] = (int64_t)tn__get_number(in, INT64_MAX);
  }
  if (in->malformed ||
      tn__tensor_size(form.dtype, form.rank, form.shape, &form.count, &form.bytes, NULL) != TN_OK) {
    return refuse(in, error);
  }
  return form.dtype == TN_STRING ? get_strings(in, &form, tensor, error)
                                 : get_numbers(in, dock, &form, tensor, error);
}

static tn_status get_nested(tn_reader *in, tn_dock *dock, unsigned depth, tn_datum **value,
                            tn_error *error) {
  tn_kind kind = (tn_kind)tn__get_number(in, depth > TN_MAX_NESTING ? 0 : TN_KIND_NONE);
  if (kind == TN_KIND_TENSOR) {
    return get_tensor(in, dock, value, error);
  }
  size_t count = tn__get_count(in);
  tn_datum **items = tn__alloc(count, sizeof *items);
  if (!items) {
    return tn__no_memory(error);
  }
  tn_status status = in->malformed ? refuse(in, error) : TN_OK;
  size_t tried = 0;
  while (status == TN_OK && tried < count) {
    status = get_nested(in, dock, depth + 1, &items[tried++], error);
  }
  status = status == TN_OK ? tn__container_new(kind, items, count, value, error) : status;
  while (tried > 0) {
    tn__datum_release(items[--tried]);
  }
  tn__free(items);
  return status == TN_INVALID_ARGUMENT ? refuse(in, error) : status;
}

tn_status tn__get_value(tn_reader *in, tn_dock *dock, tn_datum **value, tn_error *error) {
  *value = NULL;
  return get_nested(in, dock, 0, value, error);
}

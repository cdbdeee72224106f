#include "value/value.h"

#include <string.h>

#include "base/error.h"
#include "base/handles.h"
#include "base/queue.h"
#include "memory/page_pool.h"
#include "value/sharing.h"

/* Zeros are there to be filled in, but the untouched part of a huge tensor should stay free. */
enum { LARGEST_RESIDENT_ZEROS = 32 << 20 };

_Static_assert(TN_PADDING <= TN_REGION_GRAIN && TN_ALIGNMENT <= TN_REGION_GRAIN, "as the pool's");

static void destroy(tn_datum *value) {
  for (size_t i = 0; value->items && i < value->count; i++) {
    tn__datum_release(value->items[i]);
  }
  if (value->charged) {
    tn__ledger_add(value->ledger, TN_TENSORS, -(int64_t)value->charged);
  }
  tn__ledger_release(value->ledger);
  if (value->flags & TN_TENSOR_SHARED) {
    tn__sharing_end(value);
  }
  if (value->pooled) {
    tn__page_pool_release(value->data);
  } else if (value->mapped) {
    tn__pages_unmap(value->data, value->mapped);
  }
  tn_post *release = value->release;
  tn__free(value);
  tn__release_send(release);
}

/* Gives a finished value its handle, or destroys it. */
static tn_status publish(tn_datum *value, tn_datum **published, tn_error *error) {
  if (value->charged) {
    tn__ledger_add(NULL, TN_TENSORS, (int64_t)value->charged);
  }
  if (!tn__handle_new(TN_HANDLE_VALUE, value, &value->handle.id)) {
    destroy(value);
    return tn__no_memory(error);
  }
  *published = value;
  return TN_OK;
}

/* A tensor with `room` bytes of its own at `data`. One block holds it, its shape and small data. */
static tn_datum *allocate(const tn_datum *fields, const int64_t *shape, size_t room) {
  size_t head = sizeof(tn_datum) + fields->rank * sizeof *shape;
  bool pooled = room >= TN_POOLED_FROM;
  tn_datum *tensor = tn__alloc_dirty(head + (pooled ? 0 : TN_ALIGNMENT + room + TN_PADDING));
  if (!tensor) {
    return NULL;
  }
  *tensor = *fields;
  tensor->shape = (int64_t *)(tensor + 1);
  for (uint32_t i = 0; i < fields->rank; i++) {
    tensor->shape[i] = shape[i];
  }
  tensor->charged = room;
  tensor->pooled = pooled;
  char *after = (char *)tensor + head;
  tensor->data = pooled ? tn__page_pool_take(room) : after + -(uintptr_t)after % TN_ALIGNMENT;
  if (!tensor->data) {
    tn__free(tensor);
    return NULL;
  }
  memset((char *)tensor->data + room, 0, TN_PADDING);
  return tensor;
}

static tn_status measure(tn_datum *fields, tn_dtype dtype, uint32_t rank, const int64_t *shape,
                         tn_error *error) {
  *fields = (tn_datum){.dtype = dtype, .rank = rank};
  return tn__tensor_size(dtype, rank, shape, &fields->count, &fields->bytes, error);
}

static tn_status no_memory_for(tn_dtype dtype, uint32_t rank, const int64_t *shape,
                               tn_error *error) {
  return tn__fail(error, TN_NO_MEMORY, "There is no memory for a tensor of %s %s.",
                  tn_dtype_name(dtype), tn__shape_text((int32_t)rank, shape).text);
}

tn_status tn__tensor_new(tn_dtype dtype, uint32_t rank, const int64_t *shape, tn_datum **tensor,
                         tn_error *error) {
  tn_datum fields;
  *tensor = NULL;
  TN_TRY(measure(&fields, dtype, rank, shape, error));
  tn_datum *made = allocate(&fields, shape, fields.bytes);
  if (!made) {
    return no_memory_for(dtype, rank, shape, error);
  }
  return publish(made, tensor, error);
}

tn_status tn__tensor_of_zeros(tn_dtype dtype, uint32_t rank, const int64_t *shape,
                              tn_datum **tensor, tn_error *error) {
  tn_datum fields;
  *tensor = NULL;
  TN_TRY(measure(&fields, dtype, rank, shape, error));
  if (fields.bytes <= LARGEST_RESIDENT_ZEROS) {
    TN_TRY(tn__tensor_new(dtype, rank, shape, tensor, error));
    memset((*tensor)->data, 0, fields.bytes);
    return TN_OK;
  }
  void *pages = tn__pages_map(fields.bytes + TN_PADDING);
  return pages ? tn__tensor_on_pages(dtype, rank, shape, pages, tensor, error)
               : no_memory_for(dtype, rank, shape, error);
}

tn_status tn__tensor_on_pages(tn_dtype dtype, uint32_t rank, const int64_t *shape, void *pages,
                              tn_datum **tensor, tn_error *error) {
  tn_datum fields;
  *tensor = NULL;
  TN_TRY(measure(&fields, dtype, rank, shape, error));
  tn_datum *made = allocate(&fields, shape, 0);
  if (!made) {
    tn__pages_unmap(pages, fields.bytes + TN_PADDING);
    return tn__no_memory(error);
  }
  made->data = pages;
  made->charged = made->bytes;
  made->mapped = made->bytes + TN_PADDING;
  return publish(made, tensor, error);
}

tn_status tn__tensor_of_pool(tn_dtype dtype, uint32_t rank, const int64_t *shape,
                             tn_borrower *borrower, void *data, tn_datum **tensor,
                             tn_error *error) {
  tn_datum fields;
  *tensor = NULL;
  TN_TRY(measure(&fields, dtype, rank, shape, error));
  if (fields.bytes < TN_POOLED_FROM) {
    return TN_OK;
  }
  tn_datum *made = allocate(&fields, shape, 0);
  if (!made) {
    return tn__no_memory(error);
  }
  if (!tn__borrower_hand_over(borrower, data, fields.bytes)) {
    tn__free(made);
    return TN_OK;
  }
  made->data = data;
  made->owner = TN_OWNER_ENGINE;
  made->pooled = true;
  made->charged = made->bytes;
  return publish(made, tensor, error);
}

tn_status tn__tensor_of_strings(uint32_t rank, const int64_t *shape, const tn_string *strings,
                                tn_datum **tensor, tn_error *error) {
  tn_datum fields;
  *tensor = NULL;
  TN_TRY(measure(&fields, TN_STRING, rank, shape, error));
  size_t room = fields.bytes + fields.count;
  for (size_t i = 0; strings && i < fields.count; i++) {
    if ((!strings[i].data && strings[i].length) || strings[i].length > PTRDIFF_MAX - room) {
      return tn__fail(error, TN_INVALID_ARGUMENT, "String %zu has no data for its length of %zu.",
                      i, strings[i].length);
    }
    room += strings[i].length;
  }
  tn_datum *made = allocate(&fields, shape, room);
  if (!made) {
    return tn__no_memory(error);
  }
  tn_string *copies = made->data;
  char *text = (char *)made->data + made->bytes;
  for (size_t i = 0; i < made->count; i++) {
    copies[i] = (tn_string){.data = text, .length = strings ? strings[i].length : 0};
    if (copies[i].length) {
      memcpy(text, strings[i].data, copies[i].length);
    }
    text += copies[i].length;
    *text++ = '\0';
  }
  return publish(made, tensor, error);
}

tn_status tn__tensor_around(tn_dtype dtype, uint32_t rank, const int64_t *shape, const void *data,
                            tn_owner owner, tn_post *release, tn_datum **tensor, tn_error *error) {
  tn_datum fields;
  *tensor = NULL;
  tn_status status = measure(&fields, dtype, rank, shape, error);
  tn_datum *made = status == TN_OK ? allocate(&fields, shape, 0) : NULL;
  if (!made) {
    tn__release_send(release);
    return status == TN_OK ? tn__no_memory(error) : status;
  }
  made->data = data ? (void *)data : made->data;
  made->owner = owner;
  made->release = release;
  made->charged = owner == TN_OWNER_ENGINE ? made->bytes : 0;
  return publish(made, tensor, error);
}

tn_status tn__tensor_of_engine(tn_dtype dtype, uint32_t rank, const int64_t *shape, void *data,
                               tn_callback release, void *context, tn_datum **tensor,
                               tn_error *error) {
  tn_buffer buffer = {.owner = TN_OWNER_ADOPTED, .release = release, .context = context};
  tn_post *post = NULL;
  *tensor = NULL;
  TN_TRY(tn__release_prepare(&buffer, &post, error));
  return tn__tensor_around(dtype, rank, shape, data, TN_OWNER_ENGINE, post, tensor, error);
}

static tn_status check_items(tn_kind kind, tn_datum *const *items, size_t count, tn_error *error) {
  if (kind == TN_KIND_SEQUENCE || (kind == TN_KIND_NONE && count == 0)) {
    return TN_OK;
  }
  if (kind != TN_KIND_MAP) {
    return tn__fail(error, TN_INVALID_ARGUMENT,
                    "The kind must be a sequence, a map, or TN_KIND_NONE with no items.");
  }
  if (count != 2 || items[0]->rank != 1 || items[1]->rank != 1 ||
      items[0]->count != items[1]->count) {
    return tn__fail(error, TN_INVALID_ARGUMENT,
                    "A map is two tensors of rank 1 and the same length: its keys and its values.");
  }
  return TN_OK;
}

tn_status tn__container_new(tn_kind kind, tn_datum *const *items, size_t count, tn_datum **value,
                            tn_error *error) {
  *value = NULL;
  TN_TRY(check_items(kind, items, count, error));
  tn_datum *made = tn__alloc(1, sizeof *made + count * (sizeof(tn_value) + sizeof(tn_datum *)));
  if (!made) {
    return tn__no_memory(error);
  }
  made->kind = kind;
  made->dtype = kind == TN_KIND_MAP ? items[0]->dtype : TN_DTYPE_UNKNOWN;
  made->count = count;
  made->item_handles = (tn_value *)(made + 1);
  made->items = (tn_datum **)(made->item_handles + count);
  for (size_t i = 0; i < count; i++) {
    made->items[i] = tn__datum_retain(items[i]);
    made->item_handles[i] = items[i]->handle;
    made->nesting = items[i]->nesting < made->nesting ? made->nesting : items[i]->nesting + 1;
  }
  if (made->nesting > TN_MAX_NESTING) {
    destroy(made);
    return tn__fail(error, TN_INVALID_ARGUMENT, "Sequences and maps may be nested %d deep at most.",
                    TN_MAX_NESTING);
  }
  return publish(made, value, error);
}

tn_datum *tn__datum_pin(tn_value value) { return tn__handle_pin(TN_HANDLE_VALUE, value.id); }

tn_datum *tn__datum_retain(tn_datum *value) {
  tn__handle_repin(value->handle.id);
  return value;
}

void tn__datum_release(tn_datum *value) {
  if (value && tn__handle_unpin(value->handle.id)) {
    destroy(value);
  }
}

tn_value tn__datum_hand_over(tn_datum *value) {
  tn_value handle = value->handle;
  tn__handle_add_user(handle.id);
  return handle;
}

void tn__datum_attribute(tn_datum *value, tn_ledger *ledger) {
  for (size_t i = 0; value->items && i < value->count; i++) {
    tn__datum_attribute(value->items[i], ledger);
  }
  if (value->charged && !value->ledger) {
    value->ledger = tn__ledger_retain(ledger);
    tn__ledger_claim(ledger, TN_TENSORS, (int64_t)value->charged);
  }
}

bool tn__tensor_is(const tn_datum *tensor, tn_dtype dtype, uint32_t rank, const int64_t *shape) {
  bool same = tensor->kind == TN_KIND_TENSOR && tensor->dtype == dtype && tensor->rank == rank;
  for (uint32_t i = 0; same && i < rank; i++) {
    same = tensor->shape[i] == shape[i];
  }
  return same;
}

tn_status tn_value_create(tn_kind kind, const tn_value *items, size_t count, tn_value *value,
                          tn_error *error) {
  if (!value) {
    return tn__missing(error, "value");
  }
  value->id = 0;
  if (count > 0 && !items) {
    return tn__missing(error, "items");
  }
  tn_datum **pinned = tn__alloc(count, sizeof *pinned);
  if (!pinned) {
    return tn__no_memory(error);
  }
  size_t alive = 0;
  while (alive < count && (pinned[alive] = tn__datum_pin(items[alive]))) {
    alive++;
  }
  tn_datum *made = NULL;
  tn_status status = alive < count ? tn__fail(error, TN_DISPOSED, "Item %zu was released.", alive)
                                   : tn__container_new(kind, pinned, count, &made, error);
  while (alive > 0) {
    tn__datum_release(pinned[--alive]);
  }
  tn__free(pinned);
  TN_TRY(status);
  *value = tn__datum_hand_over(made);
  return TN_OK;
}

tn_status tn_value_get(tn_value value, tn_value_info *info, tn_error *error) {
  tn_datum *found = tn__datum_pin(value);
  if (!found) {
    tn__write_sized(info, &(tn_value_info){0}, sizeof *info, "tn_value_info", NULL);
    return tn__value_released(error);
  }
  tn_value_info ours = {.kind = found->kind,
                        .dtype = found->dtype,
                        .owner = found->owner,
                        .flags = found->flags,
                        .rank = found->rank,
                        .shape = found->shape,
                        .data = found->data,
                        .bytes = found->bytes,
                        .count = found->count,
                        .items = found->item_handles};
  tn__datum_release(found);
  return tn__write_sized(info, &ours, sizeof ours, "tn_value_info", error);
}

tn_status tn_value_retain(tn_value value) {
  tn_datum *found = tn__datum_pin(value);
  if (!found) {
    return TN_DISPOSED;
  }
  /* A second pin, in case a release too many takes the new reference away at once. */
  tn__datum_hand_over(tn__datum_retain(found));
  tn__datum_release(found);
  return TN_OK;
}

void tn_value_release(tn_value value) {
  tn_datum *found = tn__datum_pin(value);
  if (found) {
    tn__handle_remove_user(value.id);
    tn__datum_release(found);
  }
}

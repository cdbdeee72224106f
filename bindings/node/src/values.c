#include "values.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime.h"

/* Takes about a millisecond to copy into pages that are not yet resident. */
enum { SLICE_BYTES = 1 << 20 };
/* Clearing more than this costs more than having JavaScript allocate it. */
enum { SMALL_BYTES = 32 << 10 };
enum { LAYOUT_INFER = -1, LAYOUT_STRIDED = -2 };

static tn_buffer take_strings(call *c) {
  napi_value list = take(c);
  cursor rest = c->args;
  c->args = items_of(c, list);
  size_t count = c->args.left;
  tn_string *strings = call_alloc(c, count, sizeof *strings);
  for (size_t i = 0; strings && i < count; i++) {
    strings[i] = take_string(c);
  }
  c->args = rest;
  return (tn_buffer){.data = strings, .bytes = count * sizeof *strings};
}

static tn_buffer take_elements(call *c, holding how) {
  bytes raw = bytes_of(c, take(c));
  if (raw.length == 0) {
    /* No data at all would ask the core for zeros, in whatever shape was given. */
    return (tn_buffer){.data = ""};
  }
  return (tn_buffer){.data = how == HOLD_BLANK ? NULL : raw.data,
                     .bytes = raw.length,
                     .owner = how == HOLD_BORROW ? TN_OWNER_BORROWED : TN_OWNER_TENURE};
}

static void take_shape(call *c, int64_t rank, tn_tensor_options *tensor, int64_t *shape) {
  if (rank < 0 || rank > TN_MAX_RANK) {
    call_fail(c, TN_INVALID_ARGUMENT, "A shape may have at most 32 dimensions");
    return;
  }
  for (; tensor->rank < rank; tensor->rank++) {
    shape[tensor->rank] = take_integer(c);
  }
}

/* The core gathers the elements, but cannot know where the array ends. */
static void take_strides(call *c, tn_tensor_options *tensor, int64_t *strides) {
  size_t each = (tn_dtype_bits(tensor->dtype) + 7) / 8;
  size_t count = each ? tensor->buffer.bytes / each : 0;
  double offset = take_number(c);
  /* Doubles cannot overflow, and are exact for all that is in bounds. */
  double first = offset;
  double last = offset;
  bool empty = false;
  for (uint32_t i = 0; i < tensor->rank; i++) {
    int64_t stride = take_integer(c);
    double reach = (double)stride * (double)(tensor->shape[i] - 1);
    *(reach < 0 ? &first : &last) += reach;
    strides[i] = stride * (int64_t)each;
    empty = empty || tensor->shape[i] == 0;
  }
  if (!empty && (first < 0 || last >= (double)count)) {
    char message[640];
    snprintf(message, sizeof message,
             "The strides of \"%.400s\" reach elements %.0f to %.0f, but its data has %zu",
             tensor->name, first, last, count);
    call_fail(c, TN_INVALID_ARGUMENT, message);
  } else if (!empty && tensor->buffer.data) {
    tensor->buffer.data = (const char *)tensor->buffer.data + (size_t)offset * each;
  }
  tensor->buffer.owner = TN_OWNER_TENURE;
  tensor->strides = strides;
}

static tn_value take_tensor(call *c, tn_dtype dtype, const tn_spec *spec, const char *name,
                            holding how) {
  int64_t shape[TN_MAX_RANK];
  int64_t strides[TN_MAX_RANK];
  tn_dtype wanted = (tn_dtype)take_integer(c);
  tn_tensor_options options = {.size = sizeof options,
                               .dtype = dtype,
                               .shape = shape,
                               .name = name,
                               .flags = TN_TENSOR_STAND_IN | (wanted ? TN_TENSOR_CONVERT : 0)};
  options.buffer =
      dtype == TN_STRING ? take_strings(c) : take_elements(c, wanted ? HOLD_BORROW : how);
  int64_t layout = take_integer(c);
  if (layout == LAYOUT_INFER) {
    options.flags |= TN_TENSOR_FLAT;
  } else if (layout == LAYOUT_STRIDED) {
    take_shape(c, take_integer(c), &options, shape);
    take_strides(c, &options, strides);
  } else {
    take_shape(c, layout, &options, shape);
  }

  tn_spec target = spec ? *spec : (tn_spec){.rank = -1};
  target.dtype = wanted ? wanted : target.dtype;
  tn_value tensor = {0};
  if (call_ok(c)) {
    tn_tensor_create_for(&target, &options, &tensor, &c->error);
  }
  return tensor;
}

static tn_value take_group(call *c, tn_kind kind, const tn_spec *spec, const char *name,
                           holding how) {
  size_t count = (size_t)take_integer(c);
  napi_value list = take(c);
  cursor rest = c->args;
  c->args = items_of(c, list);
  tn_value *items = call_alloc(c, count, sizeof *items);
  size_t made = 0;
  for (; items && call_ok(c) && made < count; made++) {
    items[made] = take_value(c, spec ? spec->item : NULL, name, how);
  }
  c->args = rest;

  tn_value group = {0};
  if (call_ok(c)) {
    tn_value_create(kind, items, count, &group, &c->error);
  }
  for (size_t i = 0; i < made; i++) {
    tn_value_release(items[i]);
  }
  return group;
}

tn_value take_value(call *c, const tn_spec *spec, const char *name, holding how) {
  int64_t tag = take_integer(c);
  if (tag > 0) {
    return take_tensor(c, (tn_dtype)tag, spec, name, how);
  }
  return tag < 0 ? take_group(c, (tn_kind)-tag, spec, name, how) : (tn_value){0};
}

static bool describe(call *c, tn_value value, tn_value_info *info) {
  *info = (tn_value_info){.size = sizeof *info};
  return call_ok(c) && tn_value_get(value, info, &c->error) == TN_OK;
}

static bool is_over(size_t limit, const tn_value_info *value) {
  return value->kind == TN_KIND_TENSOR && value->dtype != TN_STRING && value->bytes > limit;
}

/* All but a small one is left blank, and allocated by JavaScript, which need not clear it, and
 * throws where Node-API aborts. */
static napi_value make_tensor(call *c, const tn_value_info *tensor, bool with_data) {
  napi_value args[2 + TN_MAX_RANK];
  args[0] = make_number(c, tensor->dtype);
  if (!with_data) {
    args[1] = make_null(c);
  } else if (tensor->dtype == TN_STRING) {
    args[1] = make_array(c, NULL, 0);
    for (size_t i = 0; i < tensor->count && call_ok(c); i++) {
      array_set(c, args[1], i, make_string(c, ((const tn_string *)tensor->data)[i]));
    }
  } else if (is_over(SMALL_BYTES, tensor)) {
    args[1] = make_number(c, (double)tensor->bytes);
  } else {
    args[1] = make_buffer(c, tensor->data, tensor->bytes);
  }
  for (uint32_t i = 0; i < tensor->rank; i++) {
    args[2 + i] = make_number(c, (double)tensor->shape[i]);
  }
  return hook_call(c, HOOK_TENSOR, args, 2 + tensor->rank);
}

napi_value make_value(call *c, tn_value value) {
  tn_value_info info;
  if (!describe(c, value, &info)) {
    return NULL;
  }
  if (info.kind == TN_KIND_TENSOR) {
    napi_value tensor = make_tensor(c, &info, true);
    napi_value data = NULL;
    if (is_over(SMALL_BYTES, &info) && call_ok(c) &&
        call_check(c, napi_get_named_property(c->env, tensor, "data", &data))) {
      fill_array(c, data, value);
    }
    return tensor;
  }
  napi_value args[] = {make_number(c, info.kind), make_array(c, NULL, 0)};
  for (size_t i = 0; i < info.count && call_ok(c); i++) {
    array_set(c, args[1], i, make_value(c, info.items[i]));
  }
  return hook_call(c, HOOK_GROUP, args, 2);
}

typedef struct parcel {
  tn_value tensor; /* zero once it has all been copied */
  size_t copied;
} parcel;

static void free_parcel(napi_env env, void *data, void *hint) {
  (void)env;
  (void)hint;
  tn_value_release(((parcel *)data)->tensor);
  free(data);
}

napi_value make_value_in_slices(call *c, tn_value value, napi_value *rest) {
  tn_value_info info;
  if (!describe(c, value, &info) || !is_over(SLICE_BYTES, &info)) {
    return make_value(c, value);
  }
  napi_value tensor = make_tensor(c, &info, true);
  parcel *held = call_ok(c) ? calloc(1, sizeof *held) : NULL;
  if (!held || !call_check(c, napi_create_external(c->env, held, free_parcel, NULL, rest))) {
    call_fail(c, TN_NO_MEMORY, "Out of memory");
    free(held);
    return NULL;
  }
  tn_value_retain(value);
  held->tensor = value;
  return tensor;
}

napi_value values_copy_slice(call *c) {
  void *external = NULL;
  call_check(c, napi_get_value_external(c->env, take(c), &external));
  parcel *held = external;
  bytes target = bytes_of(c, take(c));
  tn_value_info info;
  if (!held || !describe(c, held->tensor, &info) || !target.data || target.length != info.bytes) {
    call_fail(c, TN_INVALID_ARGUMENT, "The array is not the output's own");
    return NULL;
  }
  size_t left = info.bytes - held->copied;
  size_t slice = left < SLICE_BYTES ? left : SLICE_BYTES;
  memcpy((char *)target.data + held->copied, (const char *)info.data + held->copied, slice);
  held->copied += slice;
  if (slice == left) {
    tn_value_release(held->tensor);
    held->tensor = (tn_value){0};
  }
  return make_bool(c, slice < left);
}

napi_value make_outline(call *c, tn_value tensor) {
  tn_value_info info;
  return describe(c, tensor, &info) ? make_tensor(c, &info, false) : NULL;
}

void fill_array(call *c, napi_value array, tn_value tensor) {
  bytes target = bytes_of(c, array);
  tn_value_info info;
  if (!describe(c, tensor, &info)) {
    return;
  }
  if (target.length != info.bytes) {
    call_fail(c, TN_INVALID_ARGUMENT,
              "An array given in `outputs` was transferred or resized before the run ended");
  } else if (target.data) {
    memcpy(target.data, info.data, info.bytes);
  }
}

napi_value values_convert(call *c) {
  tn_value tensor = take_value(c, NULL, "tensor", HOLD_BORROW);
  napi_value result = make_value(c, tensor);
  tn_value_release(tensor);
  return result;
}

#include "call.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

union block {
  union block *next;
  max_align_t alignment;
};

void call_begin(call *c, napi_env env, runtime *owner) {
  c->env = env;
  c->runtime = owner;
  c->args = (cursor){0};
  c->error.status = TN_OK;
  c->blocks = NULL;
  c->stack_used = 0;
}

void call_end(call *c) {
  while (c->blocks) {
    union block *next = c->blocks->next;
    free(c->blocks);
    c->blocks = next;
  }
}

void call_fail(call *c, tn_status status, const char *message) {
  if (call_ok(c) && status != TN_OK) {
    c->error.status = status;
    snprintf(c->error.message, sizeof c->error.message, "%s", message);
  }
}

bool call_check(call *c, napi_status status) {
  if (status != napi_ok) {
    const napi_extended_error_info *info = NULL;
    napi_get_last_error_info(c->env, &info);
    call_fail(c, TN_INVALID_ARGUMENT,
              info && info->error_message ? info->error_message : "A Node-API call failed");
  }
  return call_ok(c);
}

void *call_alloc(call *c, size_t count, size_t size) {
  if (!call_ok(c)) {
    return NULL;
  }
  if (count < SIZE_MAX / 2 / size) {
    size_t units = count * size / sizeof *c->stack + 1;
    if (units <= sizeof c->stack / sizeof *c->stack - c->stack_used) {
      c->stack_used += units;
      return memset(c->stack + c->stack_used - units, 0, units * sizeof *c->stack);
    }
    union block *block = calloc(units + 1, sizeof *block);
    if (block) {
      block->next = c->blocks;
      c->blocks = block;
      return block + 1;
    }
  }
  call_fail(c, TN_NO_MEMORY, "Out of memory");
  return NULL;
}

static size_t element_size(napi_typedarray_type type) {
  switch (type) {
    case napi_int8_array:
    case napi_uint8_array:
    case napi_uint8_clamped_array:
      return 1;
    case napi_int32_array:
    case napi_uint32_array:
    case napi_float32_array:
      return 4;
    case napi_float64_array:
    case napi_bigint64_array:
    case napi_biguint64_array:
      return 8;
    default:
      return 2;
  }
}

bytes bytes_of(call *c, napi_value array) {
  napi_typedarray_type type = napi_uint8_array;
  size_t count = 0;
  void *data = NULL;
  if (!call_check(c, napi_get_typedarray_info(c->env, array, &type, &count, &data, NULL, NULL))) {
    return (bytes){0};
  }
  return (bytes){count ? data : NULL, count * element_size(type)};
}

cursor items_of(call *c, napi_value array) {
  uint32_t count = 0;
  call_check(c, napi_get_array_length(c->env, array, &count));
  napi_value *items = call_alloc(c, count, sizeof *items);
  for (uint32_t i = 0; items && i < count; i++) {
    call_check(c, napi_get_element(c->env, array, i, &items[i]));
  }
  return (cursor){items, items && call_ok(c) ? count : 0};
}

napi_valuetype type_of(call *c, napi_value value) {
  napi_valuetype type = napi_undefined;
  call_check(c, napi_typeof(c->env, value, &type));
  return type;
}

napi_value take(call *c) {
  if (c->args.left == 0) {
    call_fail(c, TN_INVALID_ARGUMENT, "An argument is missing");
    return NULL;
  }
  c->args.left--;
  return *c->args.next++;
}

double take_number(call *c) {
  double number = 0;
  call_check(c, napi_get_value_double(c->env, take(c), &number));
  return number;
}

int64_t take_integer(call *c) {
  int64_t integer = 0;
  call_check(c, napi_get_value_int64(c->env, take(c), &integer));
  return integer;
}

uint64_t take_duration(call *c, const char *name) {
  double milliseconds = take_number(c);
  uint64_t duration = 0;
  if (call_ok(c)) {
    tn_duration(name, milliseconds, &duration, &c->error);
  }
  return duration;
}

double take_amount(call *c, tn_amount_kind kind, const char *name) {
  napi_value given = take(c);
  double amount = 0;
  if (type_of(c, given) != napi_undefined &&
      call_check(c, napi_get_value_double(c->env, given, &amount))) {
    tn_amount(kind, name, amount, &amount, &c->error);
  }
  return amount;
}

uint64_t take_id(call *c) {
  uint64_t id = 0;
  bool lossless = false;
  call_check(c, napi_get_value_bigint_uint64(c->env, take(c), &id, &lossless));
  return lossless ? id : 0;
}

static tn_string utf8_of(call *c, napi_value string) {
  size_t length = 0;
  call_check(c, napi_get_value_string_utf8(c->env, string, NULL, 0, &length));
  char *text = call_alloc(c, length + 1, 1);
  if (!text ||
      !call_check(c, napi_get_value_string_utf8(c->env, string, text, length + 1, &length))) {
    return (tn_string){"", 0};
  }
  return (tn_string){text, length};
}

tn_string take_string(call *c) {
  napi_value value = take(c);
  if (type_of(c, value) == napi_string) {
    return utf8_of(c, value);
  }
  bytes raw = bytes_of(c, value);
  return (tn_string){raw.data ? raw.data : "", raw.length};
}

const char *take_text(call *c) {
  napi_value value = take(c);
  if (type_of(c, value) == napi_undefined) {
    return NULL;
  }
  tn_string text = utf8_of(c, value);
  if (strlen(text.data) != text.length) {
    call_fail(c, TN_INVALID_ARGUMENT, "A path, name or setting must not hold a NUL character");
  }
  return text.data;
}

const tn_setting *take_settings(call *c, size_t *count) {
  napi_value list = take(c);
  *count = 0;
  if (type_of(c, list) == napi_undefined) {
    return NULL;
  }
  cursor rest = c->args;
  c->args = items_of(c, list);
  tn_setting *settings = call_alloc(c, c->args.left / 2, sizeof *settings);
  for (; settings && c->args.left >= 2; ++*count) {
    settings[*count].key = take_text(c);
    settings[*count].value = take_text(c);
  }
  c->args = rest;
  return settings;
}

napi_value make_number(call *c, double number) {
  napi_value value = NULL;
  /* As an integer where it is one, so that the runtime need not box it. */
  bool small = number >= 0 && number <= INT32_MAX && number == (int32_t)number;
  call_check(c, small ? napi_create_int32(c->env, (int32_t)number, &value)
                      : napi_create_double(c->env, number, &value));
  return value;
}

napi_value make_bool(call *c, bool flag) {
  napi_value value = NULL;
  call_check(c, napi_get_boolean(c->env, flag, &value));
  return value;
}

napi_value make_null(call *c) {
  napi_value value = NULL;
  call_check(c, napi_get_null(c->env, &value));
  return value;
}

napi_value make_id(call *c, uint64_t id) {
  napi_value value = NULL;
  call_check(c, napi_create_bigint_uint64(c->env, id, &value));
  return value;
}

napi_value make_text(call *c, const char *text) {
  if (!text) {
    return make_null(c);
  }
  napi_value value = NULL;
  call_check(c, napi_create_string_utf8(c->env, text, NAPI_AUTO_LENGTH, &value));
  return value;
}

napi_value make_string(call *c, tn_string string) {
  const char *data = string.length ? string.data : "";
  napi_value value = NULL;
  call_check(c, napi_create_string_utf8(c->env, data, string.length, &value));
  /* Runtimes replace what they cannot decode, so UTF-8 is whatever survives the way back. */
  tn_string back = utf8_of(c, value);
  bool same = back.length == string.length && memcmp(back.data, data, back.length) == 0;
  return same ? value : make_buffer(c, data, string.length);
}

napi_value make_buffer(call *c, const void *data, size_t length) {
  napi_value buffer = NULL;
  void *copy = NULL;
  if (call_ok(c) && call_check(c, napi_create_arraybuffer(c->env, length, &copy, &buffer)) &&
      length) {
    memcpy(copy, data, length);
  }
  return buffer;
}

napi_value make_array(call *c, const napi_value *items, size_t count) {
  napi_value array = NULL;
  call_check(c, napi_create_array_with_length(c->env, count, &array));
  for (size_t i = 0; i < count; i++) {
    array_set(c, array, i, items[i]);
  }
  return array;
}

napi_value make_object(call *c, const field *fields) {
  napi_value object = NULL;
  call_check(c, napi_create_object(c->env, &object));
  for (; fields->key && call_ok(c); fields++) {
    call_check(c, napi_set_named_property(c->env, object, fields->key, fields->value));
  }
  return object;
}

void array_set(call *c, napi_value array, size_t index, napi_value item) {
  if (call_ok(c)) {
    call_check(c, napi_set_element(c->env, array, (uint32_t)index, item));
  }
}

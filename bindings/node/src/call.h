/* One call between JavaScript and C. The first failure sticks: later steps give zeros, and the
 * failure is thrown when the call ends. So code reads straight through, and checks call_ok only
 * before it acts. */
#ifndef TENURE_NODE_CALL_H
#define TENURE_NODE_CALL_H

#include <node_api.h>

#include "tenure.h"

typedef struct runtime runtime;

/* JavaScript values, read in order. */
typedef struct cursor {
  const napi_value *next;
  size_t left;
} cursor;

typedef struct call {
  napi_env env;
  runtime *runtime;
  cursor args;
  tn_error error;
  union block *blocks;
  size_t stack_used;
  max_align_t stack[32]; /* spares a small run its mallocs */
} call;

void call_begin(call *c, napi_env env, runtime *owner);
void call_end(call *c);

static inline bool call_ok(const call *c) { return c->error.status == TN_OK; }
void call_fail(call *c, tn_status status, const char *message);
/* Records a failure of Node-API itself, and returns call_ok. */
bool call_check(call *c, napi_status status);
/* Zeroed memory that lasts until call_end. NULL once the call has failed. */
void *call_alloc(call *c, size_t count, size_t size);

typedef struct bytes {
  void *data;
  size_t length;
} bytes;

/* The memory of a typed array. Valid until JavaScript next runs code that is not ours. */
bytes bytes_of(call *c, napi_value array);
cursor items_of(call *c, napi_value array);
napi_valuetype type_of(call *c, napi_value value);

/* Each takes the next argument. */
napi_value take(call *c);
double take_number(call *c);
int64_t take_integer(call *c);
/* Milliseconds, or Infinity for never. */
uint64_t take_duration(call *c, const char *name);
/* Zero, the core's word for the default, for undefined. */
double take_amount(call *c, tn_amount_kind kind, const char *name);
uint64_t take_id(call *c);
/* A string as UTF-8, or a typed array's bytes. */
tn_string take_string(call *c);
/* NULL for undefined. A NUL inside is an error, since it would cut the text short. */
const char *take_text(call *c);
/* Undefined, or an array of keys and values in turn. */
const tn_setting *take_settings(call *c, size_t *count);

napi_value make_number(call *c, double number);
napi_value make_bool(call *c, bool flag);
napi_value make_null(call *c);
napi_value make_id(call *c, uint64_t id);
napi_value make_text(call *c, const char *text); /* null for NULL */
/* A string, or an ArrayBuffer where the bytes are not UTF-8. */
napi_value make_string(call *c, tn_string string);
/* Always a copy. The collector then knows its size, it can be transferred, and it is freed even
 * while the event loop is not turning, none of which holds for an external buffer. */
napi_value make_buffer(call *c, const void *data, size_t length);
napi_value make_array(call *c, const napi_value *items, size_t count);
/* Plain data whose keys are ours. The list ends with a NULL key. */
typedef struct field {
  const char *key;
  napi_value value;
} field;
napi_value make_object(call *c, const field *fields);
void array_set(call *c, napi_value array, size_t index, napi_value item);

#endif

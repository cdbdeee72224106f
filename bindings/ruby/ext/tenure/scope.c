/* Ownership for the length of one method. A scope is itself a Ruby object, so the collector
 * releases one whose fiber is dropped midway and never reaches its ensure. */
#include "native.h"

typedef struct entry {
  tn_value value;
  tn_token token;
  void *block;
  tn_callback release;
} entry;

enum { INLINE_ENTRIES = 12 };

struct tnr_scope {
  entry *entries;
  size_t count;
  size_t capacity;
  entry first[INLINE_ENTRIES];
};

static void release_all(tnr_scope *scope) {
  while (scope->count > 0) {
    entry last = scope->entries[--scope->count];
    if (last.value.id) {
      tn_value_release(last.value);
    } else if (last.token.id) {
      tn_token_cancel(last.token);
      tn_token_release(last.token);
    } else if (last.block) {
      last.release(last.block);
    }
  }
  if (scope->entries != scope->first) {
    ruby_xfree(scope->entries);
  }
  ruby_xfree(scope);
}

static void scope_free(void *scope) { release_all(scope); }

static const rb_data_type_t scope_type = {
    .wrap_struct_name = "Tenure scope",
    .function = {.dfree = scope_free},
    .flags = RUBY_TYPED_FREE_IMMEDIATELY | RUBY_TYPED_WB_PROTECTED,
};

typedef struct call {
  VALUE (*body)(tnr_scope *scope, const VALUE *arguments);
  const VALUE *arguments;
  tnr_scope *scope;
} call;

static VALUE enter(VALUE address) {
  const call *pending = (const call *)address;
  return pending->body(pending->scope, pending->arguments);
}

static VALUE leave(VALUE owner) {
  tnr_scope *scope = RTYPEDDATA_DATA(owner);
  RTYPEDDATA_DATA(owner) = NULL;
  release_all(scope);
  tnr_return_loans();
  return Qnil;
}

VALUE tnr_scoped(VALUE (*body)(tnr_scope *scope, const VALUE *arguments), const VALUE *arguments) {
  call pending = {body, arguments, NULL};
  VALUE owner = TypedData_Make_Struct(0, tnr_scope, &scope_type, pending.scope);
  pending.scope->entries = pending.scope->first;
  pending.scope->capacity = INLINE_ENTRIES;
  VALUE result = rb_ensure(enter, (VALUE)&pending, leave, owner);
  RB_GC_GUARD(owner);
  return result;
}

static entry *add(tnr_scope *scope) {
  if (scope->count == scope->capacity) {
    entry *larger = ALLOC_N(entry, scope->capacity * 2);
    memcpy(larger, scope->entries, scope->count * sizeof(entry));
    if (scope->entries != scope->first) {
      ruby_xfree(scope->entries);
    }
    scope->entries = larger;
    scope->capacity *= 2;
  }
  entry *added = &scope->entries[scope->count++];
  *added = (entry){0};
  return added;
}

tn_value *tnr_scope_value(tnr_scope *scope) { return &add(scope)->value; }

tn_token *tnr_scope_token(tnr_scope *scope) { return &add(scope)->token; }

void **tnr_scope_block(tnr_scope *scope, tn_callback release) {
  entry *added = add(scope);
  added->release = release;
  return &added->block;
}

void *tnr_scope_array(tnr_scope *scope, size_t count, size_t size) {
  void **slot = tnr_scope_block(scope, ruby_xfree);
  return *slot = ruby_xcalloc(count ? count : 1, size);
}

const char *tnr_scope_text(tnr_scope *scope, VALUE text) {
  if (NIL_P(text)) {
    return NULL;
  }
  text = SYMBOL_P(text) ? rb_sym2str(text) : text;
  StringValueCStr(text);
  size_t length = (size_t)RSTRING_LEN(text);
  char *copy = tnr_scope_array(scope, length + 1, 1);
  memcpy(copy, RSTRING_PTR(text), length);
  RB_GC_GUARD(text);
  return copy;
}

const tn_setting *tnr_scope_settings(tnr_scope *scope, VALUE pairs, size_t *count) {
  *count = NIL_P(pairs) ? 0 : (size_t)RARRAY_LEN(pairs);
  if (*count == 0) {
    return NULL;
  }
  tn_setting *settings = tnr_scope_array(scope, *count, sizeof *settings);
  for (size_t i = 0; i < *count; i++) {
    VALUE pair = rb_ary_entry(pairs, (long)i);
    settings[i].key = tnr_scope_text(scope, rb_ary_entry(pair, 0));
    settings[i].value = tnr_scope_text(scope, rb_ary_entry(pair, 1));
  }
  return settings;
}

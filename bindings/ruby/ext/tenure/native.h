/* What the extension's files share. Everything here needs the GVL unless it says otherwise. */
#ifndef TNR_NATIVE_H
#define TNR_NATIVE_H

#include <ruby.h>
#include <ruby/encoding.h>
#include <ruby/memory_view.h>
#include <ruby/thread.h>

#include "tenure.h"

/* ---- native.c ---- */

extern VALUE tnr_module; /* Tenure */
extern VALUE tnr_native; /* Tenure::Native, which is private */

/* Raises the Tenure::Error for `status`. The format is rb_sprintf's. */
NORETURN(void tnr_raise(tn_status status, const char *format, ...));

static inline void tnr_check(tn_status status, const tn_error *error) {
  if (status != TN_OK) {
    tnr_raise(status, "%s", error->message);
  }
}

/* Brings what the collector was told about one object, kept in `told`, up to `bytes`. */
void tnr_tell_collector(size_t *told, size_t bytes);

/* A UTF-8 string if the bytes are valid as such, and otherwise a binary one. */
VALUE tnr_string(const char *data, size_t length);
/* The same for C text, with nil for NULL. */
VALUE tnr_text(const char *text);
VALUE tnr_texts(const char *const *texts, size_t count);
VALUE tnr_integers(const int64_t *integers, size_t count);
VALUE tnr_symbol(const char *name);
tn_dtype tnr_dtype(VALUE name);
/* From seconds, or nil for never. */
uint64_t tnr_duration(const char *name, VALUE seconds);
/* Zero, the core's word for the default, for nil. */
double tnr_amount(tn_amount_kind kind, const char *name, VALUE given);

/* ---- scope.c: almost any call into Ruby can raise, so a scope owns what a method acquires ---- */

typedef struct tnr_scope tnr_scope;

/* Calls `body`, and releases what the scope holds, newest first, however that ends. */
VALUE tnr_scoped(VALUE (*body)(tnr_scope *scope, const VALUE *arguments), const VALUE *arguments);

/* Each gives an empty slot, to be filled before the scope is next used. */
tn_value *tnr_scope_value(tnr_scope *scope);
tn_token *tnr_scope_token(tnr_scope *scope); /* cancelled as well as released */
void **tnr_scope_block(tnr_scope *scope, tn_callback release);

/* Zeroed memory, and a copy of a string or symbol (NULL for nil) that compaction cannot move. */
void *tnr_scope_array(tnr_scope *scope, size_t count, size_t size);
const char *tnr_scope_text(tnr_scope *scope, VALUE text);
/* From an array of key and value pairs, or nil. */
const tn_setting *tnr_scope_settings(tnr_scope *scope, VALUE pairs, size_t *count);

/* ---- from_ruby.c, elements.c, view.c, to_ruby.c and export.c ---- */

/* The value being converted, and how far into it we are, for messages. */
typedef struct tnr_place {
  tnr_scope *scope;
  const char *name; /* of an input; NULL for a tensor on its own */
  bool lend_strings;
  bool lend_views;
  bool coerced; /* set where Ruby code has copied the data, which the core cannot know */
  int depth;
  long path[TN_MAX_RANK + TN_MAX_NESTING + 1];
} tnr_place;

NORETURN(void tnr_refuse(const tnr_place *place, const char *format, ...));

/* These give values that the scope owns. */
tn_value tnr_from_ruby(tnr_place *place, VALUE object, const tn_spec *spec);
tn_value tnr_from_elements(tnr_place *place, VALUE object, const tn_spec *spec);
tn_value tnr_from_packed(tnr_place *place, VALUE string, const tn_spec *spec);
tn_value tnr_from_view(tnr_place *place, VALUE object, const tn_spec *spec);
/* Flat data takes the shape of `spec`, which may otherwise be NULL. */
tn_value tnr_create(const tnr_place *place, const tn_spec *spec, tn_tensor_options *options);
/* The same into a slot of the scope's, so that nothing can raise before the core has a loan. */
tn_value tnr_create_in(tn_value *slot, const tnr_place *place, const tn_spec *spec,
                       tn_tensor_options *options);
tn_value tnr_convert(const tnr_place *place, tn_value tensor, tn_dtype dtype);

/* The dtype through which one that C has no type for reaches Ruby; any other is its own. */
tn_dtype tnr_carrier(tn_dtype dtype);

tn_value_info tnr_value_info(tn_value value);
VALUE tnr_to_ruby(tnr_scope *scope, tn_value value, bool as_tensors);

/* Gives back the strings and views that were lent to tensors now gone. */
void tnr_return_loans(void);
void tnr_export_views(VALUE tensor_class);

/* ---- flonums.c ---- */

/* Converts the leading Floats and small Integers that are finite as float32, and counts them. It
 * calls no Ruby code. */
size_t tnr_to_floats(float *floats, const VALUE *items, size_t count);
/* `items` must be where the collector sees it. */
void tnr_from_floats(VALUE *items, const float *floats, size_t count);

/* ---- tensor.c ---- */

bool tnr_is_tensor(VALUE object);
/* A new Tenure::Tensor with its own reference. */
VALUE tnr_tensor_wrap(tn_value value);
/* Zero once it is disposed. */
tn_value tnr_tensor_value(VALUE self);
/* A reference for the scope, which a dispose on another thread leaves alone. */
tn_value tnr_tensor_hold(tnr_scope *scope, VALUE self);
VALUE tnr_tensor_dispose(VALUE self);

/* ---- model.c, info.c and run.c ---- */

typedef struct tnr_model {
  tn_model model;
  struct tnr_snapshot *snapshot; /* the newest info that was asked for */
  size_t told;
  bool loaded_here; /* this object answers to the collector for the model's memory */
  bool quick;       /* its last run was too short to be worth another thread */
} tnr_model;

tnr_model *tnr_model_get(VALUE self);
/* The current info, which lasts as long as the scope, whatever other threads reload. */
const tn_info *tnr_model_info(tnr_scope *scope, tnr_model *held);
void tnr_model_weigh(tnr_model *held);

VALUE tnr_describe(const tn_info *info);
VALUE tnr_memory(const tn_memory *memory);
VALUE tnr_stats(const tn_stats *stats);

void tnr_init_flonums(void);
void tnr_init_tensor(void);
void tnr_init_model(void);
void tnr_init_run(VALUE model_class);
void tnr_init_process(void);
void tnr_init_events(void);
void tnr_init_loans(void);

#endif

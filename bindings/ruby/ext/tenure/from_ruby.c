/* Ruby objects to tenure's values: which kind of input this is, and sequences and maps. */
#include "native.h"

void tnr_refuse(const tnr_place *place, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  VALUE problem = rb_enc_vsprintf(rb_utf8_encoding(), format, arguments);
  va_end(arguments);
  VALUE where = rb_utf8_str_new_cstr(place->name ? "Input " : "The tensor");
  if (place->name) {
    rb_str_catf(where, "\"%s\"", place->name);
  }
  for (int i = 0; i < place->depth; i++) {
    rb_str_catf(where, "%s[%ld]", i == 0 ? " at " : "", place->path[i]);
  }
  tnr_raise(TN_INVALID_ARGUMENT, "%" PRIsVALUE " %" PRIsVALUE, where, problem);
}

tn_value tnr_create_in(tn_value *slot, const tnr_place *place, const tn_spec *spec,
                       tn_tensor_options *options) {
  options->size = sizeof *options;
  options->name = place->name;
  options->flags |= place->name ? TN_TENSOR_STAND_IN : 0;
  tn_error error;
  if (spec && (options->flags & TN_TENSOR_FLAT)) {
    /* Only its shape counts here, since the elements may be converted once they are filled in. */
    tn_spec shaped = *spec;
    shaped.dtype = options->dtype;
    tnr_check(tn_tensor_create_for(&shaped, options, slot, &error), &error);
  } else {
    tnr_check(tn_tensor_create(options, slot, &error), &error);
  }
  return *slot;
}

tn_value tnr_create(const tnr_place *place, const tn_spec *spec, tn_tensor_options *options) {
  return tnr_create_in(tnr_scope_value(place->scope), place, spec, options);
}

tn_value tnr_convert(const tnr_place *place, tn_value tensor, tn_dtype dtype) {
  tn_error error;
  tn_value *converted = tnr_scope_value(place->scope);
  tn_status status = tn_tensor_convert(tensor, dtype, converted, &error);
  if (status != TN_OK && place->name) {
    tnr_raise(status, "Input \"%s\": %s", place->name, error.message);
  }
  tnr_check(status, &error);
  return *converted;
}

static tn_value container(const tnr_place *place, tn_kind kind, const tn_value *items,
                          size_t count) {
  tn_error error;
  tn_value *value = tnr_scope_value(place->scope);
  tnr_check(tn_value_create(kind, items, count, value, &error), &error);
  return *value;
}

static tn_value from_sequence(tnr_place *place, VALUE object, const tn_spec *spec) {
  VALUE list = rb_check_array_type(object);
  if (NIL_P(list)) {
    tnr_refuse(place, "needs an Array for %s, but got %" PRIsVALUE, spec->type,
               rb_obj_class(object));
  }
  long count = RARRAY_LEN(list);
  tn_value *items = tnr_scope_array(place->scope, (size_t)count, sizeof *items);
  int level = place->depth++;
  for (long i = 0; i < count; i++) {
    place->path[level] = i;
    items[i] = tnr_from_ruby(place, rb_ary_entry(list, i), spec->item);
  }
  place->depth = level;
  return container(place, TN_KIND_SEQUENCE, items, (size_t)count);
}

static tn_value from_map(tnr_place *place, VALUE object, const tn_spec *spec) {
  VALUE map = rb_check_hash_type(object);
  if (NIL_P(map)) {
    tnr_refuse(place, "needs a Hash for %s, but got %" PRIsVALUE, spec->type, rb_obj_class(object));
  }
  tn_spec column = {.dtype = spec->dtype, .rank = -1};
  tn_value items[2];
  items[0] = tnr_from_elements(place, rb_funcall(map, rb_intern("keys"), 0), &column);
  column.dtype = spec->item->dtype;
  items[1] = tnr_from_elements(place, rb_funcall(map, rb_intern("values"), 0), &column);
  return container(place, TN_KIND_MAP, items, 2);
}

/* Numo arrays, ranges, matrices and the like, which Ruby code turns into something we know. */
static tn_value from_foreign(tnr_place *place, VALUE object, const tn_spec *spec) {
  VALUE dtype = spec->dtype ? tnr_symbol(tn_dtype_name(spec->dtype)) : Qnil;
  VALUE known = rb_funcall(tnr_native, rb_intern("coerce"), 2, object, dtype);
  place->coerced = true;
  if (!tnr_is_tensor(known)) {
    return tnr_from_elements(place, known, spec);
  }
  tn_value tensor = tnr_tensor_hold(place->scope, known);
  tnr_tensor_dispose(known);
  bool fits = !spec->dtype || tnr_value_info(tensor).dtype == spec->dtype;
  return fits ? tensor : tnr_convert(place, tensor, spec->dtype);
}

static tn_value from_tensor_like(tnr_place *place, VALUE object, const tn_spec *spec) {
  switch (rb_type(object)) {
    case T_STRING:
      return spec->dtype == TN_STRING ? tnr_from_elements(place, object, spec)
                                      : tnr_from_packed(place, object, spec);
    case T_DATA:
    case T_OBJECT:
    case T_STRUCT:
      if (tnr_is_tensor(object)) {
        return tnr_tensor_hold(place->scope, object);
      }
      /* Looking for a view walks up the classes until it meets Object. */
      if (!RTEST(rb_obj_is_kind_of(object, rb_cObject))) {
        return tnr_from_elements(place, object, spec);
      }
      return rb_memory_view_available_p(object) ? tnr_from_view(place, object, spec)
                                                : from_foreign(place, object, spec);
    default:
      return tnr_from_elements(place, object, spec);
  }
}

tn_value tnr_from_ruby(tnr_place *place, VALUE object, const tn_spec *spec) {
  if (NIL_P(object) && spec->optional) {
    return container(place, TN_KIND_NONE, NULL, 0);
  }
  switch (spec->kind) {
    case TN_KIND_SEQUENCE:
      return from_sequence(place, object, spec);
    case TN_KIND_MAP:
      return from_map(place, object, spec);
    default:
      return from_tensor_like(place, object, spec);
  }
}

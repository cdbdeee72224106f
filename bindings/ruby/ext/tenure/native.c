/* The extension's entry point, its errors, and the smallest conversions. */
#include "native.h"

VALUE tnr_module;
VALUE tnr_native;

void tnr_raise(tn_status status, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  VALUE message = rb_enc_vsprintf(rb_utf8_encoding(), format, arguments);
  va_end(arguments);
  VALUE name = rb_usascii_str_new_cstr(tn_status_name(status));
  rb_exc_raise(rb_funcall(tnr_native, rb_intern("error"), 2, name, message));
}

void tnr_tell_collector(size_t *told, size_t bytes) {
  ssize_t change = (ssize_t)bytes - (ssize_t)*told;
  *told = bytes;
  if (change != 0) {
    rb_gc_adjust_memory_usage(change);
  }
}

VALUE tnr_string(const char *data, size_t length) {
  VALUE string = rb_utf8_str_new(data, (long)length);
  if (rb_enc_str_coderange(string) == RUBY_ENC_CODERANGE_BROKEN) {
    rb_enc_associate(string, rb_ascii8bit_encoding());
  }
  return string;
}

VALUE tnr_text(const char *text) { return text ? tnr_string(text, strlen(text)) : Qnil; }

VALUE tnr_texts(const char *const *texts, size_t count) {
  VALUE list = rb_ary_new_capa((long)count);
  for (size_t i = 0; i < count; i++) {
    rb_ary_push(list, tnr_text(texts[i]));
  }
  return list;
}

VALUE tnr_integers(const int64_t *integers, size_t count) {
  VALUE list = rb_ary_new_capa((long)count);
  for (size_t i = 0; i < count; i++) {
    rb_ary_push(list, LL2NUM(integers[i]));
  }
  return list;
}

VALUE tnr_symbol(const char *name) { return ID2SYM(rb_intern(name)); }

static double real(const char *name, VALUE given, const char *needed) {
  if (!RTEST(rb_obj_is_kind_of(given, rb_cNumeric)) || RB_TYPE_P(given, T_COMPLEX)) {
    tnr_raise(TN_INVALID_ARGUMENT, "%s must be %s, not %+" PRIsVALUE, name, needed, given);
  }
  return NUM2DBL(given);
}

uint64_t tnr_duration(const char *name, VALUE seconds) {
  if (!RTEST(seconds)) {
    return 0;
  }
  double milliseconds = 1000 * real(name, seconds, "a number of seconds");
  uint64_t duration;
  tn_error error;
  tnr_check(tn_duration(name, milliseconds, &duration, &error), &error);
  return duration;
}

double tnr_amount(tn_amount_kind kind, const char *name, VALUE given) {
  if (NIL_P(given)) {
    return 0;
  }
  double amount;
  tn_error error;
  tnr_check(tn_amount(kind, name, real(name, given, "a number or nil"), &amount, &error), &error);
  return amount;
}

tn_dtype tnr_dtype(VALUE name) {
  VALUE text = rb_obj_as_string(name);
  tn_dtype dtype = tn_dtype_from_name(StringValueCStr(text));
  if (dtype == TN_DTYPE_UNKNOWN) {
    tnr_raise(TN_INVALID_ARGUMENT,
              "%+" PRIsVALUE " is not a dtype; use one such as :float32, :int64, :bool or :string",
              name);
  }
  return dtype;
}

RUBY_FUNC_EXPORTED void Init_native(void) {
  tn_error error;
  if (tn_version_check(TN_VERSION_NUMBER, &error) != TN_OK) {
    rb_raise(rb_eLoadError, "%s", error.message);
  }
  tnr_module = rb_define_module("Tenure");
  tnr_native = rb_define_module_under(tnr_module, "Native");
  rb_gc_register_mark_object(tnr_module);
  rb_gc_register_mark_object(tnr_native);
  rb_define_const(tnr_module, "VERSION", rb_obj_freeze(tnr_text(TN_VERSION)));

  tnr_init_flonums();
  tnr_init_loans();
  tnr_init_tensor();
  tnr_init_model();
  tnr_init_process();
  tnr_init_events();
}

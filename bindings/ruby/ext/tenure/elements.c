/* Nested arrays to a tensor, in one pass and straight into its memory. */
#include <math.h>

#include "native.h"

enum { ELEMENTS_BETWEEN_INTERRUPTS = 1 << 16 };

typedef struct walk {
  tnr_place *place;
  tn_dtype dtype;  /* as stored */
  tn_dtype wanted; /* as the user knows it */
  uint32_t rank;
  int64_t shape[TN_MAX_RANK];
  void *data;
  size_t next;
  size_t unchecked;
  VALUE text; /* every string's bytes, end to end */
} walk;

NORETURN(static void wrong_type(const walk *at, const char *needed, VALUE item));
static void wrong_type(const walk *at, const char *needed, VALUE item) {
  if (RB_TYPE_P(item, T_ARRAY)) {
    tnr_refuse(at->place, "is ragged: an Array stands where others have %s", needed);
  }
  VALUE given = NIL_P(item) ? rb_str_new_cstr("nil") : rb_obj_class(item);
  tnr_refuse(at->place, "needs %s for %s, but got %" PRIsVALUE, needed, tn_dtype_name(at->wanted),
             given);
}

NORETURN(static void out_of_range(const walk *at, VALUE item));
static void out_of_range(const walk *at, VALUE item) {
  tnr_refuse(at->place, "is %" PRIsVALUE ", which is out of range for %s", item,
             tn_dtype_name(at->wanted));
}

static bool is_real(VALUE item) {
  return RTEST(rb_obj_is_kind_of(item, rb_cNumeric)) && !RB_TYPE_P(item, T_COMPLEX);
}

static double other_real(const walk *at, VALUE item) {
  if (!is_real(item)) {
    wrong_type(at, "a number", item);
  }
  double real = NUM2DBL(item);
  if (isinf(real) && RTEST(rb_funcall(item, rb_intern("finite?"), 0))) {
    out_of_range(at, item);
  }
  return real;
}

static inline double to_double(const walk *at, VALUE item) {
  if (RB_FLOAT_TYPE_P(item)) {
    return RFLOAT_VALUE(item);
  }
  return FIXNUM_P(item) ? (double)FIX2LONG(item) : other_real(at, item);
}

static inline float to_float(const walk *at, VALUE item) {
  double real = to_double(at, item);
  float rounded = (float)real;
  if (isinf(rounded) && !isinf(real)) {
    out_of_range(at, item);
  }
  return rounded;
}

/* A number that is not a small Integer, as its two's complement bits. */
static uint64_t other_integer(const walk *at, VALUE item, int64_t lowest, uint64_t highest) {
  if (!is_real(item)) {
    wrong_type(at, "an integer", item);
  }
  VALUE whole = item;
  if (!RB_INTEGER_TYPE_P(item)) {
    whole = RTEST(rb_funcall(item, rb_intern("finite?"), 0)) ? rb_to_int(item) : Qnil;
    if (NIL_P(whole) || !RTEST(rb_equal(whole, item))) {
      tnr_refuse(at->place, "needs an integer for %s, but got %" PRIsVALUE,
                 tn_dtype_name(at->wanted), item);
    }
  }
  uint64_t magnitude;
  int sign =
      rb_integer_pack(whole, &magnitude, 1, sizeof magnitude, 0, INTEGER_PACK_NATIVE_BYTE_ORDER);
  if (sign < -1 || sign > 1 || magnitude > (sign < 0 ? 0 - (uint64_t)lowest : highest)) {
    out_of_range(at, item);
  }
  return sign < 0 ? 0 - magnitude : magnitude;
}

static inline uint64_t to_integer(const walk *at, VALUE item, int64_t lowest, uint64_t highest) {
  if (FIXNUM_P(item)) {
    int64_t value = FIX2LONG(item);
    if (value < 0 ? value >= lowest : (uint64_t)value <= highest) {
      return (uint64_t)value;
    }
  }
  return other_integer(at, item, lowest, highest);
}

static uint8_t to_bool(const walk *at, VALUE item) {
  if (item == Qtrue || item == INT2FIX(1)) {
    return 1;
  }
  if (item != Qfalse && item != INT2FIX(0)) {
    wrong_type(at, "true or false", item);
  }
  return 0;
}

static void store_complex(const walk *at, VALUE item) {
  bool both = RB_TYPE_P(item, T_COMPLEX);
  VALUE parts[] = {both ? rb_complex_real(item) : item, both ? rb_complex_imag(item) : INT2FIX(0)};
  for (size_t i = 0; i < 2; i++) {
    if (at->dtype == TN_COMPLEX64) {
      ((float *)at->data)[2 * at->next + i] = to_float(at, parts[i]);
    } else {
      ((double *)at->data)[2 * at->next + i] = to_double(at, parts[i]);
    }
  }
}

static void store_string(const walk *at, VALUE item) {
  VALUE string = SYMBOL_P(item) ? rb_sym2str(item) : rb_check_string_type(item);
  if (NIL_P(string)) {
    wrong_type(at, "a String", item);
  }
  string = rb_str_export_to_enc(string, rb_utf8_encoding());
  ((tn_string *)at->data)[at->next].length = (size_t)RSTRING_LEN(string);
  rb_str_cat(at->text, RSTRING_PTR(string), RSTRING_LEN(string));
  RB_GC_GUARD(string);
}

#define STORE(dtype, type, value)                 \
  case dtype:                                     \
    ((type *)at->data)[at->next] = (type)(value); \
    break

static inline void store(walk *at, VALUE item) {
  switch (at->dtype) {
    STORE(TN_FLOAT32, float, to_float(at, item));
    STORE(TN_FLOAT64, double, to_double(at, item));
    STORE(TN_INT8, int8_t, to_integer(at, item, INT8_MIN, INT8_MAX));
    STORE(TN_INT16, int16_t, to_integer(at, item, INT16_MIN, INT16_MAX));
    STORE(TN_INT32, int32_t, to_integer(at, item, INT32_MIN, INT32_MAX));
    STORE(TN_INT64, int64_t, to_integer(at, item, INT64_MIN, INT64_MAX));
    STORE(TN_UINT8, uint8_t, to_integer(at, item, 0, UINT8_MAX));
    STORE(TN_UINT16, uint16_t, to_integer(at, item, 0, UINT16_MAX));
    STORE(TN_UINT32, uint32_t, to_integer(at, item, 0, UINT32_MAX));
    STORE(TN_UINT64, uint64_t, to_integer(at, item, 0, UINT64_MAX));
    STORE(TN_BOOL, uint8_t, to_bool(at, item));
    case TN_STRING:
      store_string(at, item);
      break;
    default:
      store_complex(at, item);
  }
  at->next++;
}

/* The usual case by itself, during which the row cannot change. Returns how many items it took. */
static long store_plain_floats(walk *at, VALUE row) {
  size_t taken =
      tnr_to_floats((float *)at->data + at->next, RARRAY_CONST_PTR(row), (size_t)RARRAY_LEN(row));
  at->next += taken;
  at->unchecked += taken;
  return (long)taken;
}

static void fill(walk *at, VALUE row, uint32_t dimension) {
  long length = (long)at->shape[dimension];
  if (!RB_TYPE_P(row, T_ARRAY)) {
    tnr_refuse(at->place, "is ragged: it needs an Array of %ld, but got %" PRIsVALUE, length,
               rb_obj_class(row));
  }
  if (RARRAY_LEN(row) != length) {
    tnr_refuse(at->place, "is ragged: it has %ld items, where those before it have %ld",
               RARRAY_LEN(row), length);
  }
  bool last = dimension + 1 == at->rank;
  long *index = &at->place->path[at->place->depth++];
  for (long i = last && at->dtype == TN_FLOAT32 ? store_plain_floats(at, row) : 0; i < length;
       i++) {
    *index = i;
    if (++at->unchecked >= ELEMENTS_BETWEEN_INTERRUPTS) {
      at->unchecked = 0;
      rb_thread_check_ints();
    }
    /* An element's own conversion, or another thread, can change the array under us. */
    if (i >= RARRAY_LEN(row)) {
      tnr_refuse(at->place, "was removed while it was being read");
    }
    if (last) {
      store(at, RARRAY_AREF(row, i));
    } else {
      fill(at, RARRAY_AREF(row, i), dimension + 1);
    }
  }
  at->place->depth--;
}

/* The shape that the first item at each depth implies, and its number of elements. */
static size_t measure(walk *at, VALUE object) {
  size_t count = 1;
  while (RB_TYPE_P(object, T_ARRAY)) {
    if (at->rank == TN_MAX_RANK) {
      tnr_refuse(at->place, "is nested more than %d deep, or contains itself", TN_MAX_RANK);
    }
    size_t length = (size_t)RARRAY_LEN(object);
    if (length > 0 && count > SIZE_MAX / sizeof(tn_string) / length) {
      tnr_refuse(at->place, "has more elements than memory can hold");
    }
    count *= length;
    at->shape[at->rank++] = (int64_t)length;
    object = rb_ary_entry(object, 0);
  }
  return count;
}

/* A list or a lone element. Anything else is left for its own, more telling, error. */
static bool is_flat(const walk *at, VALUE object) {
  bool element = object == Qtrue || object == Qfalse || SYMBOL_P(object) ||
                 RB_TYPE_P(object, T_STRING) || RTEST(rb_obj_is_kind_of(object, rb_cNumeric));
  return at->rank == 1 || element;
}

static void fill_all(walk *at, VALUE object) {
  if (at->rank == 0) {
    store(at, object);
  } else {
    fill(at, object, 0);
  }
}

static tn_value from_strings(walk *at, VALUE object, size_t count, const tn_spec *spec,
                             tn_tensor_options *options) {
  tn_string *strings = tnr_scope_array(at->place->scope, count, sizeof *strings);
  VALUE text = at->text = rb_str_buf_new(0);
  at->data = strings;
  fill_all(at, object);
  const char *next = RSTRING_PTR(text);
  for (size_t i = 0; i < count; i++) {
    strings[i].data = next;
    next += strings[i].length;
  }
  options->buffer = (tn_buffer){.data = strings, .bytes = count * sizeof *strings};
  tn_value tensor = tnr_create(at->place, spec, options);
  RB_GC_GUARD(text);
  return tensor;
}

tn_value tnr_from_elements(tnr_place *place, VALUE object, const tn_spec *spec) {
  walk at = {.place = place, .wanted = spec->dtype ? spec->dtype : TN_FLOAT32};
  at.dtype = tnr_carrier(at.wanted);
  size_t count = measure(&at, object);

  tn_tensor_options options = {.dtype = at.dtype, .rank = at.rank, .shape = at.shape};
  if (is_flat(&at, object) && spec->rank >= 0 && (uint32_t)spec->rank != at.rank) {
    options.flags = TN_TENSOR_FLAT;
    options.buffer.bytes = count * (tn_dtype_bits(at.dtype) / 8);
  }
  if (at.dtype == TN_STRING) {
    return from_strings(&at, object, count, spec, &options);
  }
  tn_value tensor = tnr_create(place, spec, &options);
  at.data = tnr_value_info(tensor).data;
  fill_all(&at, object);
  return at.dtype == at.wanted ? tensor : tnr_convert(place, tensor, at.wanted);
}

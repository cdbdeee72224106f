/* tenure's values to nested arrays, hashes and tensors. */
#include "native.h"

enum { CHUNK = 256, ELEMENTS_BETWEEN_INTERRUPTS = 1 << 16 };

typedef struct reader {
  tn_value_info tensor;
  size_t next;
  size_t unchecked;
} reader;

tn_dtype tnr_carrier(tn_dtype dtype) {
  switch (dtype) {
    case TN_FLOAT16:
    case TN_BFLOAT16:
      return TN_FLOAT64;
    case TN_INT4:
    case TN_UINT4:
    case TN_INT2:
    case TN_UINT2:
      return TN_INT8;
    default:
      return dtype > TN_STRING ? TN_FLOAT64 : dtype;
  }
}

tn_value_info tnr_value_info(tn_value value) {
  tn_value_info info = {.size = sizeof info};
  tn_error error;
  tnr_check(tn_value_get(value, &info, &error), &error);
  return info;
}

#define READ(dtype, type, expression)             \
  case dtype:                                     \
    for (size_t i = 0; i < count; i++) {          \
      const type *item = (const type *)first + i; \
      items[i] = expression;                      \
    }                                             \
    break

typedef struct complex64 {
  float real, imaginary;
} complex64;

typedef struct complex128 {
  double real, imaginary;
} complex128;

/* `items` is on the stack, where the collector sees it. */
static void read_items(reader *from, VALUE *items, size_t count) {
  size_t size = from->tensor.bytes / from->tensor.count;
  const char *first = (const char *)from->tensor.data + from->next * size;
  switch (from->tensor.dtype) {
    case TN_FLOAT32:
      tnr_from_floats(items, (const float *)first, count);
      break;
      READ(TN_FLOAT64, double, DBL2NUM(*item));
      READ(TN_INT8, int8_t, INT2FIX(*item));
      READ(TN_INT16, int16_t, INT2FIX(*item));
      READ(TN_INT32, int32_t, INT2NUM(*item));
      READ(TN_INT64, int64_t, LL2NUM(*item));
      READ(TN_UINT8, uint8_t, INT2FIX(*item));
      READ(TN_UINT16, uint16_t, INT2FIX(*item));
      READ(TN_UINT32, uint32_t, UINT2NUM(*item));
      READ(TN_UINT64, uint64_t, ULL2NUM(*item));
      READ(TN_BOOL, uint8_t, *item ? Qtrue : Qfalse);
      READ(TN_COMPLEX64, complex64, rb_dbl_complex_new(item->real, item->imaginary));
      READ(TN_COMPLEX128, complex128, rb_dbl_complex_new(item->real, item->imaginary));
      READ(TN_STRING, tn_string, tnr_string(item->data, item->length));
    default:
      tnr_raise(TN_UNSUPPORTED, "%s has no Ruby type", tn_dtype_name(from->tensor.dtype));
  }
  from->next += count;
}

static VALUE read_row(reader *from, size_t length) {
  VALUE items[CHUNK];
  VALUE row = rb_ary_new_capa((long)length);
  for (size_t left = length; left > 0;) {
    size_t count = left < CHUNK ? left : CHUNK;
    read_items(from, items, count);
    rb_ary_cat(row, items, (long)count);
    left -= count;
    if ((from->unchecked += count) >= ELEMENTS_BETWEEN_INTERRUPTS) {
      from->unchecked = 0;
      rb_thread_check_ints();
    }
  }
  return row;
}

static VALUE read_rows(reader *from, uint32_t dimension) {
  long length = (long)from->tensor.shape[dimension];
  if (dimension + 1 == from->tensor.rank) {
    return read_row(from, (size_t)length);
  }
  VALUE rows = rb_ary_new_capa(length);
  for (long i = 0; i < length; i++) {
    rb_ary_push(rows, read_rows(from, dimension + 1));
  }
  return rows;
}

static VALUE nested(tnr_scope *scope, tn_value tensor) {
  reader from = {.tensor = tnr_value_info(tensor)};
  tn_dtype carrier = tnr_carrier(from.tensor.dtype);
  if (carrier != from.tensor.dtype) {
    from.tensor = tnr_value_info(tnr_convert(&(tnr_place){.scope = scope}, tensor, carrier));
  }
  if (from.tensor.rank > 0) {
    return read_rows(&from, 0);
  }
  VALUE scalar;
  read_items(&from, &scalar, 1);
  return scalar;
}

static VALUE to_hash(tnr_scope *scope, const tn_value *columns) {
  VALUE keys = nested(scope, columns[0]);
  VALUE values = nested(scope, columns[1]);
  VALUE map = rb_hash_new();
  for (long i = 0; i < RARRAY_LEN(keys); i++) {
    rb_hash_aset(map, RARRAY_AREF(keys, i), rb_ary_entry(values, i));
  }
  return map;
}

VALUE tnr_to_ruby(tnr_scope *scope, tn_value value, bool as_tensors) {
  tn_value_info info = tnr_value_info(value);
  switch (info.kind) {
    case TN_KIND_TENSOR:
      return as_tensors ? tnr_tensor_wrap(value) : nested(scope, value);
    case TN_KIND_MAP:
      return to_hash(scope, info.items);
    case TN_KIND_SEQUENCE: {
      VALUE list = rb_ary_new_capa((long)info.count);
      for (size_t i = 0; i < info.count; i++) {
        rb_ary_push(list, tnr_to_ruby(scope, info.items[i], as_tensors));
      }
      return list;
    }
    default:
      return Qnil;
  }
}

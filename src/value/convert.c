/* Changing a tensor's dtype without changing what it says. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "value/minifloat.h"
#include "value/value.h"

/* Any element. `real` is the nearest double even for an integer. */
typedef struct {
  bool is_integer;
  bool negative;
  uint64_t magnitude;
  double real;
  double imaginary;
} number;

#define TWO_TO_THE_64 18446744073709551616.0

static bool is_signed(tn_dtype dtype) {
  return (dtype >= TN_INT8 && dtype <= TN_INT64) || dtype == TN_INT4 || dtype == TN_INT2;
}

static bool is_integer(tn_dtype dtype) {
  return (dtype >= TN_INT8 && dtype <= TN_BOOL) || (dtype >= TN_INT4 && dtype <= TN_UINT2);
}

static bool is_convertible(tn_dtype dtype) { return dtype != TN_STRING && tn_dtype_bits(dtype); }

/* Memory that the caller lent may be at any address, so elements go through this. */
typedef union {
  uint8_t u8;
  uint16_t u16;
  uint32_t u32;
  uint64_t u64;
  float f32[2];
  double f64[2];
} element;

static number decode(tn_dtype dtype, size_t bits, const element *in) {
  if (is_integer(dtype)) {
    uint64_t raw = bits <= 8 ? in->u8 : bits == 16 ? in->u16 : bits == 32 ? in->u32 : in->u64;
    bool negative = is_signed(dtype) && raw >> (bits - 1);
    uint64_t magnitude = negative ? -raw & (UINT64_MAX >> (64 - bits)) : raw;
    magnitude = dtype == TN_BOOL ? raw != 0 : magnitude;
    return (number){true, negative, magnitude, (negative ? -1 : 1) * (double)magnitude, 0};
  }
  switch (dtype) {
    case TN_FLOAT32:
      return (number){.real = in->f32[0]};
    case TN_FLOAT64:
      return (number){.real = in->f64[0]};
    case TN_COMPLEX64:
      return (number){.real = in->f32[0], .imaginary = in->f32[1]};
    case TN_COMPLEX128:
      return (number){.real = in->f64[0], .imaginary = in->f64[1]};
    default:
      return (number){.real = tn__minifloat_value(dtype, bits == 16 ? in->u16 : in->u8)};
  }
}

/* Whether `real` is a whole number, which it then puts in `magnitude`. */
static bool make_whole(number *value) {
  double size = fabs(value->real);
  if (!(size < TWO_TO_THE_64) || size != floor(size)) {
    return false;
  }
  value->negative = value->real < 0;
  value->magnitude = (uint64_t)size;
  return true;
}

static void put_bits(element *out, size_t bits, uint64_t raw) {
  if (bits <= 8) {
    out->u8 = (uint8_t)(raw & ((1U << bits) - 1));
  } else if (bits == 16) {
    out->u16 = (uint16_t)raw;
  } else if (bits == 32) {
    out->u32 = (uint32_t)raw;
  } else {
    out->u64 = raw;
  }
}

static bool encode_integer(tn_dtype dtype, size_t bits, number value, element *out) {
  if (!value.is_integer && (value.imaginary != 0 || !make_whole(&value))) {
    return false;
  }
  put_bits(out, bits, value.negative ? -value.magnitude : value.magnitude);
  uint64_t most = dtype == TN_BOOL ? 1 : UINT64_MAX >> (64 - bits);
  return is_signed(dtype) ? value.magnitude <= most / 2 + value.negative
                          : !value.negative && value.magnitude <= most;
}

static bool encode_float(tn_dtype dtype, size_t bits, number value, element *out) {
  if (dtype == TN_FLOAT32 || dtype == TN_COMPLEX64) {
    *out = (element){.f32 = {(float)value.real, (float)value.imaginary}};
  } else if (dtype == TN_FLOAT64 || dtype == TN_COMPLEX128) {
    *out = (element){.f64 = {value.real, value.imaginary}};
  } else {
    unsigned raw = 0;
    if (!tn__minifloat_bits(dtype, value.real, &raw)) {
      return false;
    }
    put_bits(out, bits, raw);
  }
  number stored = decode(dtype, bits, out);
  if (value.is_integer) {
    return make_whole(&stored) && stored.magnitude == value.magnitude;
  }
  bool is_complex = dtype == TN_COMPLEX64 || dtype == TN_COMPLEX128;
  return !isinf(stored.real) == !isinf(value.real) &&
         (is_complex ? !isinf(stored.imaginary) == !isinf(value.imaginary) : value.imaginary == 0);
}

static tn_status refuse(const tn_datum *tensor, size_t index, number value, tn_dtype dtype,
                        tn_error *error) {
  int64_t place[TN_MAX_RANK];
  for (uint32_t i = tensor->rank; i-- > 0; index /= (size_t)tensor->shape[i]) {
    place[i] = (int64_t)(index % (size_t)tensor->shape[i]);
  }
  char text[64];
  if (value.is_integer) {
    snprintf(text, sizeof text, "%s%" PRIu64, value.negative ? "-" : "", value.magnitude);
  } else if (value.imaginary != 0) {
    snprintf(text, sizeof text, "%g%+gj", value.real, value.imaginary);
  } else {
    snprintf(text, sizeof text, "%.15g", value.real);
  }
  return tn__fail(error, TN_INVALID_ARGUMENT,
                  "The element at %s is %s, which %s cannot hold. Round or clip it first.",
                  tn__shape_text((int32_t)tensor->rank, place).text, text, tn_dtype_name(dtype));
}

static element load(const uint8_t *data, size_t bits, size_t index) {
  element in = {.f64 = {0, 0}};
  if (bits < 8) {
    put_bits(&in, bits, data[index * bits / 8] >> (index * bits % 8));
  } else {
    memcpy(&in, data + index * (bits / 8), bits / 8);
  }
  return in;
}

/* In order, since the first element of a byte clears the rest of it. */
static void store(uint8_t *data, size_t bits, size_t index, const element *out) {
  if (bits < 8) {
    uint8_t *byte = data + index * bits / 8;
    size_t shift = index * bits % 8;
    *byte = (uint8_t)((shift ? *byte : 0) | out->u8 << shift);
  } else {
    memcpy(data + index * (bits / 8), out, bits / 8);
  }
}

static tn_status convert_elements(const tn_datum *from, tn_datum *to, tn_error *error) {
  size_t from_bits = tn_dtype_bits(from->dtype);
  size_t to_bits = tn_dtype_bits(to->dtype);
  for (size_t i = 0; i < from->count; i++) {
    element in = load(from->data, from_bits, i);
    element out;
    number value = decode(from->dtype, from_bits, &in);
    if (!(is_integer(to->dtype) ? encode_integer : encode_float)(to->dtype, to_bits, value, &out)) {
      return refuse(from, i, value, to->dtype, error);
    }
    store(to->data, to_bits, i, &out);
  }
  return TN_OK;
}

static tn_status convert(const tn_datum *from, tn_dtype dtype, tn_datum **to, tn_error *error) {
  if (from->kind != TN_KIND_TENSOR) {
    return tn__fail(error, TN_INVALID_ARGUMENT, "Only a tensor can be converted.");
  }
  if (from->dtype != dtype && !(is_convertible(from->dtype) && is_convertible(dtype))) {
    return tn__fail(error, TN_INVALID_ARGUMENT, "%s was given, and cannot be converted to %s.",
                    tn_dtype_name(from->dtype), tn_dtype_name(dtype));
  }
  if (dtype == TN_STRING) {
    return tn__tensor_of_strings(from->rank, from->shape, from->data, to, error);
  }
  TN_TRY(tn__tensor_new(dtype, from->rank, from->shape, to, error));
  if (from->dtype != dtype) {
    return convert_elements(from, *to, error);
  }
  memcpy((*to)->data, from->data, from->bytes);
  return TN_OK;
}

tn_status tn_tensor_convert(tn_value tensor, tn_dtype dtype, tn_value *converted, tn_error *error) {
  if (!converted) {
    return tn__missing(error, "converted");
  }
  converted->id = 0;
  tn_datum *from = tn__datum_pin(tensor);
  if (!from) {
    return tn__value_released(error);
  }
  tn_datum *to = NULL;
  tn_status status = convert(from, dtype, &to, error);
  if (status == TN_OK) {
    to->flags |= from->flags & TN_TENSOR_STAND_IN;
  }
  tn__datum_release(from);
  if (status != TN_OK) {
    tn__datum_release(to);
    return status;
  }
  *converted = tn__datum_hand_over(to);
  return TN_OK;
}

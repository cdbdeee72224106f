#include "values.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "print.h"

enum { SHOWN_WHOLE = 24, SHOWN_AT_EACH_END = 4 };

static const char *const kind_names[] = {"tensor", "sequence", "map", "none"};

tn_value_info look_at(tn_value value) {
  tn_value_info info = {.size = sizeof info};
  tn_value_get(value, &info, NULL);
  return info;
}

bool widen(tn_value tensor, tn_value *wide, tn_error *error) {
  tn_dtype dtype = look_at(tensor).dtype;
  if (dtype <= TN_STRING && dtype != TN_BFLOAT16) {
    tn_value_retain(tensor);
    *wide = tensor;
    return true;
  }
  tn_dtype wider = dtype == TN_INT4 || dtype == TN_INT2     ? TN_INT8
                   : dtype == TN_UINT4 || dtype == TN_UINT2 ? TN_UINT8
                                                            : TN_FLOAT32;
  return tn_tensor_convert(tensor, wider, wide, error) == TN_OK;
}

/* JSON gets digits enough to read back the same number, and strings where it has no number. */
static void print_real(double value, bool single, bool json) {
  if (!isfinite(value)) {
    const char *name = isnan(value) ? "NaN" : value > 0 ? "Infinity" : "-Infinity";
    printf(json ? "\"%s\"" : "%s", name);
    return;
  }
  char text[32];
  for (int digits = json && !single ? 15 : 7; digits <= 17; digits++) {
    snprintf(text, sizeof text, "%.*g", digits, value);
    if (!json || (single ? strtof(text, NULL) : strtod(text, NULL)) == value) {
      break;
    }
  }
  /* Many parsers read "-0" as an integer, and lose the sign. */
  fputs(json && value == 0 && signbit(value) ? "-0.0" : text, stdout);
}

static double real_at(const tn_value_info *tensor, size_t i, bool single) {
  return single ? ((const float *)tensor->data)[i] : ((const double *)tensor->data)[i];
}

static void print_integer(const tn_value_info *tensor, size_t i) {
  size_t bits = tn_dtype_bits(tensor->dtype);
  uint64_t value = bits == 8    ? ((const uint8_t *)tensor->data)[i]
                   : bits == 16 ? ((const uint16_t *)tensor->data)[i]
                   : bits == 32 ? ((const uint32_t *)tensor->data)[i]
                                : ((const uint64_t *)tensor->data)[i];
  if (tensor->dtype == TN_BOOL) {
    fputs(value ? "true" : "false", stdout);
  } else if (tensor->dtype >= TN_INT8 && tensor->dtype <= TN_INT64) {
    printf("%" PRId64, (int64_t)(value << (64 - bits)) >> (64 - bits));
  } else {
    printf("%" PRIu64, value);
  }
}

static void print_element(const tn_value_info *tensor, size_t i, bool json) {
  bool single = tensor->dtype == TN_FLOAT32 || tensor->dtype == TN_COMPLEX64;
  if (tensor->dtype == TN_STRING) {
    const tn_string *strings = tensor->data;
    print_json_bytes(strings[i].data, strings[i].length);
  } else if (tensor->dtype == TN_FLOAT32 || tensor->dtype == TN_FLOAT64) {
    print_real(real_at(tensor, i, single), single, json);
  } else if (tensor->dtype == TN_COMPLEX64 || tensor->dtype == TN_COMPLEX128) {
    double imaginary = real_at(tensor, 2 * i + 1, single);
    fputs(json ? "[" : "", stdout);
    print_real(real_at(tensor, 2 * i, single), single, json);
    fputs(json ? ", " : signbit(imaginary) && !isnan(imaginary) ? "" : "+", stdout);
    print_real(imaginary, single, json);
    fputs(json ? "]" : "j", stdout);
  } else {
    print_integer(tensor, i);
  }
}

/* Prints what comes before element `i`, and returns the one to print: people see only the ends. */
static size_t next_shown(size_t i, size_t count, bool json) {
  fputs(i ? ", " : "", stdout);
  if (json || count <= SHOWN_WHOLE || i != SHOWN_AT_EACH_END) {
    return i;
  }
  fputs("..., ", stdout);
  return count - SHOWN_AT_EACH_END;
}

static bool make_printable(tn_value tensor, tn_value *printable, tn_error *error) {
  return look_at(tensor).dtype == TN_FLOAT16
             ? tn_tensor_convert(tensor, TN_FLOAT32, printable, error) == TN_OK
             : widen(tensor, printable, error);
}

/* With `keys`, as the entries of a map. */
static bool print_elements(tn_value tensor, const tn_value *keys, bool json, tn_error *error) {
  tn_value printable;
  if (!make_printable(tensor, &printable, error)) {
    return false;
  }
  tn_value_info info = look_at(printable);
  for (size_t i = 0; i < info.count; i++) {
    i = next_shown(i, info.count, json);
    if (keys) {
      tn_value_info key_info = look_at(*keys);
      print_element(&key_info, i, json);
      fputs(": ", stdout);
    }
    print_element(&info, i, json);
  }
  tn_value_release(printable);
  return true;
}

static bool print_contents(tn_value value, tn_error *error) {
  tn_value_info info = look_at(value);
  bool ok = true;
  putchar(info.kind == TN_KIND_MAP ? '{' : '[');
  if (info.kind == TN_KIND_TENSOR) {
    ok = print_elements(value, NULL, false, error);
  } else if (info.kind == TN_KIND_MAP) {
    ok = print_elements(info.items[1], &info.items[0], false, error);
  } else {
    for (size_t i = 0; ok && i < info.count; i++) {
      i = next_shown(i, info.count, false);
      ok = print_contents(info.items[i], error);
    }
  }
  putchar(info.kind == TN_KIND_MAP ? '}' : ']');
  return ok;
}

static void print_shape(const tn_value_info *tensor) {
  char *shape = shape_text(tensor->shape, tensor->rank, NULL);
  fputs(shape, stdout);
  free(shape);
}

bool print_value(tn_value value, tn_error *error) {
  tn_value_info info = look_at(value);
  if (info.kind == TN_KIND_NONE) {
    puts(kind_names[info.kind]);
    return true;
  }
  if (info.kind == TN_KIND_TENSOR) {
    printf("%s ", tn_dtype_name(info.dtype));
    print_shape(&info);
  } else {
    fputs(kind_names[info.kind], stdout);
  }
  fputs("\n  ", stdout);
  bool ok = print_contents(value, error);
  putchar('\n');
  return ok;
}

bool print_json_value(tn_value value, tn_error *error) {
  tn_value_info info = look_at(value);
  bool ok = true;
  printf("\"dtype\": \"%s\", \"shape\": ",
         info.kind == TN_KIND_TENSOR ? tn_dtype_name(info.dtype) : kind_names[info.kind]);
  if (info.kind == TN_KIND_NONE) {
    fputs("null, \"data\": null", stdout);
  } else if (info.kind == TN_KIND_MAP) {
    printf("[%zu], \"data\": {\"keys\": {", look_at(info.items[0]).count);
    ok = print_json_value(info.items[0], error);
    fputs("}, \"values\": {", stdout);
    ok = ok && print_json_value(info.items[1], error);
    fputs("}}", stdout);
  } else if (info.kind == TN_KIND_SEQUENCE) {
    printf("[%zu], \"data\": [", info.count);
    for (size_t i = 0; ok && i < info.count; i++) {
      fputs(i ? ", {" : "{", stdout);
      ok = print_json_value(info.items[i], error);
      putchar('}');
    }
    putchar(']');
  } else {
    print_shape(&info);
    fputs(", \"data\": [", stdout);
    ok = print_elements(value, NULL, true, error);
    putchar(']');
  }
  return ok;
}

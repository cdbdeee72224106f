#include "npy.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "text.h"

typedef struct {
  const char *at, *end;
} cursor;

typedef struct {
  char descr[16];
  bool fortran;
  uint32_t rank;
  int64_t shape[TN_MAX_RANK];
  /* From `descr`. */
  char kind;
  bool swapped;
  size_t item_bytes;
} header;

char npy_kind(tn_dtype dtype) {
  if (dtype >= TN_FLOAT32 && dtype <= TN_FLOAT16) {
    return 'f';
  }
  if (dtype >= TN_INT8 && dtype <= TN_UINT64) {
    return dtype <= TN_INT64 ? 'i' : 'u';
  }
  if (dtype == TN_COMPLEX64 || dtype == TN_COMPLEX128) {
    return 'c';
  }
  return dtype == TN_BOOL ? 'b' : 0;
}

/* ---- The header: a Python dict of three keys --------------------------------------------------
 */

static bool take(cursor *text, const char *word) {
  while (text->at < text->end && isspace((unsigned char)*text->at)) {
    text->at++;
  }
  size_t length = strlen(word);
  if ((size_t)(text->end - text->at) < length || memcmp(text->at, word, length) != 0) {
    return false;
  }
  text->at += length;
  return true;
}

static bool take_quoted(cursor *text, char into[16]) {
  take(text, "u"); /* Python 2 */
  if (!take(text, "'") && !take(text, "\"")) {
    return false;
  }
  const char *close = memchr(text->at, text->at[-1], (size_t)(text->end - text->at));
  if (!close || close - text->at >= 16) {
    return false;
  }
  memset(into, 0, 16);
  memcpy(into, text->at, (size_t)(close - text->at));
  text->at = close + 1;
  return true;
}

static bool damaged(tn_error *error) { return fail(error, "Its .npy header is damaged."); }

static bool take_shape(cursor *text, header *array, tn_error *error) {
  array->rank = 0;
  if (!take(text, "(")) {
    return damaged(error);
  }
  while (!take(text, ")")) {
    if (array->rank == TN_MAX_RANK) {
      return fail(error, "It has more than %d dimensions.", TN_MAX_RANK);
    }
    const char *start = text->at;
    int64_t size = 0;
    for (; text->at < text->end && isdigit((unsigned char)*text->at); text->at++) {
      if (size >= INT64_MAX / 10) {
        return damaged(error);
      }
      size = size * 10 + (*text->at - '0');
    }
    if (text->at == start) {
      return damaged(error);
    }
    array->shape[array->rank++] = size;
    take(text, "L"); /* Python 2 */
    take(text, ",");
  }
  return true;
}

static bool parse_header(cursor text, header *array, tn_error *error) {
  enum { DESCR = 1, ORDER = 2, SHAPE = 4 };
  int seen = 0;
  if (!take(&text, "{")) {
    return damaged(error);
  }
  while (!take(&text, "}")) {
    char key[16];
    if (!take_quoted(&text, key) || !take(&text, ":")) {
      return damaged(error);
    }
    if (!strcmp(key, "descr")) {
      if (take(&text, "[")) {
        return fail(error, "It holds records with named fields; save one field, as a plain array.");
      }
      if (!take_quoted(&text, array->descr)) {
        return damaged(error);
      }
      seen |= DESCR;
    } else if (!strcmp(key, "fortran_order")) {
      array->fortran = take(&text, "True");
      if (!array->fortran && !take(&text, "False")) {
        return damaged(error);
      }
      seen |= ORDER;
    } else if (!strcmp(key, "shape")) {
      if (!take_shape(&text, array, error)) {
        return false;
      }
      seen |= SHAPE;
    } else {
      return damaged(error);
    }
    take(&text, ",");
  }
  return seen == (DESCR | ORDER | SHAPE) || damaged(error);
}

static bool parse_descr(header *array, tn_dtype wanted, tn_dtype *dtype, tn_error *error) {
  const char *at = array->descr;
  if (*at && strchr("<>|=", *at)) {
    array->swapped = (*at == '<' || *at == '>') && *at != npy_native_order();
    at++;
  }
  array->kind = *at;
  if (*at == 'O') {
    return fail(error,
                "It holds pickled Python objects; save it again after astype(str) or "
                "astype('float32').");
  }
  char *end = NULL;
  unsigned long size = *at && isdigit((unsigned char)at[1]) ? strtoul(at + 1, &end, 10) : 0;
  if (size > 0 && size <= INT32_MAX / 4 && !*end) {
    array->item_bytes = *at == 'U' ? size * 4 : size;
    if (*at == 'U' || *at == 'S') {
      *dtype = TN_STRING;
      return true;
    }
    bool nameless = !npy_kind(wanted) && wanted != TN_STRING;
    for (int each = TN_FLOAT32; each <= TN_UINT2; each++) {
      bool fits = *at == 'V' ? nameless && each == (int)wanted : npy_kind(each) == *at;
      if (fits && tn_dtype_bits(each) == size * 8) {
        *dtype = each;
        return true;
      }
    }
  }
  return fail(error, "Its dtype \"%s\" cannot be read as %s; convert it with astype first.",
              array->descr, tn_dtype_name(wanted));
}

/* ---- The data -------------------------------------------------------------------------------- */

static uint32_t read_unsigned(const unsigned char *bytes, int length, bool big_endian) {
  uint32_t value = 0;
  for (int i = 0; i < length; i++) {
    value = value << 8 | bytes[big_endian ? i : length - 1 - i];
  }
  return value;
}

/* Where the element at a row-major position starts. */
static size_t offset_of(const header *array, const int64_t *strides, size_t position) {
  size_t offset = 0;
  for (uint32_t axis = array->rank; axis-- > 0;) {
    offset += position % (size_t)array->shape[axis] * (size_t)strides[axis];
    position /= (size_t)array->shape[axis];
  }
  return offset;
}

/* Fills `text`, which is as long as the item. NumPy pads strings with NULs. */
static bool decode_string(const header *array, const unsigned char *item, char *text,
                          tn_string *string) {
  size_t length = 0;
  if (array->kind == 'S') {
    length = array->item_bytes;
    memcpy(text, item, length);
  } else {
    bool big_endian = (npy_native_order() == '>') != array->swapped;
    for (size_t at = 0; at < array->item_bytes; at += 4) {
      size_t added = utf8_encode(read_unsigned(item + at, 4, big_endian), text + length);
      if (!added) {
        return false;
      }
      length += added;
    }
  }
  while (length > 0 && !text[length - 1]) {
    length--;
  }
  *string = (tn_string){text, length};
  return true;
}

static bool create_strings(const header *array, size_t count, tn_tensor_options options,
                           tn_value *tensor, tn_error *error) {
  const unsigned char *data = options.buffer.data;
  tn_string *strings = allocate(count, sizeof *strings);
  char *text = allocate(count ? count * array->item_bytes : 0, 1);
  bool ok = true;
  for (size_t i = 0; ok && i < count; i++) {
    ok = decode_string(array, data + offset_of(array, options.strides, i),
                       text + i * array->item_bytes, &strings[i]) ||
         fail(error, "Its string %zu is not valid Unicode.", i);
  }
  options.buffer = (tn_buffer){.data = strings, .bytes = count * sizeof *strings};
  options.strides = NULL;
  ok = ok && tn_tensor_create(&options, tensor, error) == TN_OK;
  free(text);
  free(strings);
  return ok;
}

static bool create_tensor(const header *array, tn_dtype dtype, const void *data, size_t length,
                          tn_value *tensor, tn_error *error) {
  size_t needed = array->item_bytes;
  for (uint32_t axis = 0; axis < array->rank; axis++) {
    needed = array->shape[axis] ? needed : 0;
  }
  int64_t strides[TN_MAX_RANK];
  for (uint32_t step = 0; step < array->rank; step++) {
    uint32_t axis = array->fortran ? step : array->rank - 1 - step;
    strides[axis] = (int64_t)needed;
    if (__builtin_mul_overflow(needed, array->shape[axis], &needed)) {
      return fail(error, "Its shape is too large for any file.");
    }
  }
  if (needed != length) {
    return fail(error, "It %s: its header describes %zu bytes of data, and %zu follow.",
                needed > length ? "is cut short" : "holds more than one array, or is damaged",
                needed, length);
  }
  tn_tensor_options options = {.size = sizeof options,
                               .dtype = dtype,
                               .rank = array->rank,
                               .shape = array->shape,
                               .buffer = {.data = data, .bytes = length},
                               .strides = strides};
  if (dtype == TN_STRING) {
    return create_strings(array, length / array->item_bytes, options, tensor, error);
  }
  options.strides = array->fortran ? strides : NULL;
  options.flags = array->swapped ? TN_TENSOR_SWAPPED : 0;
  return tn_tensor_create(&options, tensor, error) == TN_OK;
}

static bool not_npy(const char *bytes, size_t length, tn_error *error) {
  static const struct {
    const char *start, *what;
  } kinds[] = {{"PK\3\4", "a zip archive, such as an .npz; unzip it and give one of its arrays"},
               {"\x1f\x8b", "gzip data; decompress it first"},
               {"\x89PNG", "a PNG picture; decode it and save its pixels with numpy.save"},
               {"\xff\xd8\xff", "a JPEG picture; decode it and save its pixels with numpy.save"},
               {"version https:", "a Git LFS pointer; run `git lfs pull`"}};
  for (size_t i = 0; i < COUNT(kinds); i++) {
    if (take(&(cursor){bytes, bytes + length}, kinds[i].start)) {
      return fail(error, "It is not a .npy file but %s.", kinds[i].what);
    }
  }
  return fail(error, length ? "It is not a .npy file, as numpy.save writes. Give a list that is "
                              "in a text file as NAME=\"$(cat FILE)\"."
                            : "It is empty.");
}

bool npy_parse(const void *bytes, size_t length, tn_dtype wanted, tn_value *tensor,
               tn_error *error) {
  const unsigned char *file = bytes;
  const size_t length_at = NPY_MAGIC_BYTES + 2;
  if (length < length_at || memcmp(file, NPY_MAGIC, NPY_MAGIC_BYTES) != 0) {
    return not_npy(bytes, length, error);
  }
  int version = file[NPY_MAGIC_BYTES];
  if (version < 1 || version > 3) {
    return fail(error, "It is in version %d of the .npy format; 1 to 3 can be read.", version);
  }
  int length_bytes = version == 1 ? 2 : 4;
  size_t start = length_at + (size_t)length_bytes;
  size_t header_bytes = length < start ? 0 : read_unsigned(file + length_at, length_bytes, false);
  if (length < start || header_bytes > length - start) {
    return fail(error, "It is cut short, inside its header.");
  }
  const char *text = (const char *)file + start;
  header array = {0};
  tn_dtype dtype = TN_DTYPE_UNKNOWN;
  return parse_header((cursor){text, text + header_bytes}, &array, error) &&
         parse_descr(&array, wanted, &dtype, error) &&
         create_tensor(&array, dtype, text + header_bytes, length - start - header_bytes, tensor,
                       error);
}

#include <inttypes.h>

#include "npy.h"
#include "text.h"

static void write_header(FILE *file, const tn_value_info *tensor, char kind, size_t size) {
  char text[128 + TN_MAX_RANK * 24];
  int length = sprintf(text, "{'descr': '%c%c%zu', 'fortran_order': False, 'shape': (",
                       npy_native_order(), kind, size);
  for (uint32_t axis = 0; axis < tensor->rank; axis++) {
    length += sprintf(text + length, "%" PRId64 ",", tensor->shape[axis]);
  }
  length += sprintf(text + length, ")}");
  /* The data starts at a multiple of 64, after a newline. */
  const int before = NPY_MAGIC_BYTES + 4;
  int padded = (before + length + 1 + 63) / 64 * 64 - before;
  fprintf(file, NPY_MAGIC "%c%c%c%c%-*s\n", 1, 0, padded & 0xFF, padded >> 8, padded - 1, text);
}

/* The width of NumPy's str that holds every string, or 0 if one is not UTF-8. */
static size_t unicode_width(const tn_string *strings, size_t count) {
  size_t width = 1;
  for (size_t i = 0; i < count; i++) {
    size_t characters = 0;
    for (size_t at = 0, step = 0; at < strings[i].length; at += step, characters++) {
      uint32_t character;
      step = utf8_decode(strings[i].data + at, strings[i].length - at, &character);
      if (!step) {
        return 0;
      }
    }
    width = characters > width ? characters : width;
  }
  return width;
}

static void write_strings(FILE *file, const tn_value_info *tensor) {
  const tn_string *strings = tensor->data;
  size_t width = unicode_width(strings, tensor->count);
  bool unicode = width > 0;
  for (size_t i = 0; !unicode && i < tensor->count; i++) {
    width = strings[i].length > width ? strings[i].length : width;
  }
  write_header(file, tensor, unicode ? 'U' : 'S', width);
  for (size_t i = 0; i < tensor->count; i++) {
    for (size_t written = 0, at = 0; written < width; written++) {
      size_t left = strings[i].length - at;
      if (unicode) {
        uint32_t character = 0;
        at += left ? utf8_decode(strings[i].data + at, left, &character) : 0;
        fwrite(&character, sizeof character, 1, file);
      } else {
        fputc(left ? strings[i].data[at++] : 0, file);
      }
    }
  }
}

void npy_write(FILE *file, const tn_value_info *tensor) {
  if (tensor->dtype == TN_STRING) {
    write_strings(file, tensor);
    return;
  }
  write_header(file, tensor, npy_kind(tensor->dtype), tn_dtype_bits(tensor->dtype) / 8);
  if (tensor->bytes) {
    fwrite(tensor->data, 1, tensor->bytes, file);
  }
}

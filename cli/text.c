#include "text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void set_message(tn_error *error, const char *format, ...) {
  char message[sizeof error->message];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  memcpy(error->message, message, strlen(message) + 1);
}

static void *checked(void *block) {
  if (!block) {
    fputs("tenure: Out of memory.\n", stderr);
    _Exit(1);
  }
  return block;
}

void *allocate(size_t count, size_t each) { return checked(calloc(count ? count : 1, each)); }

void *reallocate(void *block, size_t count, size_t each) {
  return checked(count <= SIZE_MAX / each ? realloc(block, count * each) : NULL);
}

char *formatted(const char *format, ...) {
  va_list arguments, again;
  va_start(arguments, format);
  va_copy(again, arguments);
  size_t bytes = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
  char *text = allocate(bytes, 1);
  vsnprintf(text, bytes, format, again);
  va_end(again);
  va_end(arguments);
  return text;
}

static size_t encoded_length(uint32_t character) {
  if (character > 0x10FFFF || (character >= 0xD800 && character <= 0xDFFF)) {
    return 0;
  }
  return 1U + (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
}

size_t utf8_decode(const char *text, size_t length, uint32_t *character) {
  const unsigned char *bytes = (const unsigned char *)text;
  *character = bytes[0];
  if (bytes[0] < 0x80) {
    return 1;
  }
  size_t needed = 2U + (bytes[0] >= 0xE0) + (bytes[0] >= 0xF0);
  if (bytes[0] < 0xC0 || bytes[0] >= 0xF8 || needed > length) {
    return 0;
  }
  *character &= 0x7FU >> needed;
  for (size_t i = 1; i < needed; i++) {
    if ((bytes[i] & 0xC0) != 0x80) {
      return 0;
    }
    *character = *character << 6 | (bytes[i] & 0x3F);
  }
  return encoded_length(*character) == needed ? needed : 0;
}

size_t utf8_encode(uint32_t character, char *text) {
  static const unsigned char lead[] = {0, 0, 0xC0, 0xE0, 0xF0};
  size_t length = encoded_length(character);
  for (size_t i = length; i > 1; i--, character >>= 6) {
    text[i - 1] = (char)(0x80 | (character & 0x3F));
  }
  if (length) {
    text[0] = (char)(lead[length] | character);
  }
  return length;
}

#include "print.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "system.h"

static bool is_control(uint32_t character) {
  return character < 0x20 || (character >= 0x7F && character < 0xA0);
}

/* With `to` NULL, it only counts. */
static size_t write_text(FILE *to, const char *text, size_t left, bool keep_lines) {
  size_t width = 0;
  for (size_t step; left > 0; text += step, left -= step) {
    uint32_t character;
    step = utf8_decode(text, left, &character);
    bool plain = step && (!is_control(character) || (keep_lines && *text && strchr("\n\t", *text)));
    step = plain ? step : 1;
    width += plain ? 1 : 4;
    if (to && plain) {
      fwrite(text, 1, step, to);
    } else if (to) {
      fprintf(to, "\\x%02x", (unsigned char)*text);
    }
  }
  return width;
}

void print_text(const char *text) { write_text(stdout, text, strlen(text), false); }

void print_lines(const char *text, size_t length) { write_text(stdout, text, length, true); }

int text_width(const char *text) { return (int)write_text(NULL, text, strlen(text), false); }

void note(const char *format, ...) {
  char line[4096];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(line, sizeof line, format, arguments);
  va_end(arguments);
  lock_stream(stderr, true);
  fputs("tenure: ", stderr);
  write_text(stderr, line, strlen(line), true);
  fputc('\n', stderr);
  fflush(stderr);
  lock_stream(stderr, false);
}

void print_json_bytes(const char *text, size_t length) {
  putchar('"');
  for (size_t step; length > 0; text += step, length -= step) {
    uint32_t character;
    step = utf8_decode(text, length, &character);
    if (!step) {
      fputs("\\ufffd", stdout);
      step = 1;
    } else if (character == '\n') {
      fputs("\\n", stdout);
    } else if (is_control(character)) {
      printf("\\u%04x", character);
    } else {
      printf("%s%.*s", strchr("\"\\", *text) ? "\\" : "", (int)step, text);
    }
  }
  putchar('"');
}

void print_json_string(const char *text) { print_json_bytes(text, strlen(text)); }

void print_names(const char *const *names, size_t count, bool json) {
  fputs(json ? "[" : count ? "" : "none", stdout);
  for (size_t i = 0; i < count; i++) {
    fputs(i ? ", " : "", stdout);
    (json ? print_json_string : print_text)(names[i]);
  }
  fputs(json ? "]" : "", stdout);
}

char *shape_text(const int64_t *shape, uint32_t rank, const char *const *names) {
  char *text = formatted("%s", rank ? "[" : "[]");
  for (uint32_t axis = 0; axis < rank; axis++) {
    const char *end = axis + 1 < rank ? ", " : "]";
    const char *name = names && *names[axis] ? names[axis] : "?";
    char *longer = shape[axis] < 0 ? formatted("%s%s%s", text, name, end)
                                   : formatted("%s%lld%s", text, (long long)shape[axis], end);
    free(text);
    text = longer;
  }
  return text;
}

#include "base/error.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

const char *tn_status_name(tn_status status) {
#define NAME(constant) [constant] = #constant
  static const char *const names[] = {NAME(TN_OK),
                                      NAME(TN_DISPOSED),
                                      NAME(TN_INVALID_ARGUMENT),
                                      NAME(TN_NOT_FOUND),
                                      NAME(TN_BAD_MODEL),
                                      NAME(TN_UNSUPPORTED),
                                      NAME(TN_NO_ENGINE),
                                      NAME(TN_ENGINE_FAILED),
                                      NAME(TN_NO_MEMORY),
                                      NAME(TN_OVER_BUDGET),
                                      NAME(TN_CANCELLED),
                                      NAME(TN_TIMED_OUT),
                                      NAME(TN_SUSPENDED),
                                      NAME(TN_STATEFUL),
                                      NAME(TN_STATE_LOST),
                                      NAME(TN_MODEL_CHANGED),
                                      NAME(TN_FORKED),
                                      NAME(TN_CRASHED),
                                      NAME(TN_BUSY),
                                      NAME(TN_SHUT_DOWN)};
#undef NAME
  return (size_t)status < TN_COUNT(names) ? names[status] : "TN_UNKNOWN";
}

size_t tn__utf8_length(const char *text, size_t left) {
  static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
  const uint8_t *bytes = (const uint8_t *)text;
  if (bytes[0] < 0x80) {
    return 1;
  }
  size_t length = 1 + (bytes[0] >= 0xC0) + (bytes[0] >= 0xE0) + (bytes[0] >= 0xF0);
  if (length == 1 || length > left || bytes[0] >= 0xF8) {
    return 0;
  }
  uint32_t point = bytes[0] & (0x7FU >> length);
  for (size_t i = 1; i < length; i++) {
    if ((bytes[i] & 0xC0) != 0x80) {
      return 0;
    }
    point = point << 6 | (bytes[i] & 0x3FU);
  }
  bool surrogate = point >= 0xD800 && point <= 0xDFFF;
  return point < least[length] || point > 0x10FFFF || surrogate ? 0 : length;
}

void tn__utf8_repair(char *text) {
  for (size_t left = strlen(text), length = 0; left > 0; text += length, left -= length) {
    length = tn__utf8_length(text, left);
    if (length == 0) {
      *text = '?';
      length = 1;
    }
  }
}

TN_PRINTF(3, 0)
static void write_at(tn_error *error, size_t offset, const char *format, va_list arguments) {
  char text[sizeof error->message];
  vsnprintf(text, sizeof text - offset, format, arguments);
  tn__utf8_repair(text);
  memcpy(error->message + offset, text, strlen(text) + 1);
}

void tn__error_set(tn_error *error, tn_status status, const char *format, ...) {
  if (error) {
    va_list arguments;
    va_start(arguments, format);
    write_at(error, 0, format, arguments);
    va_end(arguments);
    error->status = status;
  }
}

void tn__error_add(tn_error *error, const char *format, ...) {
  if (error) {
    va_list arguments;
    va_start(arguments, format);
    write_at(error, strlen(error->message), format, arguments);
    va_end(arguments);
  }
}

tn_shape_text tn__shape_text(int32_t rank, const int64_t *shape) {
  tn_shape_text out = {"["};
  if (rank < 0) {
    return (tn_shape_text){"of any shape"};
  }
  size_t at = 1;
  int32_t i = 0;
  for (; i < rank && at < sizeof out.text - 32; i++) {
    const char *comma = i ? ", " : "";
    at += (size_t)(shape[i] == -1 ? sprintf(out.text + at, "%s?", comma)
                                  : sprintf(out.text + at, "%s%" PRId64, comma, shape[i]));
  }
  sprintf(out.text + at, "%s]", i < rank ? ", ..." : "");
  return out;
}

static tn_status size_of(const void *theirs, const char *type, size_t *size, tn_error *error) {
  if (!theirs) {
    return tn__fail(error, TN_INVALID_ARGUMENT, "A %s is needed, and NULL was given.", type);
  }
  memcpy(size, theirs, sizeof *size);
  if (*size <= sizeof *size || *size > 4096) {
    return tn__fail(error, TN_INVALID_ARGUMENT, "Set the `size` of the %s to sizeof(%s).", type,
                    type);
  }
  return TN_OK;
}

tn_status tn__read_sized(void *ours, size_t our_size, const void *theirs, const char *type,
                         tn_error *error) {
  size_t size = 0;
  tn_status status = size_of(theirs, type, &size, error);
  size_t shared = status != TN_OK ? 0 : size < our_size ? size : our_size;
  memset((char *)ours + shared, 0, our_size - shared);
  TN_TRY(status);
  memcpy(ours, theirs, shared);
  for (size_t i = our_size; i < size; i++) {
    if (((const char *)theirs)[i]) {
      return tn__fail(error, TN_UNSUPPORTED,
                      "The %s sets an option that tenure " TN_VERSION " lacks. Upgrade tenure.",
                      type);
    }
  }
  return TN_OK;
}

tn_status tn__write_sized(void *theirs, const void *ours, size_t our_size, const char *type,
                          tn_error *error) {
  size_t size = 0;
  TN_TRY(size_of(theirs, type, &size, error));
  size_t shared = size < our_size ? size : our_size;
  memcpy((char *)theirs + sizeof size, (const char *)ours + sizeof size, shared - sizeof size);
  memset((char *)theirs + shared, 0, size - shared);
  return TN_OK;
}

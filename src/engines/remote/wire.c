#include "engines/remote/wire.h"

#include <string.h>

#include "engine/folders.h"

void tn__wire_begin(tn_writer *out, tn_say kind) {
  enum { WORTH_KEEPING = 64 << 10 };
  if (out->failed || out->capacity > WORTH_KEEPING) {
    tn__free(out->data);
    *out = (tn_writer){0};
  }
  out->length = 0;
  tn__write(out, (uint64_t[]){kind, 0}, TN_HEADER_BYTES);
}

bool tn__wire_end(tn_writer *out) {
  uint64_t length = out->length - TN_HEADER_BYTES;
  if (!out->failed) {
    memcpy(out->data + sizeof length, &length, sizeof length);
  }
  return !out->failed;
}

void tn__put_number(tn_writer *out, uint64_t number) { tn__write(out, &number, sizeof number); }

void tn__put_bytes(tn_writer *out, const void *data, size_t bytes) {
  tn__put_number(out, bytes);
  tn__write(out, data, bytes);
}

void tn__put_text(tn_writer *out, const char *text) { tn__put_bytes(out, text, strlen(text) + 1); }

void tn__reader_refuse(tn_reader *in) { *in = (tn_reader){.at = "", .malformed = true}; }

static const char *take(tn_reader *in, size_t bytes) {
  const char *taken = in->at;
  in->at += bytes;
  in->left -= bytes;
  return taken;
}

uint64_t tn__get_number(tn_reader *in, uint64_t most) {
  uint64_t number = 0;
  if (in->left >= sizeof number) {
    memcpy(&number, take(in, sizeof number), sizeof number);
    if (number <= most) {
      return number;
    }
  }
  tn__reader_refuse(in);
  return 0;
}

/* What is left after the next number. */
static size_t room(const tn_reader *in) {
  return in->left > sizeof(uint64_t) ? in->left - sizeof(uint64_t) : 0;
}

size_t tn__get_count(tn_reader *in) { return tn__get_number(in, room(in) / sizeof(uint64_t)); }

tn_string tn__get_bytes(tn_reader *in) {
  size_t length = tn__get_number(in, room(in));
  return (tn_string){take(in, length), length};
}

const char *tn__get_text(tn_reader *in) {
  tn_string text = tn__get_bytes(in);
  if (text.length == 0 || text.data[text.length - 1] != '\0') {
    tn__reader_refuse(in);
    return "";
  }
  return text.data;
}

tn_status tn__get_status(tn_reader *in, tn_error *error) {
  tn_status status = (tn_status)tn__get_number(in, TN_SHUT_DOWN);
  const char *message = status == TN_OK ? "" : tn__get_text(in);
  if (in->malformed) {
    return tn__garbled(error);
  }
  return status == TN_OK ? TN_OK : tn__fail(error, status, "%s", message);
}

tn_status tn__take_log(uint64_t kind, tn_reader *in, tn_error *error) {
  tn_log_level level = (tn_log_level)tn__get_number(in, TN_LOG_ERROR);
  const char *text = tn__get_text(in);
  if (kind != TN_SAY_LOG || in->malformed) {
    return tn__garbled(error);
  }
  tn__log(level, "%s", text);
  return TN_OK;
}

void tn__put_engine_folders(tn_writer *out) {
  size_t folders = 0;
  while (tn__engine_folder(folders)) {
    folders++;
  }
  tn__put_number(out, folders);
  for (size_t i = 0; i < folders; i++) {
    tn__put_text(out, tn__engine_folder(i));
  }
}

tn_status tn__get_engine_folders(tn_reader *in, tn_error *error) {
  for (size_t folders = tn__get_count(in); folders > 0; folders--) {
    TN_TRY(tn_engine_add_folder(tn__get_text(in), error));
  }
  return TN_OK;
}

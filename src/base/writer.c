#include "base/writer.h"

#include <string.h>

void tn__write(tn_writer *writer, const void *data, size_t bytes) {
  if (!writer->failed && bytes >= writer->capacity - writer->length) {
    size_t capacity = 2 * writer->length + bytes + 256;
    char *grown = tn__realloc(writer->data, capacity, 1);
    writer->failed = !grown;
    writer->data = grown ? grown : writer->data;
    writer->capacity = capacity;
  }
  if (!writer->failed && bytes > 0) {
    memcpy(writer->data + writer->length, data, bytes);
    writer->length += bytes;
    writer->data[writer->length] = '\0';
  }
}

void tn__write_text(tn_writer *writer, const char *text) { tn__write(writer, text, strlen(text)); }

tn_status tn__writer_finish(tn_writer *writer, void **data, tn_error *error) {
  *data = writer->failed ? NULL : writer->data;
  if (writer->failed) {
    tn__free(writer->data);
    return tn__no_memory(error);
  }
  return TN_OK;
}

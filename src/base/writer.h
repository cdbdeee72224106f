/* Bytes that grow at their end, always followed by a NUL. A zeroed tn_writer is empty. */
#ifndef TN_WRITER_H
#define TN_WRITER_H

#include "base/error.h"

typedef struct {
  char *data;
  size_t length;
  size_t capacity;
  bool failed;
} tn_writer;

void tn__write(tn_writer *writer, const void *data, size_t bytes);
void tn__write_text(tn_writer *writer, const char *text);
/* Hands over the bytes, to be freed with tn__free; or frees them if any write failed. */
tn_status tn__writer_finish(tn_writer *writer, void **data, tn_error *error);

#endif

/* What follows from the calls on files that each system has. */
#include <string.h>

#include "os/pages.h"
#include "os/reopen.h"

bool tn__file_read(tn_file *file, void *into, size_t bytes) {
  file->position += bytes;
  return tn__file_read_at(file, file->position - bytes, into, bytes);
}

bool tn__file_has_stamp(const tn_file *file, tn_file_stamp stamp) {
  tn_file_stamp now = tn__file_stamp(file);
  return now.inode != 0 && memcmp(&now, &stamp, sizeof now) == 0;
}

bool tn__file_from_bytes(const void *data, size_t bytes, tn_file *file) {
  if (!tn__file_create_nameless(file)) {
    return false;
  }
  bool written = tn__file_write(file, data, bytes);
  if (!written) {
    tn__file_close(file);
  }
  file->position = 0;
  return written;
}

/* The system reads the mapping, and so gives an error where a read of ours would raise SIGBUS. */
bool tn__file_from_mapping(const void *mapping, size_t bytes, tn_file *file) {
  bool copied = tn__file_from_bytes(mapping, bytes, file);
  tn__pages_unload(mapping, bytes);
  return copied;
}

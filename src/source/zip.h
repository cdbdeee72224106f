/* Reads a zip that ends some larger file, without holding either in memory. */
#ifndef TN_ZIP_H
#define TN_ZIP_H

#include "base/arena.h"
#include "base/error.h"

enum { TN_ZIP_MOST_FILES = 1024, TN_ZIP_LARGEST_FILE = 1 << 30 };

typedef struct {
  /* Never asked for anything past `bytes`. */
  bool (*read)(void *context, uint64_t at, void *into, size_t bytes);
  void *context;
  uint64_t bytes;
} tn_zip_source;

typedef struct {
  tn_arena arena;
  const tn_packed_file **files; /* no folders, and of two with one name the later */
  size_t count;
} tn_zip;

/* The bytes must outlive the source. */
tn_zip_source tn__zip_in_memory(const tn_buffer *buffer);

/* Into a zeroed zip, which stays empty if there is none, and on failure. Free its arena. */
tn_status tn__zip_list(const tn_zip_source *source, tn_zip *zip, tn_error *error);

/* `file` is one of a listing's. TN_BAD_MODEL unless the bytes have the checksum that was listed.
 * They are followed by a NUL; free them with tn__free. */
tn_status tn__zip_read(const tn_zip_source *source, const tn_packed_file *file, void **data,
                       tn_error *error);

#endif

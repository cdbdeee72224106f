/* Finding, reading and writing files. */
#ifndef TN_OS_FILE_H
#define TN_OS_FILE_H

#include "os/path.h"

typedef enum { TN_FILE_MISSING, TN_FILE_REGULAR, TN_FILE_FOLDER, TN_FILE_OTHER } tn_file_kind;

tn_file_kind tn__file_kind(const char *path);

typedef struct {
  intptr_t native;
  uint64_t start; /* of a part of a file, which reading and mapping then take for the whole */
  uint64_t bytes;
  uint64_t position; /* of the next read or write */
} tn_file;

/* Opens a regular file for reading. Fails with a tn__os_failure. */
bool tn__file_open(const char *path, tn_file *file);
/* The same for one that is open already, by a descriptor that stays the caller's. */
bool tn__file_duplicate(intptr_t descriptor, tn_file *file);
bool tn__file_read(tn_file *file, void *into, size_t bytes); /* all of them, or false */
/* The same from an offset, without moving the file's position. */
bool tn__file_read_at(const tn_file *file, uint64_t offset, void *into, size_t bytes);
/* On Windows a file cannot be replaced while it is mapped or open, and padding that would pass the
 * file's last page makes the mapping a copy. */
#ifdef _WIN32
#define TN_MAPPING_IS_FREE false
#else
#define TN_MAPPING_IS_FREE true
#endif
/* Read-only, and followed by so many zeros, or by readable bytes if it is only a part. Its start
 * must be a page's. Freed, with the padding, by tn__pages_unmap. */
void *tn__file_map(const tn_file *file, size_t padding);
void tn__file_close(tn_file *file);

/* These fail with a tn__os_failure. A new file is for this user alone, and must not exist yet. */
bool tn__file_create(const char *path, tn_file *file);
bool tn__file_write(tn_file *file, const void *data, size_t bytes); /* all of them, or false */
/* Makes it read-only, and waits until it would survive a power cut. */
bool tn__file_finish(const char *path);
bool tn__file_remove(const char *path);

/* Visits the paths under `folder` that match `pattern` (with * and ?), in sorted order, until
 * `visit` returns false. `folder` is taken literally. */
void tn__glob(const char *folder, const char *pattern, bool (*visit)(void *, const char *path),
              void *context);

#endif

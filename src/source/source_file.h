/* One file of a source: opening it, and checking it against its fingerprint. */
#ifndef TN_SOURCE_FILE_H
#define TN_SOURCE_FILE_H

#include "os/cut_files.h"
#include "source/source.h"

typedef struct tn_source_file {
  struct tn_source_file *next;
  tn_fingerprint *print; /* NULL for a prepared file. It has a path once the file is checked. */
  char *path;
  tn_opened opened;
  bool is_range; /* and so `path` is only for messages */
  char range_place[32];
  bool is_open;
  bool lent; /* the engine reads it by itself, so it stays open */
  bool was_lent;
  bool read_by_name;   /* the engine opens it by itself */
  tn_file_stamp stamp; /* from its opening */

  tn_bytes copy;       /* in pages of our own */
  tn_bytes mapping;    /* of the file */
  tn_cut_guard *guard; /* for a mapping, ours or the engine's */
  uint64_t written;    /* the latest such time at which it still had its hash */
  uint64_t hash;

  bool is_hashing; /* on `thread`, which sets `hash` and `hashed` */
  tn_thread thread;
  tn_status hashed;
} tn_source_file;

/* The name "" means the model itself. `path` is NULL, or where a file that is new is. */
tn_status tn__source_file_open(tn_source *source, const char *name, const char *path,
                               tn_source_file **found, tn_error *error);
/* These three are for an open file, and do nothing to one that has been checked. */
tn_status tn__source_file_accept(tn_source *source, tn_source_file *file, uint64_t hash,
                                 tn_error *error);
tn_status tn__source_file_check(tn_source *source, tn_source_file *file, tn_error *error);
/* A large one is hashed beside the engine's work, and the next check waits for that. */
tn_status tn__source_file_check_soon(tn_source *source, tn_source_file *file, tn_error *error);
/* Closes it, unless it is lent or being hashed. Fails if it was written to while it was open. */
tn_status tn__source_file_rest(tn_source_file *file, tn_error *error);

tn_status tn__source_file_failure(const tn_source_file *file, tn_status status, tn_error *error);

#endif

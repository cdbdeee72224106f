/* Telling one file from another, and reaching one whatever becomes of its name. */
#ifndef TN_REOPEN_H
#define TN_REOPEN_H

#include "os/file.h"

enum { TN_ALIAS_MAX = 32 };

/* Differs from one file to the next, and once a file has been written to. All zeros for none. The
 * times are nanoseconds since 1970. */
typedef struct {
  uint64_t device, inode, bytes;
  uint64_t written; /* which its owner can set */
  uint64_t changed; /* which nobody can; a new name or mode changes it too */
} tn_file_stamp;

tn_file_stamp tn__file_stamp(const tn_file *file);
tn_file_stamp tn__path_stamp(const char *path); /* of a folder too */
bool tn__file_has_stamp(const tn_file *file, tn_file_stamp stamp);
uint64_t tn__stamp_clock(void); /* now, as a stamp would have it */

static inline bool tn__same_file(tn_file_stamp one, tn_file_stamp other) {
  return one.inode != 0 && one.inode == other.inode && one.device == other.device;
}

/* A path that leads to this very file while it is open, whatever becomes of its name. False where
 * the system has none. */
bool tn__file_alias(const tn_file *file, char alias[TN_ALIAS_MAX]);

/* A new file with no name, in memory where the system has such files. */
bool tn__file_create_nameless(tn_file *file);
bool tn__file_from_bytes(const void *data, size_t bytes, tn_file *file); /* the same, filled */
/* The same from what tn__file_map gave. False, and no signal, if that file has been cut short. */
bool tn__file_from_mapping(const void *mapping, size_t bytes, tn_file *file);

#endif

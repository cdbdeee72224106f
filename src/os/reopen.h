/* Letting a library that takes only paths read a file that we hold open. */
#ifndef TN_REOPEN_H
#define TN_REOPEN_H

#include "os/file.h"

enum { TN_ALIAS_MAX = 32 };

/* Differs from one file to the next, and once a file has been written to. */
typedef struct {
  uint64_t device, inode, bytes, seconds, nanoseconds;
} tn_file_stamp;

tn_file_stamp tn__file_stamp(const tn_file *file);
bool tn__file_has_stamp(const tn_file *file, tn_file_stamp stamp);
/* A path that leads to this very file while it is open, whatever becomes of its name. False where
 * the system has none. */
bool tn__file_alias(const tn_file *file, char alias[TN_ALIAS_MAX]);

#endif

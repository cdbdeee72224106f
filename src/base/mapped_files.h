/* The files that a model has mapped, and through those, the files that the process has. Their pages
 * are the system's to share and to drop, so they are kept apart from the memory that is limited. */
#ifndef TN_MAPPED_FILES_H
#define TN_MAPPED_FILES_H

#include "os/os.h"

typedef struct {
  uint64_t device, inode;
  uint64_t start; /* of a part */
  uint64_t bytes;
} tn_mapped_file;

/* Empty when zeroed. One thread at a time may change it or walk it; any may read `bytes`. */
typedef struct {
  struct tn_file_use *uses;
  _Atomic uint64_t bytes;
  _Atomic uint64_t peak;
} tn_mapped_files;

/* A file that is there already counts once. With no memory for a note, it goes unreported. */
void tn__mapped_files_add(tn_mapped_files *files, tn_mapped_file file);
void tn__mapped_files_clear(tn_mapped_files *files);
/* NULL past the last. */
const tn_mapped_file *tn__mapped_files_at(const tn_mapped_files *files, size_t index);
/* Only its figures are of use. */
const tn_mapped_files *tn__mapped_files_of_process(void);

void tn__mapped_files_after_fork(void);

#endif

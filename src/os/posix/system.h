/* What posix/ and no_hooks/ need from the folder of a system, or else from portable/. */
#ifndef TN_OS_SYSTEM_H
#define TN_OS_SYSTEM_H

#include "os/path.h"

/* Asks that no huge page be used there, as one would hold more than was counted. */
void tn__pages_keep_small(void *pages, size_t bytes);

typedef struct {
  uintptr_t start, end;
  uint64_t inode; /* zero if it is no file's */
} tn_mapped_range;

/* False where that cannot be known. Safe in a signal handler. */
bool tn__mapping_at(uintptr_t address, tn_mapped_range *found);

/* The descriptor of a new file with no name, or -1. */
int tn__nameless_file(void);

/* A join returns a moment before the system stops counting the thread against its limits. */
long tn__thread_number(void);
bool tn__thread_is_counted(long number);

/* The loader's path for the loaded library whose file has this name. */
bool tn__library_named(const char *name, char path[TN_PATH_MAX]);

#endif

/* What tests need that each system does in its own way: posix.c, and windows/system.c. */
#ifndef TEST_SYSTEM_H
#define TEST_SYSTEM_H

#include <stdint.h>
#include <stdio.h>

#include "tenure.h"

const char *scratch_folder(void); /* which is removed when the test program ends */
FILE *open_file(const char *path, const char *mode);
intptr_t open_descriptor(const char *path); /* to read and write, as a tn_range takes it */
void close_descriptor(intptr_t descriptor);
void rename_over(const char *from, const char *to);

void set_variable(const char *name, const char *value); /* NULL unsets it */

typedef enum { NO_ACCESS, READ_ONLY } page_access;
void protect_pages(void *pages, size_t bytes, page_access access);
size_t resident_pages(char *start, size_t count); /* among so many, mapped or not */
/* Returns the C heap's free pages without tenure's help, and gives the bytes that are in use. */
int64_t trim_heap(void);
void keep_to_one_core(void);

/* Runs this program afresh, with what it prints in the file `log`. Gives its exit status, or 128
 * plus the signal. `emulator` may be NULL. */
int run_self(const char *emulator, const char *const arguments[3], const char *log);

#endif

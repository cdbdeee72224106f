/* Other programs, found on the PATH and started with no shell. */
#ifndef CLI_CHILD_H
#define CLI_CHILD_H

#include <stdbool.h>
#include <sys/types.h>

enum { NOWHERE = -1 };

/* The three descriptors become the child's standard streams. -1 with errno if it cannot start. */
pid_t child_start(const char *const *arguments, int input, int output, int errors);

/* Whether it started, and ended with status 0. */
bool child_wait(pid_t child);

#endif

/* Showing an engine's allocations to os/tally.h. */
#ifndef TN_OS_ALLOCATIONS_H
#define TN_OS_ALLOCATIONS_H

/* In a library and all that it needs; `name` is as for tn__imports_redirect. */
void tn__allocations_watch(const char *name);

#endif

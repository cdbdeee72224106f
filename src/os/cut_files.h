/* Surviving a mapped file that somebody cuts short. Reading past its new end would be fatal, in our
 * mapping or an engine's own. For a guarded file it gives zeros instead, and trips the guard. The
 * first guard installs a handler of SIGBUS, which passes on every fault that is not such a read. */
#ifndef TN_OS_CUT_FILES_H
#define TN_OS_CUT_FILES_H

#include "os/reopen.h"

typedef struct tn_cut_guard tn_cut_guard;

tn_cut_guard *tn__cut_guard_start(tn_file_stamp file); /* NULL if there is no memory */
/* These three take NULL. */
/* Our own mapping, which is the only one guarded where the system cannot say what a mapping is of.
 */
void tn__cut_guard_cover(tn_cut_guard *guard, const void *mapping, size_t bytes);
bool tn__cut_guard_tripped(const tn_cut_guard *guard);
void tn__cut_guard_end(tn_cut_guard *guard);

#endif

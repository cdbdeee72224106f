/* A tenure-worker that prepares models for the cache. It is sent any number of PREPARE and a QUIT,
 * and answers each with a DONE that names the entry. It finishes even if its host ends first. */
#ifndef TN_PREPARER_H
#define TN_PREPARER_H

#include "engines/remote/wire.h"
#include "os/child.h"
#include "os/file.h"

tn_status tn__preparer_start(tn_child *child, tn_error *error);
/* These two never wait for the work. `recipe` is from tn__recipe_pass_on. */
void tn__preparer_add(tn_child *child, const void *recipe, size_t bytes, const tn_file *range,
                      bool asked);
void tn__preparer_begin(tn_child *child);

/* One of these follows a start. The first is for a preparer that was given one model. */
tn_status tn__preparer_await(tn_child *child, char entry[TN_ENTRY_NAME_MAX], tn_error *error);
void tn__preparer_leave(tn_child *child);

#endif

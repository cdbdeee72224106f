/* Finding the very files that a model was loaded from, whatever has become of their names. */
#ifndef TN_ORIGINAL_H
#define TN_ORIGINAL_H

#include "source/recipe.h"

/* A file that a host opened for its worker, which takes it in place of the one with that name. */
typedef struct tn_handed {
  struct tn_handed *next;
  tn_file file;
  bool taken;
  char name[];
} tn_handed;

/* In all of these, the name "" means the model itself. */

tn_fingerprint *tn__fingerprint_of(const tn_recipe *recipe, const char *name);
/* Where the name leads now, links followed. Refuses one that leads out of the model's folder. A
 * range has no path, and gives the model's name, for messages. */
tn_status tn__original_locate(const tn_recipe *recipe, const char *name, char path[TN_PATH_MAX],
                              tn_error *error);
/* What is at that path now, or the range. */
tn_status tn__original_open(const tn_recipe *recipe, const char *name, const char *path,
                            tn_file *file, tn_error *error);
/* What that opens in place of the path while a worker loads, or NULL. */
const tn_file *tn__original_handed(const tn_recipe *recipe, const char *name);
/* The file is known to have this fingerprint, and is to be kept within reach. `stamp` is one that
 * stands for its contents, or zeros. */
tn_status tn__original_keep(tn_recipe *recipe, tn_fingerprint *print, const char *path,
                            tn_file *file, tn_file_stamp stamp, tn_error *error);
/* One that was kept, checked: the file at its path or the range, or else a copy with no name. */
tn_status tn__original_reopen(const tn_recipe *recipe, tn_fingerprint *print, tn_file *file,
                              tn_error *error);
bool tn__original_is_in_memory(const char *path);
/* After a load that had no entry in the cache to come back from. Where a pin is a copy, only this
 * sets one. */
void tn__originals_pin(tn_recipe *recipe);
/* Where a pin is a copy and the model has one, opens that, to be read in place of the user's file,
 * which could not be replaced meanwhile. Otherwise leaves `copy` as it is. */
void tn__original_copy_on_disk(const tn_recipe *recipe, tn_file *copy);
void tn__originals_leave_to_host(void); /* in a worker, which never loads a model again */

tn_status tn__original_changed(const char *path, tn_error *error);
tn_status tn__original_unreadable(const char *path, tn_error *error);

#endif

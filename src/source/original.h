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
/* The file is known to have this fingerprint, and is to be kept within reach. `stamp` is one that
 * stands for its contents, or zeros. */
tn_status tn__original_keep(tn_recipe *recipe, tn_fingerprint *print, const char *path,
                            tn_file *file, tn_file_stamp stamp, tn_error *error);
/* One that was kept, checked: the file at its path or the range, or else a copy with no name. */
tn_status tn__original_reopen(const tn_recipe *recipe, tn_fingerprint *print, tn_file *file,
                              tn_error *error);

tn_status tn__original_changed(const char *path, tn_error *error);
tn_status tn__original_unreadable(const char *path, tn_error *error);

#endif

/* An isolated model's files. Its worker reads and checks them, and the host keeps them within reach
 * for the next worker. */
#ifndef TN_REMOTE_FILES_H
#define TN_REMOTE_FILES_H

#include "engines/remote/worker.h"

/* The model itself at its first load, so that both sides have the same file. The caller closes it.
 */
typedef struct {
  bool is_open;
  tn_file file;
} tn_first_file;

/* Before a load: sends those that the worker would not find by their names. */
tn_status tn__files_hand_over(tn_worker *worker, tn_recipe *recipe, tn_first_file *first,
                              tn_error *error);
/* After it. */
tn_status tn__files_keep(tn_recipe *recipe, tn_first_file *first, tn_error *error);

#endif

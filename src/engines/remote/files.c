#include "engines/remote/files.h"

#include "source/original.h"

static bool open_by_name(const tn_recipe *recipe, const char *name, char path[TN_PATH_MAX],
                         tn_file *file) {
  return !tn__recipe_is_range(recipe, name) &&
         tn__original_locate(recipe, name, path, NULL) == TN_OK && tn__file_open(path, file);
}

/* What is lost is left for the worker to report, as it may need only the model's entry. */
static tn_status hand_if_moved(tn_worker *worker, const tn_recipe *recipe, tn_fingerprint *print,
                               tn_error *error) {
  char path[TN_PATH_MAX];
  tn_file file;
  if (tn__recipe_is_range(recipe, print->name) ||
      tn__original_reopen(recipe, print, &file, NULL) != TN_OK) {
    return TN_OK;
  }
  bool in_place = tn__original_locate(recipe, print->name, path, NULL) == TN_OK &&
                  tn__same_file(tn__path_stamp(path), tn__file_stamp(&file));
  tn_status status = in_place ? TN_OK : tn__worker_hand(worker, print->name, &file, error);
  tn__file_close(&file);
  return status;
}

tn_status tn__files_hand_over(tn_worker *worker, tn_recipe *recipe, tn_first_file *first,
                              tn_error *error) {
  char path[TN_PATH_MAX];
  const tn_fingerprint *model = tn__fingerprint_of(recipe, "");
  TN_TRY(recipe->range.bytes ? tn__worker_hand(worker, "", &recipe->range, error) : TN_OK);
  if (recipe->file && !(recipe->sealed && model && model->path)) {
    first->is_open = open_by_name(recipe, "", path, &first->file);
    TN_TRY(first->is_open ? tn__worker_hand(worker, "", &first->file, error) : TN_OK);
  }
  for (tn_fingerprint *print = recipe->fingerprints; recipe->sealed && print; print = print->next) {
    TN_TRY(print->path ? hand_if_moved(worker, recipe, print, error) : TN_OK);
  }
  return TN_OK;
}

/* Nothing is read here, as every worker checks what it is given. */
tn_status tn__files_keep(tn_recipe *recipe, tn_first_file *first, tn_error *error) {
  tn_status status = TN_OK;
  for (tn_fingerprint *print = recipe->fingerprints; print && status == TN_OK;
       print = print->next) {
    char path[TN_PATH_MAX];
    tn_file file;
    if (!print->path && !*print->name && first->is_open) {
      status = tn__original_locate(recipe, "", path, NULL) == TN_OK
                   ? tn__original_keep(recipe, print, path, &first->file,
                                       tn__file_stamp(&first->file), error)
                   : TN_OK;
    } else if (!print->path && open_by_name(recipe, print->name, path, &file)) {
      status = tn__original_keep(recipe, print, path, &file, tn__file_stamp(&file), error);
      tn__file_close(&file);
    }
  }
  return status;
}

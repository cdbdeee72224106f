/* A model's folder, for an engine that opens the files in it by their names. */
#include <stdio.h>
#include <string.h>

#include "os/folder.h"
#include "source/hash.h"
#include "source/original.h"
#include "source/source_file.h"

typedef struct {
  tn_source *source;
  bool in_place; /* the folder has the model's files, and no others */
  tn_status status;
  tn_error *error;
} search;

static tn_status note(search *found, const char *name, const char *path) {
  tn_source_file *file = NULL;
  TN_TRY(tn__source_file_open(found->source, name, path, &file, found->error));
  TN_TRY(tn__source_file_check(found->source, file, found->error));
  file->read_by_name = true;
  file->lent = !file->opened.path; /* a copy lasts only while it is open */
  found->in_place &= tn__same_file(tn__path_stamp(path), file->stamp);
  return tn__source_file_rest(file, found->error);
}

static bool note_new(void *context, const char *path) {
  search *found = context;
  const tn_recipe *recipe = found->source->recipe;
  /* It goes into the recipe, which another system may read. */
  char name[TN_PATH_MAX];
  snprintf(name, sizeof name, "%s", tn__path_within(recipe->folder, path));
  for (char *at = name; (at = strchr(at, TN_PATH_SLASH)); at++) {
    *at = '/';
  }
  if (tn__file_kind(path) != TN_FILE_FOLDER && !tn__fingerprint_of(recipe, name)) {
    found->in_place &= !recipe->sealed;
    found->status = recipe->sealed ? TN_OK : note(found, name, path);
  }
  return found->status == TN_OK;
}

static bool copy_to(const char *path, tn_file *file) {
  tn_file copy;
  if (!tn__file_create(path, &copy)) {
    return false;
  }
  bool whole = tn__copy_file(file, &copy);
  tn__file_close(&copy);
  return whole;
}

/* A link, or else a copy of a file that the system has no path to. */
static bool put_into(const char *folder, const char *name, tn_source_file *file) {
  const char *target = file->opened.path ? file->opened.path : file->opened.alias;
  char path[TN_PATH_MAX];
  char above[TN_PATH_MAX];
  if (!tn__path_join(path, folder, name)) {
    return false;
  }
  tn__path_to_folder(memcpy(above, path, sizeof path));
  return tn__folder_make(above) &&
         (*target ? tn__folder_link(path, target) : copy_to(path, &file->opened.file));
}

static tn_status make_stand_in(tn_source *source, tn_error *error) {
  const tn_recipe *recipe = source->recipe;
  char folder[TN_PATH_MAX];
  bool made = tn__folder_make_temporary(NULL, folder);
  if (made && !(source->stand_in = tn__strdup(folder))) {
    tn__folder_remove(folder);
    return tn__no_memory(error);
  }
  for (tn_source_file *file = source->files; made && file; file = file->next) {
    made = put_into(folder, *file->print->name ? file->print->name : recipe->file, file);
  }
  return made ? TN_OK
              : tn__fail(error, TN_MODEL_CHANGED,
                         "\"%s\" has changed since the model was loaded, and its old files need a "
                         "temporary folder: %s. Set TMPDIR, or reload the model.",
                         recipe->folder, tn__os_failure());
}

tn_status tn__source_folder(tn_source *source, const char *const *patterns, const char **folder,
                            tn_error *error) {
  const tn_recipe *recipe = source->recipe;
  search found = {.source = source, .in_place = true, .error = error};
  for (const tn_fingerprint *print = recipe->fingerprints; print; print = print->next) {
    char path[TN_PATH_MAX];
    TN_TRY(tn__path_join(path, recipe->folder, *print->name ? print->name : recipe->file)
               ? note(&found, print->name, path)
               : tn__original_unreadable(recipe->folder, error));
  }
  for (; *patterns && found.status == TN_OK; patterns++) {
    tn__glob(recipe->folder, *patterns, note_new, &found);
  }
  TN_TRY(found.status);
  TN_TRY(found.in_place ? TN_OK : make_stand_in(source, error));
  *folder = found.in_place ? recipe->folder : source->stand_in;
  return TN_OK;
}

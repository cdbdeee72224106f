#include "source/original.h"

#include <stdio.h>
#include <string.h>

#include "os/folder.h"
#include "source/hash.h"
#include "source/range.h"

tn_status tn__original_changed(const char *path, tn_error *error) {
  return tn__fail(error, TN_MODEL_CHANGED,
                  "\"%s\" has changed since the model was loaded, and no copy of the old file is "
                  "left. Put it back, or reload the model. To deploy a new file safely, rename it "
                  "over the old one.",
                  path);
}

tn_status tn__original_unreadable(const char *path, tn_error *error) {
  return tn__fail(error, TN_NOT_FOUND, "Cannot read \"%s\": %s.", path, tn__os_failure());
}

tn_fingerprint *tn__fingerprint_of(const tn_recipe *recipe, const char *name) {
  tn_fingerprint *known = recipe->fingerprints;
  while (known && strcmp(known->name, name) != 0) {
    known = known->next;
  }
  return known;
}

static bool is_in(const char *folder, const char *subfolder, const char *path) {
  char joined[TN_PATH_MAX];
  return tn__path_join(joined, folder, subfolder) && tn__path_within(joined, path);
}

static bool is_repository(const char *folder) {
  static const char *const kinds[] = {"models--", "datasets--", "spaces--"};
  bool found = false;
  for (size_t i = 0; i < TN_COUNT(kinds); i++) {
    found |= strncmp(tn__path_name(folder), kinds[i], strlen(kinds[i])) == 0;
  }
  return found;
}

/* Whether `folder` is in HUB/models--NAME/snapshots/REVISION, as in a Hugging Face cache, and both
 * files are in that repository's blobs or the hub's. */
static bool share_a_cache(const char *folder, const char *model, const char *data) {
  char repository[TN_PATH_MAX];
  char hub[TN_PATH_MAX];
  for (snprintf(hub, sizeof hub, "%s", folder); *tn__path_name(hub);) {
    memcpy(repository, hub, sizeof hub);
    tn__path_to_folder(hub);
    if (is_repository(repository) && is_in(repository, "snapshots", folder) &&
        (is_in(hub, "blobs", model) || is_in(repository, "blobs", model)) &&
        (is_in(hub, "blobs", data) || is_in(repository, "blobs", data))) {
      return true;
    }
  }
  return false;
}

/* A link may lead to the folder that the model's own link leads to, or into the same cache. */
static bool is_beside_model(const tn_recipe *recipe, const char *resolved) {
  char model[TN_PATH_MAX];
  if (tn__path_within(recipe->folder, resolved)) {
    return true;
  }
  if (!recipe->options.path || recipe->options.path == recipe->folder ||
      !tn__path_resolve(recipe->options.path, model)) {
    return false;
  }
  if (share_a_cache(recipe->folder, model, resolved)) {
    return true;
  }
  tn__path_to_folder(model);
  return tn__path_within(model, resolved) != NULL;
}

static tn_status locate_model(const tn_recipe *recipe, char resolved[TN_PATH_MAX],
                              tn_error *error) {
  char path[TN_PATH_MAX];
  if (recipe->range.bytes) {
    snprintf(resolved, TN_PATH_MAX, "%s", recipe->options.name);
    return TN_OK;
  }
  if (!tn__path_join(path, recipe->folder, recipe->file)) {
    return tn__original_unreadable(recipe->folder, error);
  }
  if (!recipe->sealed && recipe->options.path == recipe->folder &&
      tn__file_kind(path) == TN_FILE_MISSING) {
    return tn__fail(error, TN_BAD_MODEL,
                    "\"%s\" is a folder with no saved_model.pb. Name a model's file, or a "
                    "SavedModel's own folder.",
                    recipe->options.name);
  }
  if (!tn__path_resolve(path, resolved)) {
    memcpy(resolved, path, sizeof path); /* it may still open, as a link to a descriptor does */
  }
  return TN_OK;
}

tn_status tn__original_locate(const tn_recipe *recipe, const char *name, char path[TN_PATH_MAX],
                              tn_error *error) {
  char joined[TN_PATH_MAX];
  if (!*name) {
    return locate_model(recipe, path, error);
  }
  if (!recipe->folder) {
    return tn__fail(error, TN_NOT_FOUND,
                    "The model keeps data in \"%s\". Load it from its path, or give the `folder` "
                    "that has that file.",
                    name);
  }
  bool outside = tn__path_escapes(name);
  if (!outside &&
      !(tn__path_join(joined, recipe->folder, name) && tn__path_resolve(joined, path))) {
    return tn__fail(error, TN_NOT_FOUND,
                    "The model keeps data in \"%s\", which cannot be found in \"%s\": %s.", name,
                    recipe->folder, tn__os_failure());
  }
  if (outside || !is_beside_model(recipe, path)) {
    return tn__fail(error, TN_BAD_MODEL,
                    "The model names the file \"%s\", which is outside its folder \"%s\". Keep its "
                    "data beside it.",
                    name, recipe->folder);
  }
  return TN_OK;
}

const tn_file *tn__original_handed(const tn_recipe *recipe, const char *name) {
  const tn_handed *handed = recipe->handed;
  while (handed && (handed->taken || strcmp(handed->name, name) != 0)) {
    handed = handed->next;
  }
  return handed ? &handed->file : NULL;
}

tn_status tn__original_open(const tn_recipe *recipe, const char *name, const char *path,
                            tn_file *file, tn_error *error) {
  if (tn__recipe_is_range(recipe, name)) {
    return tn__range_duplicate(&recipe->range, file, error);
  }
  const tn_file *handed = tn__original_handed(recipe, name);
  bool opened = handed ? tn__file_duplicate(handed->native, file) : tn__file_open(path, file);
  return opened ? TN_OK : tn__original_unreadable(path, error);
}

tn_status tn__original_keep(tn_recipe *recipe, tn_fingerprint *print, const char *path,
                            tn_file *file, tn_file_stamp stamp, tn_error *error) {
  const char *kept = tn__arena_string(&recipe->arena, path);
  if (recipe->arena.failed) {
    return tn__no_memory(error);
  }
  print->path = kept;
  print->stamp = stamp;
  if (TN_MAPPING_IS_FREE && !tn__recipe_is_range(recipe, print->name)) {
    tn__pin_set(&print->pin, file);
  }
  return TN_OK;
}

/* Closes it if not. */
static tn_status check_contents(const tn_fingerprint *print, tn_file *file) {
  uint64_t hash = 0;
  tn_status status = file->bytes == print->bytes ? tn__hash_file(file, &hash) : TN_MODEL_CHANGED;
  if (status == TN_OK && hash == print->hash) {
    return TN_OK;
  }
  tn__file_close(file);
  return status == TN_NO_MEMORY ? status : TN_MODEL_CHANGED;
}

tn_status tn__original_reopen(const tn_recipe *recipe, tn_fingerprint *print, tn_file *file,
                              tn_error *error) {
  tn_error missing;
  tn_status status = tn__original_open(recipe, print->name, print->path, file, &missing);
  if (status == TN_OK && !tn__file_has_stamp(file, print->stamp)) {
    tn_file_stamp stamp = tn__file_stamp(file);
    bool settled = !tn__stamp_unsettled(stamp);
    status = check_contents(print, file);
    if (status == TN_OK && settled) {
      print->stamp = stamp;
    }
  }
  if (status != TN_OK && status != TN_NO_MEMORY && tn__pin_copy(&print->pin, file)) {
    status = check_contents(print, file);
  }
  return status == TN_NO_MEMORY       ? tn__no_memory(error)
         : status == TN_MODEL_CHANGED ? tn__original_changed(print->path, error)
         : status == TN_NOT_FOUND     ? tn__fail(error, status, "%s", missing.message)
                                      : TN_OK;
}

static bool in_worker;

void tn__originals_leave_to_host(void) { in_worker = true; }

/* It may have been decrypted there to keep it off the disk. */
bool tn__original_is_in_memory(const char *path) {
  tn_disk disk;
  return tn__folder_disk(path, &disk) && disk.in_memory;
}

void tn__originals_pin(tn_recipe *recipe) {
  for (tn_fingerprint *print = recipe->fingerprints; print; print = print->next) {
    tn_file file;
    if (!TN_MAPPING_IS_FREE && !in_worker && print->path && !print->pin &&
        !tn__recipe_is_range(recipe, print->name) && !tn__original_is_in_memory(print->path) &&
        tn__original_reopen(recipe, print, &file, NULL) == TN_OK) {
      tn__pin_set(&print->pin, &file);
      tn__file_close(&file);
    }
  }
}

void tn__original_copy_on_disk(const tn_recipe *recipe, tn_file *copy) {
  tn_fingerprint *print = TN_MAPPING_IS_FREE ? NULL : tn__fingerprint_of(recipe, "");
  tn_file file;
  if (print && tn__pin_copy(&print->pin, &file)) {
    *copy = file;
  }
}

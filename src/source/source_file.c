#include "source/source_file.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "source/format.h"
#include "source/hash.h"
#include "source/original.h"

enum { WORTH_A_THREAD = 4 << 20, MOST_THREADS = 4 };

tn_status tn__source_file_failure(const tn_source_file *file, tn_status status, tn_error *error) {
  return status == TN_NO_MEMORY
             ? tn__no_memory(error)
             : tn__fail(
                   error, TN_NOT_FOUND,
                   "Cannot read all of \"%s\". Is it being written? Try again once it is whole.",
                   file->path);
}

/* A wrong file of many gigabytes would fill the memory before it could be told what it is. */
static tn_status check_size(const tn_recipe *recipe, const char *name, const tn_source_file *file,
                            tn_error *error) {
  uint64_t bytes = file->opened.file.bytes;
  uint8_t start[1024];
  if (recipe->sealed) {
    return file->print && file->print->bytes == bytes ? TN_OK
                                                      : tn__original_changed(file->path, error);
  }
  if (*name || bytes <= TN_LARGEST_PROTOBUF) {
    return TN_OK;
  }
  return tn__file_read_at(&file->opened.file, 0, start, sizeof start)
             ? tn__format_check_huge((tn_bytes){start, sizeof start}, recipe->options.name, error)
             : tn__source_file_failure(file, TN_NOT_FOUND, error);
}

static tn_status open_first(tn_recipe *recipe, const char *name, const char *given,
                            tn_source_file *file, tn_error *error) {
  char path[TN_PATH_MAX] = "";
  tn_status status = given ? TN_OK : tn__original_locate(recipe, name, path, error);
  TN_TRY(tn__original_handed(recipe, name) ? TN_OK : status);
  if (!(file->path = tn__strdup(given ? given : status == TN_OK ? path : name))) {
    return tn__no_memory(error);
  }
  TN_TRY(tn__original_open(recipe, name, file->path, &file->opened.file, error));
  file->is_open = true;
  TN_TRY(check_size(recipe, name, file, error));
  if (!file->print && !tn__recipe_add_fingerprint(recipe, name, 0, 0)) {
    return tn__no_memory(error);
  }
  file->print = tn__fingerprint_of(recipe, name);
  if (!recipe->sealed) {
    file->print->bytes = file->opened.file.bytes;
  }
  return TN_OK;
}

static tn_status open_again(const tn_recipe *recipe, tn_source_file *file, tn_error *error) {
  if (!file->path && !(file->path = tn__strdup(file->print->path))) {
    return tn__no_memory(error);
  }
  TN_TRY(tn__original_reopen(recipe, file->print, &file->opened.file, error));
  file->is_open = true;
  return TN_OK;
}

static void describe(tn_source_file *file) {
  tn_opened *opened = &file->opened;
  file->stamp = tn__file_stamp(&opened->file);
  file->written = file->stamp.written;
  opened->path =
      !file->is_range && tn__same_file(tn__path_stamp(file->path), file->stamp) ? file->path : NULL;
  snprintf(file->range_place, sizeof file->range_place, "offset %" PRIu64, opened->file.start);
  opened->place = file->is_range ? file->range_place : opened->path;
  opened->stamp =
      !opened->place || tn__stamp_unsettled(file->stamp) ? (tn_file_stamp){0} : file->stamp;
  if (file->is_range || !tn__file_alias(&opened->file, opened->alias)) {
    opened->alias[0] = '\0';
  }
}

tn_status tn__source_file_open(tn_source *source, const char *name, const char *path,
                               tn_source_file **found, tn_error *error) {
  tn_fingerprint *print = tn__fingerprint_of(source->recipe, name);
  tn_source_file *file = print ? source->files : NULL;
  while (file && file->print != print) {
    file = file->next;
  }
  bool is_new = !file;
  if (is_new && !(file = tn__alloc(1, sizeof *file))) {
    return tn__no_memory(error);
  }
  file->print = print;
  file->is_range = tn__recipe_is_range(source->recipe, name);
  bool was_open = file->is_open;
  tn_status status = was_open               ? TN_OK
                     : print && print->path ? open_again(source->recipe, file, error)
                                            : open_first(source->recipe, name, path, file, error);
  if (status != TN_OK && is_new) {
    if (file->is_open) {
      tn__file_close(&file->opened.file);
    }
    tn__free(file->path);
    tn__free(file);
  }
  TN_TRY(status);
  if (!was_open) {
    describe(file);
  }
  if (is_new) {
    file->next = source->files;
    source->files = file;
  }
  *found = file;
  return TN_OK;
}

static bool was_written(const tn_source_file *file) {
  tn_file_stamp now = tn__file_stamp(&file->opened.file);
  uint64_t hash;
  /* A write so soon after the last may have left the stamp as it was. */
  bool unsure = file->was_lent && file->opened.path && !file->opened.stamp.inode;
  return now.bytes != file->stamp.bytes || now.written != file->stamp.written ||
         (unsure && tn__hash_file(&file->opened.file, &hash) == TN_OK && hash != file->print->hash);
}

static tn_status written_meanwhile(const tn_source_file *file, tn_error *error) {
  return tn__fail(error, TN_MODEL_CHANGED,
                  "\"%s\" was written to while the model loaded. Try again once it is whole. To "
                  "deploy a new file safely, rename it over the old one.",
                  file->path);
}

static void finish_hashing(tn_source_file *file) {
  if (file->is_hashing) {
    tn__thread_join(file->thread);
    file->is_hashing = false;
  }
}

tn_status tn__source_file_accept(tn_source *source, tn_source_file *file, uint64_t hash,
                                 tn_error *error) {
  tn_fingerprint *print = file->print;
  finish_hashing(file);
  bool known = source->recipe->sealed || print->path;
  if (known && print->hash != hash) {
    return tn__original_changed(file->path, error);
  }
  if (!known) {
    print->hash = hash;
  }
  return print->path ? TN_OK
                     : tn__original_keep(source->recipe, print, file->path, &file->opened.file,
                                         file->opened.stamp, error);
}

static void *hash_it(void *context) {
  tn_source_file *file = context;
  file->hashed = tn__hash_file(&file->opened.file, &file->hash);
  return NULL;
}

tn_status tn__source_file_check(tn_source *source, tn_source_file *file, tn_error *error) {
  if (file->print->path) {
    return TN_OK;
  }
  if (!file->is_hashing) {
    hash_it(file);
  }
  finish_hashing(file);
  if (file->hashed != TN_OK && was_written(file)) {
    return written_meanwhile(file, error);
  }
  return file->hashed == TN_OK ? tn__source_file_accept(source, file, file->hash, error)
                               : tn__source_file_failure(file, file->hashed, error);
}

tn_status tn__source_file_check_soon(tn_source *source, tn_source_file *file, tn_error *error) {
  size_t threads = 0;
  for (const tn_source_file *other = source->files; other; other = other->next) {
    threads += other->is_hashing;
  }
  /* An engine is never shown a file that a recipe would refuse. */
  if (!file->is_hashing && !file->print->path && !source->recipe->sealed &&
      file->opened.file.bytes >= WORTH_A_THREAD && threads < MOST_THREADS) {
    file->is_hashing = tn__thread_start(&file->thread, hash_it, file);
  }
  return file->is_hashing ? TN_OK : tn__source_file_check(source, file, error);
}

tn_status tn__source_file_rest(tn_source_file *file, tn_error *error) {
  if (!file->is_open || file->lent || file->is_hashing) {
    return TN_OK;
  }
  bool written = was_written(file);
  tn__file_close(&file->opened.file);
  file->is_open = false;
  return written ? written_meanwhile(file, error) : TN_OK;
}

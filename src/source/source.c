#include "source/source.h"

#include <string.h>

#include "os/folder.h"
#include "source/hash.h"
#include "source/original.h"
#include "source/range.h"
#include "source/source_file.h"
#include "value/value.h"

static bool is_given_bytes(const tn_source *source, const char *relative) {
  return !relative && !tn__recipe_has_file(source->recipe);
}

static tn_status open_named(tn_source *source, const char *relative, tn_source_file **file,
                            tn_error *error) {
  if (is_given_bytes(source, relative)) {
    return tn__fail(error, TN_NOT_FOUND, "The model was given as bytes, and has no file.");
  }
  if (relative && !*relative) {
    return tn__fail(error, TN_BAD_MODEL,
                    "The model names a file with no name, which is outside its folder.");
  }
  return tn__source_file_open(source, relative ? relative : "", NULL, file, error);
}

/* ---- Into memory ----------------------------------------------------------------------------- */

static tn_status read_in(tn_source *source, tn_source_file *file, tn_error *error) {
  size_t bytes = file->opened.file.bytes;
  TN_TRY(tn__ledger_admit(NULL, bytes, error));
  uint8_t *pages = tn__pages_map(bytes + TN_PADDING);
  if (!pages) {
    return tn__no_memory(error);
  }
  tn__pages_populate_huge(pages, bytes);
  uint64_t hash = 0;
  tn_status status = TN_OK;
  for (size_t at = 0; status == TN_OK && at < bytes; at += TN_CHUNK_BYTES) {
    if (!tn__file_read_at(&file->opened.file, at, pages + at, tn__chunk_at(at, bytes))) {
      status = tn__source_file_failure(file, TN_NOT_FOUND, error);
    }
    hash = tn__hash_chunk(hash, pages + at, tn__chunk_at(at, bytes));
  }
  status = status == TN_OK ? tn__source_file_accept(source, file, hash, error) : status;
  if (status != TN_OK) {
    tn__pages_unmap(pages, bytes + TN_PADDING);
    return status;
  }
  file->copy = (tn_bytes){pages, bytes};
  tn__ledger_add(source->ledger, TN_WEIGHTS, (int64_t)bytes);
  return TN_OK;
}

/* Only the model itself is run in place with no padding of its own. */
static size_t padding_of(const tn_source_file *file) {
  return TN_MAPPING_IS_FREE || (file->print && !*file->print->name) ? TN_PADDING : 0;
}

static tn_status map_in(tn_source_file *file, const tn_file *open, tn_error *error) {
  if (file->print && (file->opened.path || file->is_range) && !file->guard &&
      !(file->guard = tn__cut_guard_start(file->stamp))) {
    return tn__no_memory(error);
  }
  size_t lead = open->start % tn__page_size();
  tn_file wider = {
      .native = open->native, .start = open->start - lead, .bytes = open->bytes + lead};
  const uint8_t *pages = tn__file_map(&wider, padding_of(file));
  if (!pages) {
    return tn__no_memory(error);
  }
  tn__cut_guard_cover(file->guard, pages, wider.bytes);
  file->mapping = (tn_bytes){pages + lead, open->bytes};
  return TN_OK;
}

static void unmap(const tn_source_file *file) {
  tn_bytes mapping = file->mapping;
  size_t lead = (uintptr_t)mapping.data % tn__page_size();
  if (mapping.data) {
    tn__pages_unmap((void *)(mapping.data - lead), lead + mapping.bytes + padding_of(file));
  }
}

static tn_status bring_in(tn_source *source, const char *relative, bool map, tn_bytes *bytes,
                          tn_error *error) {
  const tn_recipe *recipe = source->recipe;
  if (is_given_bytes(source, relative)) {
    *bytes = (tn_bytes){recipe->options.bytes.data, recipe->options.bytes.bytes};
    return TN_OK;
  }
  const tn_fingerprint *print =
      relative && !*relative ? NULL : tn__fingerprint_of(recipe, relative ? relative : "");
  map |= (recipe->options.flags & TN_LOAD_MAP) != 0;
  if (!relative && recipe->range.bytes) {
    map = tn__range_suits_mapping(&recipe->range);
  }
  map &= !print || print->bytes > 0;
  tn_source_file *file = print ? source->files : NULL;
  while (file && !(file->print == print && (map ? file->mapping : file->copy).data)) {
    file = file->next;
  }
  if (!file) {
    TN_TRY(open_named(source, relative, &file, error));
    map &= file->stamp.bytes > 0;
    TN_TRY(map ? tn__source_file_check_soon(source, file, error) : read_in(source, file, error));
    TN_TRY(map ? map_in(file, &file->opened.file, error) : TN_OK);
    TN_TRY(tn__source_file_rest(file, error));
  }
  *bytes = map ? file->mapping : file->copy;
  return TN_OK;
}

tn_status tn__source_model(tn_source *source, tn_bytes *bytes, tn_error *error) {
  return bring_in(source, NULL, false, bytes, error);
}

tn_status tn__source_read(tn_source *source, const char *relative, tn_bytes *bytes,
                          tn_error *error) {
  return bring_in(source, relative, false, bytes, error);
}

tn_status tn__source_map(tn_source *source, const char *relative, tn_bytes *bytes,
                         tn_error *error) {
  return bring_in(source, relative, true, bytes, error);
}

/* ---- Left where they are --------------------------------------------------------------------- */

const char *tn__source_path_of(tn_source *source, const char *relative) {
  const tn_fingerprint *print = tn__fingerprint_of(source->recipe, relative ? relative : "");
  for (tn_source_file *file = source->files; print && file; file = file->next) {
    if (file->print == print && file->opened.path) {
      file->read_by_name = true;
      return file->opened.path;
    }
  }
  return NULL;
}

tn_status tn__source_open(tn_source *source, const char *relative, const tn_opened **opened,
                          tn_error *error) {
  tn_source_file *file = NULL;
  TN_TRY(open_named(source, relative, &file, error));
  file->lent = file->was_lent = true;
  *opened = &file->opened;
  return tn__source_file_check_soon(source, file, error);
}

tn_status tn__source_peek(tn_source *source, const char *relative, const tn_opened **opened,
                          tn_error *error) {
  tn_source_file *file = NULL;
  TN_TRY(open_named(source, relative, &file, error));
  *opened = &file->opened;
  return TN_OK;
}

tn_status tn__source_vouch(tn_source *source, const char *relative, uint64_t hash,
                           tn_error *error) {
  tn_source_file *file = NULL;
  TN_TRY(open_named(source, relative, &file, error));
  TN_TRY(tn__source_file_accept(source, file, hash, error));
  return tn__source_file_rest(file, error);
}

/* ---- Prepared files -------------------------------------------------------------------------- */

tn_status tn__source_add_prepared(tn_source *source, const char *path, tn_file_stamp stamp,
                                  uint64_t hash, tn_error *error) {
  tn_source_file *file = tn__alloc(1, sizeof *file);
  if (!file || !(file->path = tn__strdup(path)) || !(file->guard = tn__cut_guard_start(stamp))) {
    tn__free(file ? file->path : NULL);
    tn__free(file);
    return tn__no_memory(error);
  }
  file->stamp = stamp;
  file->written = stamp.written;
  file->hash = hash;
  file->next = source->files;
  source->files = file;
  return TN_OK;
}

tn_status tn__source_map_prepared(tn_source *source, const char *name, tn_bytes *bytes,
                                  tn_error *error) {
  static const _Alignas(16) uint8_t nothing[TN_PADDING];
  tn_source_file *file = source->files;
  while (file && (file->print || strcmp(tn__path_name(file->path), name) != 0)) {
    file = file->next;
  }
  tn_file open;
  if (file && !file->mapping.data && tn__file_open(file->path, &open)) {
    tn_status status =
        open.bytes && tn__file_has_stamp(&open, file->stamp) ? map_in(file, &open, error) : TN_OK;
    tn__file_close(&open);
    TN_TRY(status);
  }
  if (!file || (!file->mapping.data && file->stamp.bytes)) {
    return tn__fail(error, TN_NOT_FOUND, "The prepared file \"%s\" is gone.", name);
  }
  *bytes = file->mapping.data ? file->mapping : (tn_bytes){nothing, 0};
  return TN_OK;
}

/* ---- Afterwards ------------------------------------------------------------------------------ */

static void drop_stand_in(tn_source *source) {
  if (source->stand_in) {
    tn__folder_remove(source->stand_in);
    tn__free(source->stand_in);
    source->stand_in = NULL;
  }
}

tn_status tn__source_settle(tn_source *source, tn_error *error) {
  drop_stand_in(source);
  for (tn_source_file *file = source->files; file; file = file->next) {
    file->lent = false;
    if (file->is_open) {
      TN_TRY(tn__source_file_check(source, file, error));
      TN_TRY(tn__source_file_rest(file, error));
    }
  }
  return tn__source_check_mapped(source, TN_BEFORE_RUN, error);
}

bool tn__source_has_moved(const tn_source *source) {
  bool moved = false;
  for (const tn_source_file *file = source->files; file; file = file->next) {
    if (!file->print || (file->read_by_name && !source->stand_in)) {
      moved |= !tn__same_file(tn__path_stamp(file->path), file->stamp);
    }
  }
  return moved;
}

/* A file that its path no longer leads to is not written through it. */
__attribute__((noinline)) static bool is_as_mapped(const tn_recipe *recipe, tn_source_file *file,
                                                   bool may_read) {
  tn_file_stamp now = file->is_range ? tn__file_stamp(&recipe->range) : tn__path_stamp(file->path);
  if (!tn__same_file(now, file->stamp) ||
      (now.bytes == file->stamp.bytes && now.written == file->written)) {
    return true;
  }
  tn_file open = recipe->range;
  uint64_t hash = 0;
  if (!may_read || now.bytes != file->stamp.bytes ||
      (!file->is_range && !tn__file_open(file->path, &open))) {
    return false;
  }
  bool same = tn__hash_file(&open, &hash) == TN_OK &&
              hash == (file->print ? file->print->hash : file->hash);
  if (!file->is_range) {
    tn__file_close(&open);
  }
  if (same) {
    file->written = now.written; /* it was only touched */
  }
  return same;
}

tn_status tn__source_check_mapped(const tn_source *source, tn_moment moment, tn_error *error) {
  for (tn_source_file *file = source->files; file; file = file->next) {
    bool looks = file->print ? file->mapping.data != NULL : moment != TN_AFTER_RUN;
    if (tn__cut_guard_tripped(file->guard) ||
        (looks && !is_as_mapped(source->recipe, file, moment == TN_WHILE_ALONE))) {
      return tn__original_changed(file->path, error);
    }
  }
  return TN_OK;
}

uint64_t tn__source_bytes(const tn_source *source) {
  uint64_t bytes = 0;
  for (const tn_source_file *file = source->files; file; file = file->next) {
    bytes += file->copy.bytes;
  }
  return bytes;
}

void tn__source_keep(tn_source *source, tn_ledger *ledger) {
  source->ledger = ledger;
  tn__ledger_claim(ledger, TN_WEIGHTS, (int64_t)tn__source_bytes(source));
  for (const tn_source_file *file = source->files; file; file = file->next) {
    if (!file->print || file->mapping.data) {
      tn__mapped_files_add(
          tn__ledger_mapped(ledger),
          (tn_mapped_file){file->stamp.device, file->stamp.inode, file->opened.file.start,
                           file->is_range ? file->mapping.bytes : file->stamp.bytes});
    }
  }
}

void tn__source_close(tn_source *source) {
  drop_stand_in(source);
  for (tn_source_file *file; (file = source->files);) {
    source->files = file->next;
    if (file->is_hashing) {
      tn__source_file_check(source, file, NULL);
    }
    if (file->is_open) {
      tn__file_close(&file->opened.file);
    }
    tn__ledger_add(source->ledger, TN_WEIGHTS, -(int64_t)file->copy.bytes);
    tn__pages_unmap((void *)file->copy.data, file->copy.bytes + TN_PADDING);
    unmap(file);
    tn__cut_guard_end(file->guard);
    tn__free(file->path);
    tn__free(file);
  }
  source->ledger = NULL;
}

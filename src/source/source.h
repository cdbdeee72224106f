/* An engine's only way to a model's files. Each is fingerprinted at the first load, and every later
 * load gets those same contents, or TN_MODEL_CHANGED. */
#ifndef TN_SOURCE_H
#define TN_SOURCE_H

#include "base/ledger.h"
#include "source/recipe.h"

/* Those of a file are followed by TN_PADDING readable bytes, which are zeros if it is whole.
 * Unless TN_MAPPING_IS_FREE, a mapping of another file than the model's own may have none. */
typedef struct {
  const uint8_t *data; /* aligned to 16, but a mapped range that is a .tflite perhaps to only 4 */
  size_t bytes;
} tn_bytes;

typedef struct tn_source {
  tn_recipe *recipe;
  struct tn_source_file *files; /* those in use now */
  tn_ledger *ledger;            /* that those in memory are on; NULL for the process's alone */
  char *stand_in;               /* a temporary folder, for a model's own that has changed */
} tn_source;

/* The bytes from all of these stay until `create` returns or, if the description says
 * `keeps_files`, until after `destroy`. */

/* The model itself; for a SavedModel, its saved_model.pb. */
tn_status tn__source_model(tn_source *source, tn_bytes *bytes, tn_error *error);
/* A file that the model names. Refuses a name that leads out of the model's folder. Here and below,
 * a `relative` of NULL means the model itself. */
tn_status tn__source_read(tn_source *source, const char *relative, tn_bytes *bytes,
                          tn_error *error);
/* The same, but mapped, so that only what is touched is read. The core looks before and after each
 * run whether the file was written to in place. */
tn_status tn__source_map(tn_source *source, const char *relative, tn_bytes *bytes, tn_error *error);
/* For an engine that maps by itself what tn__source_map gave: its real path, or NULL if it is no
 * longer there. The core makes the load again if it moves meanwhile. */
const char *tn__source_path_of(tn_source *source, const char *relative);
/* A file in tn_build's `prepared`. */
tn_status tn__source_map_prepared(tn_source *source, const char *name, tn_bytes *bytes,
                                  tn_error *error);

typedef struct {
  tn_file file;             /* for tn__file_read_at */
  char alias[TN_ALIAS_MAX]; /* a path to this very file; "" where the system has none */
  const char *path;         /* its real one, or NULL if it is no longer there */
  const char *place;        /* that, or for a range words for where it starts */
  tn_file_stamp stamp;      /* that stands for the contents of that place, or zeros */
} tn_opened;

/* Opens it without reading it, until `create` returns, for an engine that reads by itself. The core
 * fingerprints it meanwhile, and fails the load if it changes. Not for a model given as bytes. */
tn_status tn__source_open(tn_source *source, const char *relative, const tn_opened **opened,
                          tn_error *error);

/* For an engine that reads a whole folder by itself. Fingerprints the files that match the
 * NULL-terminated patterns, and gives a folder that has them and the model until `create` returns.
 */
tn_status tn__source_folder(tn_source *source, const char *const *patterns, const char **folder,
                            tn_error *error);

/* ---- For the cache --------------------------------------------------------------------------- */

/* Opens it and checks nothing, until the next call that names it. */
tn_status tn__source_peek(tn_source *source, const char *relative, const tn_opened **opened,
                          tn_error *error);
/* Takes the caller's word for the hash of what it peeked at. */
tn_status tn__source_vouch(tn_source *source, const char *relative, uint64_t hash, tn_error *error);
/* Adds a checked file of an entry, for the engine to map. */
tn_status tn__source_add_prepared(tn_source *source, const char *path, tn_file_stamp stamp,
                                  uint64_t hash, tn_error *error);

/* ---- For the core ---------------------------------------------------------------------------- */

/* After a `create` that succeeded: completes the fingerprints, and closes every file. */
tn_status tn__source_settle(tn_source *source, tn_error *error);
/* Whether a file that the engine may have read by its path is no longer there. */
bool tn__source_has_moved(const tn_source *source);
/* Fails if a mapped file seems to have been written to in place. After a run, a prepared one fails
 * only if it was read past its end; and with no run beside it, it passes one whose contents are the
 * same. */
typedef enum { TN_BEFORE_RUN, TN_AFTER_RUN, TN_WHILE_ALONE } tn_moment;
tn_status tn__source_check_mapped(const tn_source *source, tn_moment moment, tn_error *error);

uint64_t tn__source_bytes(const tn_source *source); /* of the files that were read */
/* Puts the files on a model's ledger, for as long as they stay open. */
void tn__source_keep(tn_source *source, tn_ledger *ledger);
void tn__source_close(tn_source *source);

#endif

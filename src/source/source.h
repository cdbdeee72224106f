/* An engine's only way to a model's files. Each file is fingerprinted at the first load, and
 * checked against that at every later one (TN_MODEL_CHANGED). */
#ifndef TN_SOURCE_H
#define TN_SOURCE_H

#include "base/ledger.h"
#include "os/reopen.h"
#include "source/recipe.h"

typedef struct {
  const uint8_t *data; /* 16-byte aligned */
  size_t bytes;
} tn_bytes;

typedef struct tn_source {
  tn_recipe *recipe;
  struct tn_source_file *files; /* those in memory now */
  tn_ledger *ledger;            /* that they are on; NULL for the process's alone */
} tn_source;

/* The bytes from these two stay until `create` returns or, if the description says `keeps_files`,
 * until after `destroy`. */

/* The model itself; for a SavedModel, its saved_model.pb. */
tn_status tn__source_model(tn_source *source, tn_bytes *bytes, tn_error *error);
/* A file that the model names. Refuses a name that leads out of the model's folder. */
tn_status tn__source_read(tn_source *source, const char *relative, tn_bytes *bytes,
                          tn_error *error);

/* In these three, a `relative` of NULL means the model itself. */

/* As the two above, but mapped, so that only what is touched is read. The core looks before and
 * after each run whether the file was written to in place. */
tn_status tn__source_map(tn_source *source, const char *relative, tn_bytes *bytes, tn_error *error);

typedef struct {
  tn_file file;             /* for tn__file_read_at */
  char alias[TN_ALIAS_MAX]; /* a path to this very file; "" where the system has none */
  const char *path;         /* its real one, or NULL if it is no longer there */
} tn_opened;

/* Opens it without reading it, until `create` returns, for an engine that reads by itself. The core
 * fingerprints it meanwhile, and fails the load if it changes. Not for a model given as bytes. */
tn_status tn__source_open(tn_source *source, const char *relative, const tn_opened **opened,
                          tn_error *error);
/* For `prepare`: copies it to the new file `name` in `folder`, without holding it in memory. */
tn_status tn__source_copy(tn_source *source, const char *relative, const char *folder,
                          const char *name, tn_error *error);

/* A file in tn_build's `prepared`. It stays as the model's bytes do. */
tn_status tn__source_map_prepared(tn_source *source, const char *name, tn_bytes *bytes,
                                  tn_error *error);

/* Fingerprints, without keeping them, the files that match `pattern` in the model's folder and
 * that the engine will read by itself. */
tn_status tn__source_note(tn_source *source, const char *pattern, tn_error *error);

typedef struct {
  tn_file file;
  tn_file_stamp stamp;
  char path[TN_ALIAS_MAX];
} tn_loan;

/* For an engine that needs less memory if it reads the model by itself. Frees the bytes that
 * tn__source_model gave, and gives a path to the very file that they came from. False, with nothing
 * changed, unless that is the only file in memory, and is not mapped. */
bool tn__source_lend(tn_source *source, tn_loan *loan);
/* Ends a loan. False if the file may have changed: what the engine read is then not to be used. */
bool tn__source_take_back(tn_source *source, tn_loan *loan);

/* Absolute. NULL for bytes that came with no folder. */
const char *tn__source_folder(const tn_source *source);

/* ---- For the core -----------------------------------------------------------------------------
 */

uint64_t tn__source_bytes(const tn_source *source); /* of the files in memory */
/* Of every source's mapped files, which are on ledgers but not in tn__resident_bytes. */
uint64_t tn__mapped_file_bytes(void);
/* Moves the files in memory onto a model's ledger, for as long as they stay open. */
void tn__source_keep(tn_source *source, tn_ledger *ledger);
void tn__source_close(tn_source *source);

#endif

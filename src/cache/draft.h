/* Making an entry, which appears whole or not at all. For the holder of the cache's lock. */
#ifndef TN_DRAFT_H
#define TN_DRAFT_H

#include "cache/entry.h"
#include "cache/manifest.h"

typedef struct {
  tn_source *source;
  tn_manifest_head head; /* the caller fills this in */
  char probe[TN_PROBE_DIGITS + 1];
  tn_digest content;
  tn_writer manifest;
  bool is_public; /* the cache is, and so is each of the model's files */
  char folder[TN_PATH_MAX];
  char files[TN_PATH_MAX]; /* for the engine to fill */
} tn_draft;

/* Reads all the model's files. tn__draft_end follows a failure too. */
tn_status tn__draft_begin(tn_draft *draft, tn_error *error);
/* Lists what the engine wrote, and has the source hold that alone. */
tn_status tn__draft_seal(tn_draft *draft, tn_error *error);
/* Also names it in the recipe. */
tn_status tn__draft_publish(tn_draft *draft, tn_error *error);
/* `refusal` is NULL, or a reason not to try this model again soon. */
void tn__draft_end(tn_draft *draft, const char *refusal);

/* For the lock's holder, after the process that made the draft has crashed. */
void tn__draft_end_crashed(const char *cache);

#endif

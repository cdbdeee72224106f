/* The list of what an entry was made from and what it holds. Its form may change with any release,
 * as one that is not understood only means that the entry is made again. */
#ifndef TN_MANIFEST_H
#define TN_MANIFEST_H

#include "base/writer.h"
#include "cache/digest.h"

typedef struct {
  tn_digest variant;
  char model[256]; /* these three are for people */
  char engine[32];
  char engine_version[64];
  char refusal[256]; /* why it has no files; or "" */
  uint64_t limit;    /* the cache's, at the refusal */
} tn_manifest_head;

typedef struct {
  bool prepared;    /* one of the entry's own; or else one of the model's, which come first */
  const char *name; /* "" for the model itself, which is the very first */
  uint64_t bytes;
  uint64_t hash;
  tn_digest digest; /* of the model's files only */
} tn_listed;

typedef struct {
  tn_manifest_head head;
  char *data; /* free it with tn__free */
  size_t bytes;
} tn_manifest;

void tn__manifest_begin(tn_writer *out, const tn_manifest_head *head);
void tn__manifest_add(tn_writer *out, const tn_listed *file);
bool tn__manifest_write(tn_writer *out, const char *entry);

/* False if it is missing, damaged or of another form, or for lack of memory. */
bool tn__manifest_read(const char *entry, tn_manifest *manifest);
/* From `*cursor` zero. The name points into the manifest. */
bool tn__manifest_next(const tn_manifest *manifest, size_t *cursor, tn_listed *file);

#endif

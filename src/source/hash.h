/* The quick hash of a fingerprint, which notices accidents and not forgeries. Stored recipes hold
 * its results, so it never changes. */
#ifndef TN_HASH_H
#define TN_HASH_H

#include "base/error.h"
#include "os/reopen.h"

enum { TN_CHUNK_BYTES = 256 << 10 };

static inline size_t tn__chunk_at(uint64_t at, uint64_t bytes) {
  return bytes - at < TN_CHUNK_BYTES ? (size_t)(bytes - at) : TN_CHUNK_BYTES;
}

/* From zero, over each chunk in turn. */
uint64_t tn__hash_chunk(uint64_t hash, const uint8_t *data, size_t bytes);
uint64_t tn__hash_bytes(const uint8_t *data, size_t bytes);

/* These two hold one chunk at a time. TN_NOT_FOUND if the file ends early or `take` gives false, or
 * TN_NO_MEMORY. */
tn_status tn__each_chunk(const tn_file *file, bool (*take)(void *, const uint8_t *, size_t),
                         void *context);
bool tn__copy_file(const tn_file *from, tn_file *to);
tn_status tn__hash_file(const tn_file *file, uint64_t *hash);

/* How many nanoseconds from now until any write would change the stamp, as clocks tick coarsely. A
 * stamp stands for what was read only if this was zero before the reading. */
uint64_t tn__stamp_unsettled(tn_file_stamp stamp);

#endif

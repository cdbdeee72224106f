/* BLAKE2b-256 (RFC 7693), which names what is in the cache. */
#ifndef TN_DIGEST_H
#define TN_DIGEST_H

#include "base/error.h"

typedef struct {
  uint8_t bytes[32];
} tn_digest;

/* A zeroed one has been given nothing yet. */
typedef struct {
  uint64_t state[8];
  uint64_t count;
  uint8_t block[128];
  size_t waiting;
} tn_digester;

void tn__digest_add(tn_digester *digester, const void *data, size_t bytes);
void tn__digest_text(tn_digester *digester, const char *text); /* with its NUL */
tn_digest tn__digest_end(tn_digester *digester);

tn_digest tn__digest_of(const void *data, size_t bytes);
tn_status tn__digest_file(const tn_file *file, tn_digest *digest); /* fails as tn__each_chunk */
bool tn__same_digest(const tn_digest *one, const tn_digest *other);
/* The first so many hexadecimal digits, and a NUL. */
void tn__digest_digits(const tn_digest *digest, size_t digits, char *text);

#endif

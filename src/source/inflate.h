/* Deflated data (RFC 1951). The system's zlib cannot serve: in a host that exports a zlib of its
 * own, as Node does, the two copies call into each other and damage the heap. */
#ifndef TN_INFLATE_H
#define TN_INFLATE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* False unless the data gives exactly `bytes`, in no more blocks than a real writer makes. */
bool tn__inflate(const uint8_t *packed, size_t packed_bytes, uint8_t *into, size_t bytes);

#endif

#include "source/hash.h"

#include <string.h>

static uint64_t mix(uint64_t state, uint64_t word) {
  state = (state ^ word) * 0x9E3779B97F4A7C15ULL;
  return state ^ state >> 29;
}

uint64_t tn__hash_chunk(uint64_t hash, const uint8_t *data, size_t bytes) {
  uint64_t lanes[4] = {1, 2, 3, 4};
  uint64_t words[4];
  for (size_t at = 0; at < bytes; at += sizeof words) {
    if (bytes - at >= sizeof words) {
      memcpy(words, data + at, sizeof words);
    } else {
      memset(words, 0, sizeof words);
      memcpy(words, data + at, bytes - at);
    }
    for (size_t i = 0; i < 4; i++) {
      lanes[i] = mix(lanes[i], words[i]);
    }
  }
  for (size_t i = 0; i < 4; i++) {
    hash = mix(hash, lanes[i]);
  }
  return hash;
}

uint64_t tn__hash_bytes(const uint8_t *data, size_t bytes) {
  uint64_t hash = 0;
  for (size_t at = 0; at < bytes; at += TN_CHUNK_BYTES) {
    hash = tn__hash_chunk(hash, data + at, tn__chunk_at(at, bytes));
  }
  return hash;
}

tn_status tn__each_chunk(const tn_file *file, bool (*take)(void *, const uint8_t *, size_t),
                         void *context) {
  uint8_t *chunk = tn__pages_map(TN_CHUNK_BYTES);
  bool whole = chunk;
  for (uint64_t at = 0; whole && at < file->bytes; at += TN_CHUNK_BYTES) {
    size_t bytes = tn__chunk_at(at, file->bytes);
    whole = tn__file_read_at(file, at, chunk, bytes) && take(context, chunk, bytes);
  }
  tn__pages_unmap(chunk, TN_CHUNK_BYTES);
  return whole ? TN_OK : chunk ? TN_NOT_FOUND : TN_NO_MEMORY;
}

static bool write_chunk(void *to, const uint8_t *data, size_t bytes) {
  return tn__file_write(to, data, bytes);
}

bool tn__copy_file(const tn_file *from, tn_file *to) {
  return tn__each_chunk(from, write_chunk, to) == TN_OK;
}

static bool add_to_hash(void *hash, const uint8_t *data, size_t bytes) {
  *(uint64_t *)hash = tn__hash_chunk(*(uint64_t *)hash, data, bytes);
  return true;
}

tn_status tn__hash_file(const tn_file *file, uint64_t *hash) {
  *hash = 0;
  return tn__each_chunk(file, add_to_hash, hash);
}

uint64_t tn__stamp_unsettled(tn_file_stamp stamp) {
  uint64_t tick = stamp.changed % (1000 * TN_MS) ? 20 * TN_MS : 2000 * TN_MS;
  uint64_t now = tn__stamp_clock();
  return stamp.changed + tick > now ? stamp.changed + tick - now : 0;
}

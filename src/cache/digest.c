#include "cache/digest.h"

#include <string.h>

#include "source/hash.h"

static const uint64_t START[8] = {0x6A09E667F3BCC908, 0xBB67AE8584CAA73B, 0x3C6EF372FE94F82B,
                                  0xA54FF53A5F1D36F1, 0x510E527FADE682D1, 0x9B05688C2B3E6C1F,
                                  0x1F83D9ABFB41BD6B, 0x5BE0CD19137E2179};

static const uint8_t ORDER[10][16] = {{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15},
                                      {14, 10, 4, 8, 9, 15, 13, 6, 1, 12, 0, 2, 11, 7, 5, 3},
                                      {11, 8, 12, 0, 5, 2, 15, 13, 10, 14, 3, 6, 7, 1, 9, 4},
                                      {7, 9, 3, 1, 13, 12, 11, 14, 2, 6, 5, 10, 4, 0, 15, 8},
                                      {9, 0, 5, 7, 2, 4, 10, 15, 14, 1, 11, 12, 6, 8, 3, 13},
                                      {2, 12, 6, 10, 0, 11, 8, 3, 4, 13, 7, 5, 15, 14, 1, 9},
                                      {12, 5, 1, 15, 14, 13, 4, 10, 0, 7, 6, 3, 9, 2, 8, 11},
                                      {13, 11, 7, 14, 12, 1, 3, 9, 5, 0, 15, 4, 8, 6, 2, 10},
                                      {6, 15, 14, 9, 11, 3, 0, 8, 12, 2, 13, 7, 1, 4, 10, 5},
                                      {10, 2, 8, 4, 7, 6, 1, 5, 15, 11, 9, 14, 3, 12, 13, 0}};

static inline uint64_t turn(uint64_t word, int bits) { return word >> bits | word << (64 - bits); }

static inline void stir(uint64_t *v, int a, int b, int c, int d, uint64_t x, uint64_t y) {
  v[a] += v[b] + x;
  v[d] = turn(v[d] ^ v[a], 32);
  v[c] += v[d];
  v[b] = turn(v[b] ^ v[c], 24);
  v[a] += v[b] + y;
  v[d] = turn(v[d] ^ v[a], 16);
  v[c] += v[d];
  v[b] = turn(v[b] ^ v[c], 63);
}

/* Words are read as they lie in memory, which is the standard's way on a little-endian processor.
 */
static void compress(tn_digester *digester, const uint8_t *block, size_t bytes, bool last) {
  uint64_t m[16];
  uint64_t v[16];
  if (digester->count == 0) {
    memcpy(digester->state, START, sizeof START);
    digester->state[0] ^= 0x01010000 | sizeof(tn_digest);
  }
  digester->count += bytes;
  memcpy(m, block, sizeof m);
  memcpy(v, digester->state, sizeof START);
  memcpy(v + 8, START, sizeof START);
  v[12] ^= digester->count;
  v[14] = last ? ~v[14] : v[14];
#pragma GCC unroll 12
  for (int round = 0; round < 12; round++) {
    const uint8_t *at = ORDER[round % 10];
    stir(v, 0, 4, 8, 12, m[at[0]], m[at[1]]);
    stir(v, 1, 5, 9, 13, m[at[2]], m[at[3]]);
    stir(v, 2, 6, 10, 14, m[at[4]], m[at[5]]);
    stir(v, 3, 7, 11, 15, m[at[6]], m[at[7]]);
    stir(v, 0, 5, 10, 15, m[at[8]], m[at[9]]);
    stir(v, 1, 6, 11, 12, m[at[10]], m[at[11]]);
    stir(v, 2, 7, 8, 13, m[at[12]], m[at[13]]);
    stir(v, 3, 4, 9, 14, m[at[14]], m[at[15]]);
  }
  for (int i = 0; i < 8; i++) {
    digester->state[i] ^= v[i] ^ v[i + 8];
  }
}

void tn__digest_add(tn_digester *digester, const void *data, size_t bytes) {
  enum { BLOCK = sizeof digester->block };
  for (const uint8_t *at = data; bytes > 0;) {
    if (digester->waiting == BLOCK) { /* only now is it known not to be the last */
      compress(digester, digester->block, BLOCK, false);
      digester->waiting = 0;
    }
    size_t taken = BLOCK - digester->waiting < bytes ? BLOCK - digester->waiting : bytes;
    if (taken == BLOCK && bytes > BLOCK) {
      compress(digester, at, BLOCK, false);
    } else {
      memcpy(digester->block + digester->waiting, at, taken);
      digester->waiting += taken;
    }
    at += taken;
    bytes -= taken;
  }
}

void tn__digest_text(tn_digester *digester, const char *text) {
  tn__digest_add(digester, text, strlen(text) + 1);
}

tn_digest tn__digest_end(tn_digester *digester) {
  tn_digest digest;
  memset(digester->block + digester->waiting, 0, sizeof digester->block - digester->waiting);
  compress(digester, digester->block, digester->waiting, true);
  memcpy(digest.bytes, digester->state, sizeof digest);
  return digest;
}

tn_digest tn__digest_of(const void *data, size_t bytes) {
  tn_digester digester = {0};
  tn__digest_add(&digester, data, bytes);
  return tn__digest_end(&digester);
}

static bool add_chunk(void *digester, const uint8_t *data, size_t bytes) {
  tn__digest_add(digester, data, bytes);
  return true;
}

tn_status tn__digest_file(const tn_file *file, tn_digest *digest) {
  tn_digester digester = {0};
  TN_TRY(tn__each_chunk(file, add_chunk, &digester));
  *digest = tn__digest_end(&digester);
  return TN_OK;
}

bool tn__same_digest(const tn_digest *one, const tn_digest *other) {
  return memcmp(one, other, sizeof *one) == 0;
}

void tn__digest_digits(const tn_digest *digest, size_t digits, char *text) {
  for (size_t i = 0; i < digits; i++) {
    text[i] = "0123456789abcdef"[digest->bytes[i / 2] >> (i % 2 ? 0 : 4) & 15];
  }
  text[digits] = '\0';
}

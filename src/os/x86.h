/* What such a processor says of itself, on any system. */
#ifndef TN_OS_X86_H
#define TN_OS_X86_H

#include <cpuid.h>

#include "os/common.h"

/* Fills in eleven words. */
static inline void tn__x86_features(uint64_t *words) {
  enum { A, B, C, D, SAVES_REGISTERS = 1 << 27 };
  unsigned got[5][4] = {{0}};
  static const unsigned asked[5][2] = {{0, 0}, {1, 0}, {7, 0}, {7, 1}, {0x80000001, 0}};
  for (size_t i = 0; i < TN_COUNT(asked); i++) {
    __get_cpuid_count(asked[i][0], asked[i][1], &got[i][A], &got[i][B], &got[i][C], &got[i][D]);
  }
  unsigned enabled[2] = {0};
  if (got[1][C] & SAVES_REGISTERS) {
    __asm__("xgetbv" : "=a"(enabled[0]), "=d"(enabled[1]) : "c"(0));
  }
  /* Left out: the stepping, and the bits that a fix in the microcode sets. */
  const unsigned kept[] = {got[0][B], got[1][A] >> 4,         got[1][C], got[1][D], got[2][B],
                           got[2][C], got[2][D] & 0x03C0010C, got[3][A], got[3][D], got[4][C],
                           enabled[0]};
  for (size_t i = 0; i < TN_COUNT(kept); i++) {
    words[i] = kept[i];
  }
}

static inline bool tn__x86_has_avx512(void) {
  unsigned a = 0, b = 0, c = 0, d = 0;
  return __get_cpuid_count(7, 0, &a, &b, &c, &d) && (b & bit_AVX512F);
}

#endif

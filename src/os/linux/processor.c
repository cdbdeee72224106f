#include "os/processor.h"

#include <sys/auxv.h>

#if defined(__x86_64__) || defined(__i386__)
#include <cpuid.h>

static void add_details(uint64_t *words) {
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
#else
#include <stdio.h>
#include <sys/prctl.h>

static void add_details(uint64_t *words) {
  enum { GET_VECTOR_LENGTH = 51 };
  words[0] = (uint64_t)prctl(GET_VECTOR_LENGTH, 0, 0, 0, 0);
  FILE *model = fopen("/sys/devices/system/cpu/cpu0/regs/identification/midr_el1", "re");
  if (model) {
    words[1] = fread(words + 2, 1, 4 * sizeof *words, model);
    fclose(model);
  }
}
#endif

tn_processor tn__processor(void) {
  tn_processor processor = {{getauxval(AT_HWCAP), getauxval(AT_HWCAP2), getauxval(AT_PAGESZ)}};
  add_details(processor.words + 3);
  return processor;
}

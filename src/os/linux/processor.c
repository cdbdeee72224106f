#include "os/processor.h"

#include <sys/auxv.h>

#if defined(__x86_64__) || defined(__i386__)
#include "os/x86.h"

#define add_details tn__x86_features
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

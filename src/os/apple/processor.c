#include "os/processor.h"

#include <sys/sysctl.h>

/* The system's version is among them, since it decides which features a program is told of. */
tn_processor tn__processor(void) {
  static const struct {
    const char *name;
    size_t words;
  } parts[] = {{"hw.cpufamily", 1},
               {"hw.cpusubtype", 1},
               {"hw.pagesize", 1},
               {"kern.osrelease", 2},
               {"machdep.cpu.brand_string", 8}};
  tn_processor processor = {{0}};
  uint64_t *at = processor.words;
  for (size_t i = 0; i < TN_COUNT(parts); at += parts[i++].words) {
    sysctlbyname(parts[i].name, at, &(size_t){parts[i].words * sizeof *at}, NULL, 0);
  }
  return processor;
}

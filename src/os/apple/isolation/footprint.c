#include <libproc.h>

#include "os/child.h"

uint64_t tn__child_bytes(const tn_child *child) {
  struct rusage_info_v0 usage = {0};
  proc_pid_rusage(child->id, RUSAGE_INFO_V0, (rusage_info_t *)&usage);
  return usage.ri_phys_footprint;
}

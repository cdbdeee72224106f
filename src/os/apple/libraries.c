#include <mach-o/dyld.h>
#include <stdio.h>
#include <string.h>

#include "os/posix/system.h"

bool tn__library_named(const char *name, char path[TN_PATH_MAX]) {
  for (uint32_t i = 0; i < _dyld_image_count(); i++) {
    const char *loaded = _dyld_get_image_name(i);
    if (loaded && strcmp(tn__path_name(loaded), name) == 0) {
      snprintf(path, TN_PATH_MAX, "%s", loaded);
      return true;
    }
  }
  return false;
}

#include "archive.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "child.h"
#include "print.h"

static bool unpack(int file, const char *path, const char *folder, tn_error *error) {
  /* On standard input, since both read a meaning into some characters of a file's name. */
  const char *unzip[] = {"unzip", "-q", "-o", "/dev/stdin", "-d", folder, NULL};
  const char *tar[] = {"tar", "-xzo", "-f", "-", "-C", folder, NULL};
  char start[3] = "";
  if (pread(file, start, 2, 0) < 0) {
    return fail(error, "Cannot read \"%s\": %s.", path, strerror(errno));
  }
  const char *const *tool = !strcmp(start, "PK") ? unzip : !strcmp(start, "\x1f\x8b") ? tar : NULL;
  if (!tool) {
    return fail(error, "\"%s\" is neither a wheel nor an npm tarball.", path);
  }
  note("Unpacking %s", path);
  pid_t child = child_start(tool, file, STDERR_FILENO, STDERR_FILENO);
  if (child < 0) {
    return fail(error, "Unpacking \"%s\" needs %s on the PATH: %s.", path, tool[0],
                strerror(errno));
  }
  return child_wait(child) ||
         fail(error, "\"%s\" is damaged, or there is no room for it; %s's own words are above.",
              path, tool[0]);
}

bool archive_unpack(const char *path, const char *folder, tn_error *error) {
  int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0) {
    return fail(error, "Cannot open \"%s\": %s.", path, strerror(errno));
  }
  bool ok = unpack(file, path, folder, error);
  close(file);
  return ok;
}

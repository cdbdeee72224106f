#include "archive.h"

#include <errno.h>
#include <string.h>

#include "print.h"
#include "system.h"

static bool unpack(FILE *file, const char *path, const char *folder, tn_error *error) {
  char start[3] = "";
  setvbuf(file, NULL, _IONBF, 0); /* the tool goes on from the file's own position */
  if ((fread(start, 1, 2, file) < 2 && ferror(file)) || fseek(file, 0, SEEK_SET) != 0) {
    return fail(error, "Cannot read \"%s\": %s.", path, strerror(errno));
  }
  bool is_zip = !strcmp(start, "PK");
  if (!is_zip && strcmp(start, "\x1f\x8b") != 0) {
    return fail(error, "\"%s\" is neither a wheel nor an npm tarball.", path);
  }
  note("Unpacking %s", path);
  const char *tool = NULL;
  outcome result = run_unpacker(file, is_zip, folder, &tool);
  if (result == NOT_STARTED) {
    return fail(error, "Unpacking \"%s\" needs %s %s: %s.", path, tool, unpacker_place,
                tn__os_failure());
  }
  return result == SUCCEEDED ||
         fail(error, "\"%s\" is damaged, or there is no room for it; %s's own words are above.",
              path, tool);
}

bool archive_unpack(const char *path, const char *folder, tn_error *error) {
  FILE *file = open_to_read(path);
  if (!file) {
    return fail(error, "Cannot open \"%s\": %s.", path, tn__os_failure());
  }
  bool ok = unpack(file, path, folder, error);
  fclose(file);
  return ok;
}

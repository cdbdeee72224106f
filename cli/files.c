#include "files.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "os/file.h"
#include "system.h"
#include "text.h"

char *read_whole(const char *path, const char *start, size_t *length, tn_error *error) {
  FILE *file = open_to_read(path);
  if (!file) {
    set_message(error, "Cannot read \"%s\": %s.", path, tn__os_failure());
    return NULL;
  }
  char *bytes = NULL;
  size_t capacity = 0;
  *length = 0;
  do {
    capacity = capacity * 2 + 4096;
    bytes = reallocate(bytes, capacity + 1, 1);
    *length += fread(bytes + *length, 1, capacity - *length, file);
  } while (*length == capacity && !strncmp(bytes, start, strlen(start)));
  bytes[*length] = '\0';
  int cause = ferror(file) ? errno : 0;
  fclose(file);
  if (cause) {
    free(bytes);
    set_message(error, "Cannot read \"%s\": %s.", path, strerror(cause));
    return NULL;
  }
  return bytes;
}

bool make_folders(const char *path, tn_error *error) {
  char *folder = formatted("%s", path);
  bool ok = true;
  for (size_t end = 1; ok && end <= strlen(path); end++) {
    /* Up to each name's end, but not within a root such as "C:" or a server's share. */
    folder[end] = '\0';
    bool is_whole = !path[end] || strchr(slashes, path[end]);
    if (is_whole && *tn__path_name(folder) && !make_folder(folder)) {
      set_message(error, "Cannot make the folder \"%s\": %s.", folder, tn__os_failure());
      ok = tn__file_kind(folder) == TN_FILE_FOLDER;
    }
    folder[end] = path[end];
  }
  free(folder);
  return ok;
}

char *path_in(const char *folder, const char *name) {
  return formatted("%s%c%s", folder, TN_PATH_SLASH, name);
}

FILE *create_file(const char *path, tn_error *error) {
  FILE *file = open_new(path);
  if (!file) {
    set_message(error, "Cannot create \"%s\": %s.", path, tn__os_failure());
  }
  return file;
}

bool close_file(FILE *file, const char *path, tn_error *error) {
  bool written = !ferror(file);
  return (fclose(file) == 0 && written) ||
         fail(error, "Cannot write \"%s\": %s.", path, strerror(errno));
}

static bool take_first(void *found, const char *path) {
  *(char **)found = formatted("%s", path);
  return false;
}

char *find_file(const char *folder, const char *pattern) {
  char *path = NULL;
  tn__glob(folder, pattern, take_first, &path);
  return path;
}

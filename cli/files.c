#include "files.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <ftw.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "text.h"

char *read_whole(const char *path, const char *start, size_t *length) {
  FILE *file = fopen(path, "rbe");
  if (!file) {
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
    errno = cause;
    return NULL;
  }
  return bytes;
}

bool make_folders(const char *path, tn_error *error) {
  char *prefix = formatted("%s/", path);
  bool ok = true;
  for (char *slash = prefix; ok && (slash = strchr(slash + 1, '/'));) {
    *slash = '\0';
    struct stat status;
    int cause = mkdir(prefix, 0777) == 0 ? 0 : errno;
    if (cause && (stat(prefix, &status) != 0 || !S_ISDIR(status.st_mode))) {
      ok = fail(error, "Cannot make the folder \"%s\": %s.", prefix, strerror(cause));
    }
    *slash = '/';
  }
  free(prefix);
  return ok;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
  (void)status, (void)kind, (void)place;
  remove(path);
  return 0;
}

void remove_tree(const char *path) { nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS); }

FILE *create_file(const char *path, tn_error *error) {
  unlink(path);
  FILE *file = fopen(path, "wbxe");
  if (!file) {
    set_message(error, "Cannot create \"%s\": %s.", path, strerror(errno));
  }
  return file;
}

bool close_file(FILE *file, const char *path, tn_error *error) {
  bool written = !ferror(file);
  return (fclose(file) == 0 && written) ||
         fail(error, "Cannot write \"%s\": %s.", path, strerror(errno));
}

char *find_file(const char *folder, const char *pattern) {
  DIR *listing = opendir(folder);
  if (!listing) {
    return NULL;
  }
  char *path = NULL;
  for (const struct dirent *entry; !path && (entry = readdir(listing));) {
    if (fnmatch(pattern, entry->d_name, FNM_PERIOD) == 0) {
      path = formatted("%s/%s", folder, entry->d_name);
    }
  }
  closedir(listing);
  return path;
}

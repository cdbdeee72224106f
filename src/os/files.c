#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "os/os.h"

tn_file_kind tn__file_kind(const char *path) {
  struct stat status;
  if (stat(path, &status) != 0) {
    return TN_FILE_MISSING;
  }
  if (S_ISDIR(status.st_mode)) {
    return TN_FILE_FOLDER;
  }
  return S_ISREG(status.st_mode) ? TN_FILE_REGULAR : TN_FILE_OTHER;
}

bool tn__path_resolve(const char *path, char resolved[TN_PATH_MAX]) {
  return realpath(path, resolved) != NULL;
}

bool tn__path_join(char joined[TN_PATH_MAX], const char *folder, const char *name) {
  size_t length = strlen(folder);
  const char *slash = length == 0 || folder[length - 1] == '/' ? "" : "/";
  if (snprintf(joined, TN_PATH_MAX, "%s%s%s", folder, slash, name) >= TN_PATH_MAX) {
    errno = ENAMETOOLONG;
    return false;
  }
  return true;
}

bool tn__path_absolute(const char *path, char absolute[TN_PATH_MAX]) {
  char folder[TN_PATH_MAX] = "";
  return (path[0] == '/' || getcwd(folder, sizeof folder)) && tn__path_join(absolute, folder, path);
}

bool tn__file_open(const char *path, tn_file *file) {
  /* Without O_NONBLOCK, opening a named pipe would wait for a writer. */
  file->descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file->descriptor < 0) {
    return false;
  }
  struct stat status = {0};
  if (fstat(file->descriptor, &status) != 0 || !S_ISREG(status.st_mode)) {
    tn__file_close(file);
    errno = S_ISDIR(status.st_mode) ? EISDIR : ESPIPE;
    return false;
  }
  file->bytes = (uint64_t)status.st_size;
  file->position = 0;
  return true;
}

bool tn__file_read_at(const tn_file *file, uint64_t offset, void *into, size_t bytes) {
  for (size_t done = 0; done < bytes;) {
    ssize_t got =
        pread(file->descriptor, (char *)into + done, bytes - done, (off_t)(offset + done));
    if (got > 0) {
      done += (size_t)got;
    } else if (got == 0 || errno != EINTR) {
      return false;
    }
  }
  return true;
}

bool tn__file_read(tn_file *file, void *into, size_t bytes) {
  file->position += bytes;
  return tn__file_read_at(file, file->position - bytes, into, bytes);
}

void *tn__file_map(tn_file *file) {
  void *pages = tn__fault() ? MAP_FAILED
                            : mmap(NULL, file->bytes, PROT_READ, MAP_PRIVATE, file->descriptor, 0);
  tn__count_block(pages != MAP_FAILED);
  return pages == MAP_FAILED ? NULL : pages;
}

void tn__file_close(tn_file *file) { close(file->descriptor); }

void tn__glob(const char *folder, const char *pattern, bool (*visit)(void *, const char *path),
              void *context) {
  char literal[TN_PATH_MAX];
  char whole[TN_PATH_MAX];
  size_t length = 0;
  for (; *folder && length + 3 < sizeof literal; folder++) {
    if (strchr("*?[\\", *folder)) {
      literal[length++] = '\\';
    }
    literal[length++] = *folder;
  }
  literal[length] = '\0';
  if (*folder || !tn__path_join(whole, literal, pattern)) {
    return;
  }
  glob_t found = {0};
  if (glob(whole, 0, NULL, &found) == 0) {
    for (size_t i = 0; i < found.gl_pathc && visit(context, found.gl_pathv[i]); i++) {
    }
  }
  globfree(&found);
}

const char *tn__env(const char *name) {
  const char *value = secure_getenv(name);
  return value && *value ? value : NULL;
}

void tn__env_set(const char *name, const char *value) {
  /* Another thread may be reading the environment, so it is left alone where it is right. */
  const char *current = getenv(name);
  if (!current || strcmp(current, value) != 0) {
    setenv(name, value, 1);
  }
}

bool tn__user_cache(char folder[TN_PATH_MAX]) {
  const char *cache = tn__env("XDG_CACHE_HOME");
  if (cache && cache[0] == '/') {
    return tn__path_join(folder, "", cache);
  }
  const char *home = tn__env("HOME");
  char storage[2048];
  struct passwd user;
  struct passwd *found = NULL;
  if (!home && getpwuid_r(getuid(), &user, storage, sizeof storage, &found) == 0 && found) {
    home = user.pw_dir;
  }
  return home && home[0] == '/' && tn__path_join(folder, home, ".cache");
}

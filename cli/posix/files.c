#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "system.h"

const char slashes[] = "/";

FILE *open_to_read(const char *path) { return fopen(path, "rbe"); }

FILE *open_new(const char *path) {
  unlink(path);
  return fopen(path, "wbxe");
}

bool make_folder(const char *path) { return mkdir(path, 0777) == 0; }

bool remove_empty_folder(const char *path) { return rmdir(path) == 0 || errno == ENOENT; }

bool is_device_name(const char *name) {
  (void)name;
  return false;
}

bool differ_only_by_case(const char *one, const char *other) { return !strcasecmp(one, other); }

void share_new_files(void) { umask(022); }

/* The holder removes the file, so a waiter checks that it locked the one that is still there. */
bool install_lock(const char *path, void (*waiting)(void), intptr_t *lock) {
  for (;;) {
    int file = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
    if (file < 0) {
      return false;
    }
    bool locked = flock(file, LOCK_EX | LOCK_NB) == 0;
    if (!locked && errno == EWOULDBLOCK) {
      waiting();
      locked = flock(file, LOCK_EX) == 0;
    }
    struct stat held, named;
    if (locked && fstat(file, &held) == 0 && stat(path, &named) == 0 &&
        held.st_ino == named.st_ino) {
      *lock = file;
      return true;
    }
    close(file);
    if (!locked) {
      return false;
    }
  }
}

void install_unlock(const char *path, intptr_t lock) {
  unlink(path);
  close((int)lock);
}

bool make_scratch(const char *work, char path[TN_PATH_MAX]) {
  setenv("TMPDIR", work, 1); /* pip unpacks there, and TensorFlow would fill a small /tmp */
  return tn__path_join(path, work, "package") && make_folder(path);
}

bool keep_file(const char *from, const char *to) {
  return rename(from, to) == 0 && chmod(to, 0644) == 0;
}

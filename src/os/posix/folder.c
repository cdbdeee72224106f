#include "os/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "os/env.h"
#include "os/file.h"
#include "os/glob.h"

bool tn__folder_make_one(const char *path) {
  return mkdir(path, 0700) == 0 || (errno == EEXIST && tn__file_kind(path) == TN_FILE_FOLDER);
}

bool tn__folder_make(const char *path) {
  char partial[TN_PATH_MAX];
  if (!tn__path_join(partial, "", path)) {
    return false;
  }
  for (char *at = partial + 1; *at; at++) {
    if (*at == '/') {
      *at = '\0';
      mkdir(partial, 0700);
      *at = '/';
    }
  }
  return tn__folder_make_one(path);
}

bool tn__folder_make_temporary(const char *parent, char path[TN_PATH_MAX]) {
  const char *chosen = parent ? parent : tn__env("TMPDIR");
  return tn__path_join(path, chosen ? chosen : "/tmp", "tenure-XXXXXX") && mkdtemp(path);
}

void tn__folder_match(const char *folder, const char *pattern, void (*found)(void *, const char *),
                      void *context) {
  DIR *names = opendir(*folder ? folder : ".");
  for (const struct dirent *each; names && (each = readdir(names));) {
    if (fnmatch(pattern, each->d_name, FNM_PERIOD) == 0) {
      found(context, each->d_name);
    }
  }
  if (names) {
    closedir(names);
  }
}

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *place) {
  (void)status, (void)kind, (void)place;
  return remove(path) == 0 || errno == ENOENT ? 0 : -1;
}

bool tn__folder_remove(const char *path) {
  /* Another process may add or remove a file meanwhile. */
  for (int tries = 0; tries < 3; tries++) {
    if (nftw(path, remove_one, 4, FTW_DEPTH | FTW_PHYS) == 0) {
      return true;
    }
  }
  return errno == ENOENT;
}

bool tn__folder_rename(const char *from, const char *to) { return rename(from, to) == 0; }

bool tn__folder_link(const char *path, const char *target) { return symlink(target, path) == 0; }

void tn__folder_touch(const char *path) { utimensat(AT_FDCWD, path, NULL, 0); }

bool tn__folder_is_writable(const char *path) { return access(path, W_OK | X_OK) == 0; }

bool tn__folder_is_trusted(const char *path) {
  struct stat status;
  return lstat(path, &status) == 0 && S_ISDIR(status.st_mode) &&
         (status.st_uid == geteuid() || status.st_uid == 0) && !(status.st_mode & S_IWOTH);
}

bool tn__folder_is_borrowed(const char *path) {
  struct stat status;
  return stat(path, &status) == 0 && status.st_uid != geteuid() && status.st_uid != 0;
}

bool tn__folder_is_forbidden(const char *path) {
  return access(path, R_OK | X_OK) != 0 && errno == EACCES;
}

bool tn__folder_is_public(const char *path) {
  struct stat status;
  return stat(path, &status) == 0 && (status.st_mode & S_IROTH);
}

bool tn__folder_is_reachable(const char *path) {
  char above[TN_PATH_MAX];
  struct stat status;
  bool passable = tn__path_join(above, "", path);
  while (passable && *tn__path_name(above)) {
    tn__path_to_folder(above);
    passable = stat(above, &status) == 0 && (status.st_mode & S_IXOTH);
  }
  return passable;
}

static int open_to_all(const char *path, const struct stat *status, int kind, struct FTW *place) {
  (void)place;
  if ((kind == FTW_F || kind == FTW_D) && !(status->st_mode & S_IROTH)) { /* else its stamp stays */
    chmod(path, (status->st_mode & 0777) | (kind == FTW_D ? 0555 : 0444));
  }
  return 0;
}

void tn__folder_make_public(const char *path) { nftw(path, open_to_all, 4, FTW_PHYS); }

bool tn__folder_lock(const char *path, bool wait, intptr_t *lock) {
  int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  *lock = folder;
  while (folder >= 0 && flock(folder, LOCK_EX | (wait ? 0 : LOCK_NB)) != 0) {
    if (errno != EINTR) {
      close(folder);
      return false;
    }
  }
  return folder >= 0;
}

/* Closing alone would leave it with a forked child. */
void tn__folder_unlock(intptr_t lock) {
  flock((int)lock, LOCK_UN);
  close((int)lock);
}

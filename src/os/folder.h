/* Folders that tenure writes to. What gives false fails with a tn__os_failure. */
#ifndef TN_OS_FOLDER_H
#define TN_OS_FOLDER_H

#include "os/path.h"

/* For this user alone. True if it was there already. */
bool tn__folder_make_one(const char *path);
bool tn__folder_make(const char *path); /* and those above it */
/* With a new name, in `parent`; or if that is NULL, among the system's temporary files. */
bool tn__folder_make_temporary(const char *parent, char path[TN_PATH_MAX]);
/* With all that is in it. Links are not followed. True if it was not there. */
bool tn__folder_remove(const char *path);
bool tn__folder_rename(const char *from, const char *to);
bool tn__folder_link(const char *path, const char *target); /* makes a link at `path` */
void tn__folder_touch(const char *path);                    /* its stamp is `written` now */
bool tn__folder_is_writable(const char *path);
/* Whether it is this user's or the administrator's, and closed to strangers' writes. */
bool tn__folder_is_trusted(const char *path);
/* Whether it is another ordinary user's, as a home is under sudo. */
bool tn__folder_is_borrowed(const char *path);
bool tn__folder_is_forbidden(const char *path); /* this user may not look into it */
/* Whether its own permissions let every user read it. Of a file too. Never on Windows. */
bool tn__folder_is_public(const char *path);
/* Whether every user may pass through each folder above this real path. Never on Windows. */
bool tn__folder_is_reachable(const char *path);
void tn__folder_make_public(const char *path); /* with all that is in it, where that can be done */

/* One holder at a time among this machine's processes and threads, until it unlocks or dies. */
bool tn__folder_lock(const char *path, bool wait, intptr_t *lock);
void tn__folder_unlock(intptr_t lock);

typedef struct {
  uint64_t free_bytes;
  bool in_memory; /* so that its files take memory, which the system cannot drop */
  bool remote;    /* so that another machine can remove a file from under its mapping */
} tn_disk;

bool tn__folder_disk(const char *path, tn_disk *disk); /* of a file too */

#endif

/* A lock, which is not recursive and needs no destruction. */
#ifndef TN_OS_MUTEX_H
#define TN_OS_MUTEX_H

#include "os/common.h"

typedef struct {
  uint64_t native[6]; /* room for the system's own, which is free when zeroed */
#ifdef TN_TESTING
  const void *_Atomic holder;
#endif
} tn_mutex;

#define TN_MUTEX_INIT \
  {                   \
    .native = { 0 }   \
  }

/* Also the only way to reclaim a lock in a forked child, which may not unlock what it inherits. */
void tn__mutex_init(tn_mutex *mutex);
void tn__lock(tn_mutex *mutex);
bool tn__try_lock(tn_mutex *mutex);
void tn__unlock(tn_mutex *mutex);

/* Opens a function whose caller must hold the lock, on this thread. Checked in the test build. */
#ifdef TN_TESTING
bool tn__holds_lock(const tn_mutex *mutex);
#define tn__assert_locked(mutex) (tn__holds_lock(mutex) ? (void)0 : __builtin_trap())
#else
#define tn__assert_locked(mutex) ((void)(mutex))
#endif

#endif

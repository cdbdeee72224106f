/* The system's mutex, so that ThreadSanitizer also checks the order of locks. */
#include "os/mutex.h"

#ifdef __APPLE__ /* whose pthread_mutex_t is not free when zeroed */
#include <os/lock.h>

typedef os_unfair_lock native_mutex;
#define INIT(mutex) (*(mutex) = OS_UNFAIR_LOCK_INIT)
#define LOCK os_unfair_lock_lock
#define TRY_LOCK os_unfair_lock_trylock
#define UNLOCK os_unfair_lock_unlock
#elif defined(_WIN32)
#include "os/windows/system.h"

typedef SRWLOCK native_mutex;
#define INIT InitializeSRWLock
#define LOCK AcquireSRWLockExclusive
#define TRY_LOCK TryAcquireSRWLockExclusive
#define UNLOCK ReleaseSRWLockExclusive
#else
#include <pthread.h>

typedef pthread_mutex_t native_mutex;
#define INIT(mutex) pthread_mutex_init(mutex, NULL)
#define LOCK pthread_mutex_lock
#define TRY_LOCK(mutex) (pthread_mutex_trylock(mutex) == 0)
#define UNLOCK pthread_mutex_unlock
#endif

_Static_assert(sizeof(native_mutex) <= sizeof((tn_mutex){0}.native), "it must fit");

#ifdef TN_TESTING
static _Thread_local char this_thread; /* by its address, which a fork keeps */

bool tn__holds_lock(const tn_mutex *mutex) {
  return atomic_load_explicit(&mutex->holder, memory_order_relaxed) == &this_thread;
}

static void set_held(tn_mutex *mutex, bool held) {
  atomic_store_explicit(&mutex->holder, held ? &this_thread : NULL, memory_order_relaxed);
}
#else
#define set_held(mutex, held) ((void)0)
#endif

static native_mutex *native(tn_mutex *mutex) { return (native_mutex *)mutex->native; }

void tn__mutex_init(tn_mutex *mutex) {
  INIT(native(mutex));
  set_held(mutex, false);
}

void tn__lock(tn_mutex *mutex) {
  LOCK(native(mutex));
  set_held(mutex, true);
}

bool tn__try_lock(tn_mutex *mutex) {
  if (!TRY_LOCK(native(mutex))) {
    return false;
  }
  set_held(mutex, true);
  return true;
}

void tn__unlock(tn_mutex *mutex) {
  set_held(mutex, false);
  UNLOCK(native(mutex));
}

/* The system's mutex, so that ThreadSanitizer also checks the order of locks. */
#include <pthread.h>

#include "os/mutex.h"

_Static_assert(sizeof(pthread_mutex_t) <= sizeof((tn_mutex){0}.native), "it must fit");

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

static pthread_mutex_t *native(tn_mutex *mutex) { return (pthread_mutex_t *)mutex->native; }

void tn__mutex_init(tn_mutex *mutex) {
  pthread_mutex_init(native(mutex), NULL);
  set_held(mutex, false);
}

void tn__lock(tn_mutex *mutex) {
  pthread_mutex_lock(native(mutex));
  set_held(mutex, true);
}

bool tn__try_lock(tn_mutex *mutex) {
  if (pthread_mutex_trylock(native(mutex)) != 0) {
    return false;
  }
  set_held(mutex, true);
  return true;
}

void tn__unlock(tn_mutex *mutex) {
  set_held(mutex, false);
  pthread_mutex_unlock(native(mutex));
}

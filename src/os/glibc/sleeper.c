#include "os/sleeper.h"

#include <dlfcn.h>
#include <pthread.h>

#include "os/glibc/imports.h"

static _Thread_local tn_sleeper *this_thread;

/* Takes the place of std::condition_variable::wait(std::unique_lock<std::mutex> &), in libstdc++,
 * where each of the three classes starts with the system's own type, or a pointer to it. */
static void wait_for(pthread_cond_t *condition, pthread_mutex_t **lock) {
  tn_sleeper *sleeper = this_thread;
  if (sleeper) {
    sleeper->condition = condition;
    sleeper->mutex = *lock;
    sleeper->tell(sleeper, true);
  }
  pthread_cond_wait(condition, *lock);
  if (sleeper) {
    sleeper->tell(sleeper, false);
    sleeper->condition = NULL;
  }
}

bool tn__sleepers_watch(const void *address) {
  Dl_info library;
  return dladdr(address, &library) &&
         tn__own_import_redirect(library.dli_fname,
                                 "_ZNSt18condition_variable4waitERSt11unique_lockISt5mutexE",
                                 (uintptr_t)wait_for);
}

void tn__sleeper_become(tn_sleeper *sleeper) { this_thread = sleeper; }

void tn__sleeper_forget(tn_sleeper *sleeper) {
  if (sleeper->condition) {
    pthread_cond_init(sleeper->condition, NULL);
    pthread_mutex_init(sleeper->mutex, NULL);
    sleeper->condition = NULL;
  }
}

#include "os/spare_threads.h"
#include "os/os.h"
#include "os/posix/system.h"

enum { MOST_YIELDS = 10000 }; /* a debugger can keep a dead thread for as long as it likes */

typedef struct {
  tn_thread thread;
  long id;
  _Atomic uint32_t *dismissed;
} trial;

static void *stand_by(void *context) {
  trial *self = context;
  self->id = tn__thread_number();
  while (!*self->dismissed) {
    tn__wait(self->dismissed, 0, TN_NEVER);
  }
  return NULL;
}

static void wait_until_gone(long id) {
  for (int i = 0; i < MOST_YIELDS && tn__thread_is_counted(id); i++) {
    tn__yield();
  }
}

bool tn__has_spare_threads(uint32_t count) {
  if (count == 0) {
    return true;
  }
  _Atomic uint32_t dismissed = 0;
  trial *trials = tn__alloc(count, sizeof *trials);
  uint32_t started = 0;
  for (; trials && started < count; started++) {
    trials[started].dismissed = &dismissed;
    if (!tn__thread_start(&trials[started].thread, stand_by, &trials[started])) {
      break;
    }
  }
  dismissed = 1;
  tn__wake_all(&dismissed);
  for (uint32_t i = 0; i < started; i++) {
    tn__thread_join(trials[i].thread);
    wait_until_gone(trials[i].id);
  }
  tn__free(trials);
  return started == count;
}

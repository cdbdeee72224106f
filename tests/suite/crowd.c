#include "suite/crowd.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "os/wait.h"

static pthread_t members[8];
static int member_count;
static _Atomic uint64_t current;
static _Atomic bool stopping;
static _Atomic int seeds;
static _Atomic long right;
static _Atomic long disposed;
static _Atomic long wrong;
static _Atomic uint32_t unchanging;

static void *keep_running(void *unused) {
  while (!stopping) {
    tn_model model = {current};
    tn_status status = try_batch(model, atomic_fetch_add(&seeds, 1) & 0xFFFF);
    if (status == TN_OK) {
      right++;
    } else if (status == TN_DISPOSED && strcmp(last_error.message, "Model was disposed!") == 0) {
      disposed++;
      /* On few cores, spinning would starve the thread that is loading the next one. */
      while (current == model.id && !stopping) {
        tn__wait(&unchanging, 0, tn__now() + TN_MS / 5);
      }
    } else if (wrong++ == 0) {
      print_error("%s: %s\n", tn_status_name(status), last_error.message);
    }
    sched_yield();
  }
  return unused;
}

void crowd_start(tn_model model, int threads) {
  current = model.id;
  stopping = false;
  right = disposed = wrong = 0;
  for (member_count = 0; member_count < threads; member_count++) {
    assert_int_equal(pthread_create(&members[member_count], NULL, keep_running, NULL), 0);
  }
}

void crowd_await_answer(void) {
  for (long before = right; right == before && !wrong;) {
    sched_yield();
  }
}

void crowd_replace(const tn_load_options *options, uint32_t dispose_flags) {
  crowd_await_answer();
  long before = disposed;
  tn_model_dispose((tn_model){current}, dispose_flags);
  tn_model next = load_with(options);
  /* On a busy machine, all of that may have fitted in one turn on a core. */
  while (disposed == before && !wrong) {
    sched_yield();
  }
  current = next.id;
}

long crowd_stop(void) {
  stopping = true;
  while (member_count > 0) {
    pthread_join(members[--member_count], NULL);
  }
  assert_int_equal(wrong, 0);
  assert_true(right > 0);
  return disposed;
}

/* An engine that stalls and fails on cue. Its model is y = x + 1 + the runs so far (if stateful),
 * and `twice` = 2x, for float32 x of any length. */
#ifndef TEST_FAKE_H
#define TEST_FAKE_H

#include <pthread.h>

#include "os/os.h"
#include "support/support.h"

typedef struct {
  /* Cues */
  _Atomic bool stall; /* runs stay inside while this is set, unless they are stopped */
  _Atomic bool stall_create;
  _Atomic bool stall_destroy;
  _Atomic bool fail_create;
  _Atomic bool fail_run;
  _Atomic bool forget_outputs;
  /* What happened */
  _Atomic int instances;
  _Atomic int created;
  _Atomic int trims;
  _Atomic int runs;
  _Atomic int inside;
  _Atomic int destroying;
  _Atomic int broken_rules; /* calls that the engine interface promises will never come */
} fake_state;

extern fake_state fake;

/* A model's bytes are its traits: any of "parallel", "stateful", "deaf" (to cancelling), and
 * "heavy" (4 MiB of counted weights, and 1 KiB of counted scratch for each element). A delegate
 * makes it thread-bound. */
tn_load_options fake_options(const char *traits);
tn_model load_fake(const char *traits);
tn_status load_path(const char *path, const char *engine, tn_model *model);
/* A real model from tests/models, on the engine that its content chooses. */
tn_model load_made(const char *file);

/* Runs on `count` copies of 1, and gives y's first element. */
tn_status run_fake(tn_model model, size_t count, float *y);

/* For each test: resets the cues, and fails if the test left anything alive. */
int fake_setup(void **state);
int fake_teardown(void **state);
#define TEST(name) static void name(void **state __attribute__((unused)))
#define fake_test(test) cmocka_unit_test_setup_teardown(test, fake_setup, fake_teardown)

#define E (&last_error)
#define assert_refused(call, words) assert_fails(call, TN_INVALID_ARGUMENT, words)

/* Whether the only threads are the main one, and a sanitizer's or an emulator's. */
bool threads_have_ended(void);

/* Fails the test after ten seconds. */
#define wait_until(condition)                        \
  for (int waited_ = 0; !(condition); sleep_ms(1)) { \
    if (waited_++ > 10000) {                         \
      fail_msg("never happened: %s", #condition);    \
    }                                                \
  }

/* A call on a thread of its own, which a test can watch. */
typedef struct {
  tn_status (*call)(tn_model model);
  tn_model model;
  pthread_t thread;
  tn_status status;
  _Atomic bool done;
} side_call;

void start_call(side_call *side, tn_status (*call)(tn_model), tn_model model);
tn_status finish_call(side_call *side);
/* Calls to start. */
tn_status run_once(tn_model model);
tn_status suspend_it(tn_model model);
tn_status dispose_it(tn_model model);
/* How many turns are inside the model or waiting for it. */
int turn_count(tn_model model);

/* Records one completion, and releases its outputs. */
typedef struct {
  _Atomic int calls;
  tn_status status;
  tn_model model;
  float y;
  int position; /* among all completions */
} outcome;

void record_outcome(void *context, const tn_result *result);
tn_status submit_fake(tn_model model, tn_token token, uint64_t timeout_ms, outcome *result);

void count_call(void *counter); /* an _Atomic int */

/* Keeps a callback from returning until the test opens it. */
typedef struct {
  _Atomic int arrivals;
  _Atomic bool open;
} turnstile;
void wait_at(void *a_turnstile);

tn_memory memory_of(tn_model model);

#endif

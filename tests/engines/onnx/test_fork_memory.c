/* What a forked child shares with its parent, and what it can give back. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "helpers.h"
#include "os/fault.h"
#include "support/inherited.h"
#include "support/workload.h"

enum { WRONG_ANSWER = 100, COPIED, WRONG_THREADS, DIED };

static session used;
static uint64_t digest;

/* The pages that this process has written, and shares with no other. */
static int64_t own_bytes(void) {
  long kib = -1;
  char line[256];
  FILE *file = fopen("/proc/self/smaps_rollup", "r");
  while (fgets(line, sizeof line, file) && sscanf(line, "Private_Dirty: %ld", &kib) != 1) {
  }
  fclose(file);
  return kib * 1024;
}

/* Runs in a child, and so on for some generations. Each expects so many more threads. */
static int run_in_children(int generations, int threads, bool shares) {
  pid_t child = fork();
  if (child == 0) {
    alarm(120);
    if (session_run(&used) != digest) {
      _exit(WRONG_ANSWER);
    }
    if (shares && own_bytes() > 20 << 20) {
      _exit(COPIED);
    }
    if (thread_count() != 1 + threads) {
      _exit(WRONG_THREADS);
    }
    int status =
        generations > 1 ? run_in_children(generations - 1, shares ? 0 : threads, shares) : 0;
    tn_model_dispose(used.model, 0);
    _exit(status);
  }
  int status;
  waitpid(child, &status, 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : DIED;
}

static void load_minilm(uint32_t threads, const tn_setting *settings, size_t count) {
  static workload one_sentence;
  one_sentence = *workload_named("MiniLM");
  one_sentence.shape[0] = 1;
  tn_load_options options = {.path = workload_path(&one_sentence),
                             .threads = threads,
                             .settings = settings,
                             .setting_count = count};
  session_prepare(&used, &one_sentence);
  used.run.output_count = 1;
  assert_ok(try_load(options, &used.model));
}

static int find_the_answer(void **state) {
  (void)state;
  setenv("TENURE_CACHE", "0", 1); /* as on a first start */
  tn_set_fork_wait(60000);
  tn_set_idle_trim(0); /* which has a thread */
  load_minilm(1, NULL, 0);
  digest = session_run(&used);
  session_end(&used);
  return 0;
}

static void a_child_shares_the_weights_and_starts_its_own_threads(void **state) {
  (void)state;
  load_minilm(3, NULL, 0);
  assert_int_equal(run_in_children(engine_at_least(21) ? 2 : 1, 2, true), 0);
  assert_int_equal(session_run(&used), digest);
  session_end(&used);
}

static void a_child_shares_the_weights_of_a_model_that_has_run(void **state) {
  (void)state;
  for (uint32_t threads = 1; threads <= (engine_at_least(21) ? 3 : 1); threads += 2) {
    load_minilm(threads, NULL, 0);
    assert_int_equal(session_run(&used), digest);
    assert_int_equal(run_in_children(2, 0, true), 0);
    assert_int_equal(session_run(&used), digest);
    session_end(&used);
  }
}

static void a_child_that_is_refused_a_thread_loads_again(void **state) {
  (void)state;
  load_minilm(3, NULL, 0);
  pid_t child = fork();
  if (child == 0) {
    alarm(120);
    tn__fault_arm(2, false);
    bool resumed = tn_model_resume(used.model, 0, NULL) == TN_OK;
    _exit(!(tn__fault_disarm() && resumed && session_run(&used) == digest));
  }
  int status;
  assert_int_equal(waitpid(child, &status, 0), child);
  assert_int_equal(status, 0);
  session_end(&used);
}

static void a_model_that_needs_its_threads_loads_again(void **state) {
  (void)state;
  load_minilm(2, SETTINGS({"onnx.execution", "parallel"}));
  assert_int_equal(session_run(&used), digest);
  assert_int_equal(run_in_children(1, 2, false), 0);
  session_end(&used);
}

static void a_child_frees_all_of_a_model(void **state) {
  (void)state;
  assert_at_most(95, percent_returned_in_child("MiniLM", 1));
  assert_at_most(engine_at_least(21) ? 95 : 50, percent_returned_in_child("MiniLM", 3));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_child_shares_the_weights_and_starts_its_own_threads),
      cmocka_unit_test(a_child_shares_the_weights_of_a_model_that_has_run),
      cmocka_unit_test(a_child_that_is_refused_a_thread_loads_again),
      cmocka_unit_test(a_model_that_needs_its_threads_loads_again),
      cmocka_unit_test(a_child_frees_all_of_a_model),
  };
  return cmocka_run_group_tests(tests, find_the_answer, NULL);
}

#include "support/inherited.h"

#include <sys/wait.h>
#include <unistd.h>

#include "support/support.h"
#include "support/workload.h"

enum { WRONG_ANSWER = 255, MOST_PERCENT = 200 };

int percent_returned_in_child(const char *title, uint32_t threads) {
  const workload *work = workload_named(title);
  session used;
  cycle(tiny_beside(work), threads);
  session_prepare(&used, work);
  int64_t baseline = resident_bytes();
  session_load(&used, threads, 0);
  uint64_t digest = session_run(&used);
  pid_t child = fork();
  if (child == 0) {
    alarm(120);
    int64_t before = resident_bytes();
    tn_model_dispose(used.model, 0);
    int64_t percent = (before - resident_bytes()) * 100 / (before - baseline);
    percent = percent < 0 ? 0 : percent > MOST_PERCENT ? MOST_PERCENT : percent;
    session_load(&used, threads, 0);
    _exit(session_run(&used) == digest ? (int)percent : WRONG_ANSWER);
  }
  int status;
  assert_int_equal(waitpid(child, &status, 0), child);
  assert_true(WIFEXITED(status));
  assert_int_not_equal(WEXITSTATUS(status), WRONG_ANSWER);
  assert_int_equal(session_run(&used), digest);
  session_end(&used);
  print_message("%s, threads %u: %d%% went back\n", title, threads, WEXITSTATUS(status));
  return WEXITSTATUS(status);
}

#include "fake/child.h"

#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/support.h"

void end_child(int status) {
#ifdef TEST_COVERAGE
  extern void __gcov_dump(void);
  __gcov_dump();
#endif
  _exit(status);
}

void fail_in_child(const char *condition, int line) {
  fprintf(stderr, "line %d: %s\n", line, condition);
  end_child(1);
}

int status_of_child(void (*body)(void)) {
  fflush(NULL);
  pid_t child = fork();
  if (child == 0) {
    alarm(20);
    body();
    end_child(0);
  }
  int status = 0;
  assert_int_equal(waitpid(child, &status, 0), child);
  return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

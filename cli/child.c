#include "child.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef __APPLE__
extern char **environ;
#endif

pid_t child_start(const char *const *arguments, int input, int output, int errors) {
  const int streams[] = {input, output, errors};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int i = 0; i < 3; i++) {
    if (streams[i] == NOWHERE) {
      posix_spawn_file_actions_addopen(&actions, i, "/dev/null", O_RDWR, 0);
    } else if (streams[i] != i) {
      posix_spawn_file_actions_adddup2(&actions, streams[i], i);
    }
  }
  pid_t child = -1;
  int cause = posix_spawnp(&child, arguments[0], &actions, NULL, (char *const *)arguments, environ);
  posix_spawn_file_actions_destroy(&actions);
  errno = cause;
  return cause ? -1 : child;
}

bool child_wait(pid_t child) {
  int status = 0;
  return child > 0 && waitpid(child, &status, 0) == child && WIFEXITED(status) &&
         WEXITSTATUS(status) == 0;
}

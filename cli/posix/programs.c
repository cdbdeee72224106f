#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "system.h"

#ifdef __APPLE__
extern char **environ;
#endif

enum { NOWHERE = -1 };

static outcome run(const char *const *arguments, int input, shown show) {
  const int streams[] = {input, show == SHOW_ALL ? STDERR_FILENO : NOWHERE,
                         show == SHOW_NOTHING ? NOWHERE : STDERR_FILENO};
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
  if (cause) {
    errno = cause;
    return NOT_STARTED;
  }
  int status = 0;
  bool ended = waitpid(child, &status, 0) == child && WIFEXITED(status);
  return ended && WEXITSTATUS(status) == 0 ? SUCCEEDED : FAILED;
}

outcome run_program(const char *const *arguments, shown show) {
  return run(arguments, STDIN_FILENO, show);
}

const char unpacker_place[] = "on the PATH";

outcome run_unpacker(FILE *archive, bool is_zip, const char *folder, const char **tool) {
  /* On standard input, since both read a meaning into some characters of a file's name. */
  const char *unzip[] = {"unzip", "-q", "-o", "/dev/stdin", "-d", folder, NULL};
  const char *tar[] = {"tar", "-xzo", "-f", "-", "-C", folder, NULL};
  *tool = is_zip ? unzip[0] : tar[0];
  return run(is_zip ? unzip : tar, fileno(archive), SHOW_ALL);
}

const char *const pip_commands[3][5] = {{"pip3"}, {"pip"}, {"python3", "-I", "-m", "pip"}};

const char *const *npm_command(void) {
  static const char *const npm[] = {"npm", NULL};
  return npm;
}

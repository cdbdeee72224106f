#include <fcntl.h>
#include <string.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include "system.h"
#include "text.h"

#ifdef __APPLE__
#include <mach-o/dyld.h>
#endif

int main(int argc, char **argv) { return command_main(argc, argv); }

bool own_path(char path[TN_PATH_MAX]) {
#ifdef __APPLE__
  char link[TN_PATH_MAX];
  return _NSGetExecutablePath(link, &(uint32_t){sizeof link}) == 0 && tn__path_resolve(link, path);
#else
  return tn__path_resolve("/proc/self/exe", path);
#endif
}

char *system_name(void) {
  struct utsname system = {0};
  uname(&system);
  return formatted("%s for %s", system.sysname, system.machine);
}

bool output_is_terminal(void) { return isatty(STDOUT_FILENO); }

void lock_stream(FILE *stream, bool locked) { (locked ? flockfile : funlockfile)(stream); }

bool local_time(time_t time, struct tm *local) { return localtime_r(&time, local); }

bool ask_copy(question *ask, const void *options, const char *subject, bool quietly,
              tn_error *answer) {
  int ends[2];
  pid_t child = pipe(ends) == 0 ? fork() : -1;
  if (child < 0) {
    return false;
  }
  if (child == 0) {
    if (quietly) {
      dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
    }
    ask(options, subject, answer);
    _exit(write(ends[1], answer->message, strlen(answer->message)) < 0);
  }
  close(ends[1]);
  /* It is short enough for a pipe to deliver whole. */
  ssize_t length = read(ends[0], answer->message, sizeof answer->message - 1);
  answer->message[length > 0 ? length : 0] = '\0';
  close(ends[0]);
  waitpid(child, NULL, 0);
  return true;
}

void answer_if_copy(question *ask, const void *options) { (void)ask, (void)options; }

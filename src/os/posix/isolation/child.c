#include "os/child.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "os/os.h"
#include "os/posix/dialect.h"
#include "os/posix/isolation/process.h"
#include "os/posix/isolation/socket_pair.h"

enum { CONTROL = 3, SIDE = 4 }; /* the child's descriptors */
const tn_socket tn__child_control = CONTROL, tn__child_side = SIDE;

enum { HANDLE = TN_CHILD_HANDLE, SIZES = TN_CHILD_SIZES };
static const tn_child nobody = {.control = -1, .side = -1, .native = {-1, -1}};

static tn_mutex lock = TN_MUTEX_INIT;
static tn_child *children;

static void close_all(const int *descriptors, size_t count) {
  for (size_t i = 0; i < count; i++) {
    if (descriptors[i] >= 0) {
      close(descriptors[i]);
    }
  }
}

static void let_go(tn_child *child) {
  close_all((int[]){(int)child->control, (int)child->side, (int)child->native[HANDLE],
                    (int)child->native[SIZES]},
            4);
  *child = nobody;
}

static void lock_children(void) { tn__lock(&lock); }
static void unlock_children(void) { tn__unlock(&lock); }

static void disown_children(void) {
  for (tn_child *child; (child = children);) {
    children = child->next;
    let_go(child);
  }
  tn__mutex_init(&lock);
}

__attribute__((constructor)) static void watch_for_forks(void) {
  tn__on_fork(lock_children, unlock_children, disown_children);
}

/* Their end is numbered above those that it will be copied to. */
static int make_pair(tn_socket *ours, int *theirs) {
  int ends[2];
  if (tn__fault()) {
    return EMFILE;
  }
  if (!tn__socket_pair(ends)) {
    return errno;
  }
  *ours = fcntl(ends[0], F_DUPFD_CLOEXEC, SIDE + 1);
  *theirs = fcntl(ends[1], F_DUPFD_CLOEXEC, SIDE + 1);
  close_all(ends, 2);
  return *ours < 0 || *theirs < 0 ? EMFILE : 0;
}

typedef struct {
  pid_t *id;
  char *const *arguments;
  const posix_spawn_file_actions_t *files;
  const posix_spawnattr_t *attributes;
  int failure;
} launch;

static int spawn_and_reap(void *context) {
  launch *it = context;
  it->failure =
      posix_spawn(it->id, it->arguments[0], it->files, it->attributes, it->arguments, TN_ENVIRON);
  if (!it->failure) {
    waitpid(*it->id, NULL, 0);
  }
  return 0;
}

static int spawn_unseen(launch *it) {
  return tn__process_start_unseen(spawn_and_reap, it) ? it->failure : ENOMEM;
}

static int spawn(pid_t *id, char *const *arguments, int control, int side, bool detaches) {
  posix_spawn_file_actions_t files;
  posix_spawnattr_t attributes;
  sigset_t none;
  sigset_t all;
  sigemptyset(&none);
  sigfillset(&all);
  posix_spawn_file_actions_init(&files);
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setsigdefault(&attributes, &all);
  /* In a group of its own, a Ctrl-C that the parent survives does not reach it. */
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);
  bool prepared =
      !posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0) &&
      !posix_spawn_file_actions_adddup2(&files, side, STDOUT_FILENO) &&
      !posix_spawn_file_actions_adddup2(&files, side, STDERR_FILENO) &&
      !posix_spawn_file_actions_adddup2(&files, control, CONTROL) &&
      !posix_spawn_file_actions_adddup2(&files, side, SIDE);
  int failure = !prepared || tn__fault() ? ENOMEM
                : detaches
                    ? spawn_unseen(&(launch){id, arguments, &files, &attributes, ENOMEM})
                    : posix_spawn(id, arguments[0], &files, &attributes, arguments, TN_ENVIRON);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  return failure;
}

tn_child_outcome tn__child_start(tn_child *child, const char *path, const char *argument,
                                 bool detaches) {
  char parent[16];
  snprintf(parent, sizeof parent, "%d", getpid());
  char *arguments[] = {(char *)path, (char *)argument, parent, NULL};
  int theirs[] = {-1, -1};
  *child = nobody;
  int failure = make_pair(&child->control, &theirs[0]);
  failure = failure ? failure : make_pair(&child->side, &theirs[1]);
  if (!failure) {
    /* What it prints while nobody reads is dropped, and never holds it up. */
    fcntl(theirs[1], F_SETFL, O_NONBLOCK);
    failure = spawn(&child->id, arguments, theirs[0], theirs[1], detaches);
  }
  close_all(theirs, 2);
  if (failure) {
    let_go(child);
    errno = failure;
    bool no_room = failure == ENOMEM || failure == EAGAIN || failure == EMFILE || failure == ENFILE;
    return no_room ? TN_CHILD_NO_ROOM : TN_CHILD_NO_PROGRAM;
  }
  child->native[HANDLE] = tn__process_handle(child->id);
  child->native[SIZES] = tn__process_sizes(child->id);
  lock_children();
  child->next = children;
  children = child;
  unlock_children();
  return TN_CHILD_STARTED;
}

unsigned tn__child_poll(const tn_child *child, bool writing, int milliseconds) {
  struct pollfd ends[] = {{(int)child->control, writing ? POLLOUT : POLLIN, 0},
                          {(int)child->side, POLLIN, 0}};
  poll(ends, 2, milliseconds);
  return (ends[0].revents ? TN_CONTROL_READY : 0) | (ends[1].revents ? TN_SIDE_READY : 0);
}

/* False if it is no longer ours to wait for. */
static bool wait_for(const tn_child *child, int options, siginfo_t *ended) {
  for (bool by_handle = child->native[HANDLE] >= 0;;) {
    *ended = (siginfo_t){0};
    if ((by_handle ? tn__process_wait((int)child->native[HANDLE], ended, WEXITED | options)
                   : waitid(P_PID, (id_t)child->id, ended, WEXITED | options)) == 0) {
      return true;
    }
    if (errno == EINVAL && by_handle) {
      by_handle = false;
    } else if (errno != EINTR) {
      return false;
    }
  }
}

bool tn__child_is_alive(const tn_child *child) {
  siginfo_t ended;
  /* macOS reports a stopped one unasked. */
  return child->id && wait_for(child, WNOHANG | WNOWAIT, &ended) &&
         (ended.si_pid == 0 || ended.si_code == CLD_STOPPED);
}

static tn_ending ending_by(int signal) {
  static const tn_ending known[] = {
      {TN_END_CRASHED, SIGSEGV, "SIGSEGV"}, {TN_END_CRASHED, SIGBUS, "SIGBUS"},
      {TN_END_CRASHED, SIGABRT, "SIGABRT"}, {TN_END_CRASHED, SIGFPE, "SIGFPE"},
      {TN_END_CRASHED, SIGILL, "SIGILL"},   {TN_END_CRASHED, SIGTRAP, "SIGTRAP"},
      {TN_END_CRASHED, SIGSYS, "SIGSYS"},   {TN_END_KILLED, SIGKILL, "SIGKILL"},
      {TN_END_KILLED, SIGTERM, "SIGTERM"}};
  for (size_t i = 0; i < TN_COUNT(known); i++) {
    if (known[i].code == signal) {
      return known[i];
    }
  }
  return (tn_ending){TN_END_KILLED, signal, "a signal"};
}

static void forget(tn_child *child) {
  lock_children();
  tn_child **at = &children;
  while (*at != child) {
    at = &(*at)->next;
  }
  *at = child->next;
  let_go(child);
  unlock_children();
}

static tn_ending ending_of(const siginfo_t *ended) {
  return ended->si_code == CLD_EXITED ? (tn_ending){TN_END_EXITED, ended->si_status, NULL}
                                      : ending_by(ended->si_status);
}

bool tn__child_detached_is_alive(const tn_child *child) { return kill(-child->id, 0) == 0; }

/* The first process of a container inherits every orphan, and so has to reap this one after all. */
void tn__child_end_detached(tn_child *child, bool finished) {
  while (finished && (waitpid(-child->id, NULL, 0) > 0 || errno == EINTR)) {
  }
  forget(child);
}

tn_ending tn__child_end(tn_child *child) {
  if (!child->id) {
    return (tn_ending){0};
  }
  if (tn__child_is_alive(child) && tn__process_kill((int)child->native[HANDLE]) != 0 &&
      errno != ESRCH) {
    kill(child->id, SIGKILL);
  }
  siginfo_t ended;
  bool reaped = wait_for(child, 0, &ended);
  forget(child);
  return reaped ? ending_of(&ended) : (tn_ending){0};
}

static pid_t host;

void tn__child_settle(int number) {
  host = number;
  tn__process_close_from(SIDE + 1);
  fcntl(CONTROL, F_SETFD, FD_CLOEXEC);
  fcntl(SIDE, F_SETFD, FD_CLOEXEC);
}

/* The socket alone would not do, as a copy of the parent may hold it open. Nor would the system's
 * signal for a parent's death, which comes when the starting thread ends. */
bool tn__child_await_side(void) {
  struct pollfd ends[] = {{SIDE, POLLIN, 0}, {tn__process_handle(host), POLLIN, 0}};
  while (getppid() == host && !ends[0].revents && !ends[1].revents) {
    poll(ends, 2, ends[1].fd < 0 ? 100 : -1);
  }
  close_all(&ends[1].fd, 1);
  return ends[0].revents && !ends[1].revents;
}

bool tn__child_detach(void) {
  pid_t copy = fork();
  if (copy > 0) {
    _exit(0);
  }
  signal(SIGPIPE, SIG_IGN);
  setrlimit(RLIMIT_CORE, &(struct rlimit){0});
  tn__process_be_first_to_go();
  return copy == 0;
}

tn_ending tn__child_work_apart(void (*work)(void *), void *context, bool urgent) {
  enum { HOUR = 3600, POLITE = 10 };
  pid_t parent = getpid();
  pid_t copy = fork();
  if (copy == 0) {
    tn__process_end_with_parent();
    alarm(HOUR);
    if (!urgent && getpriority(PRIO_PROCESS, 0) < POLITE) {
      setpriority(PRIO_PROCESS, 0, POLITE);
    }
    if (!urgent) {
      tn__process_leave_memory_to_others();
    }
    if (getppid() == parent) {
      work(context);
    }
    _exit(0);
  }
  tn_child child = {.id = copy, .native = {-1, -1}};
  siginfo_t ended;
  return copy > 0 && wait_for(&child, 0, &ended) ? ending_of(&ended) : (tn_ending){0};
}

void tn__child_exit(int status) { _exit(status); }

#include "os/child.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "os/os.h"

/* The numbers are the same on every architecture, and older C libraries lack the names. */
enum { PIDFD_SEND_SIGNAL = 424, PIDFD_OPEN = 434, CLOSE_RANGE = 436, WAIT_FOR_PIDFD = 3 };

enum { CONTROL = 3, SIDE = 4 }; /* the child's descriptors */
const tn_socket tn__child_control = CONTROL, tn__child_side = SIDE;

/* In tn_child's `native`: what names the process even after its id is reused (-1 on an old system),
 * and the file of its sizes. */
enum { HANDLE, SIZES };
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
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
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
      posix_spawn(it->id, it->arguments[0], it->files, it->attributes, it->arguments, environ);
  if (!it->failure) {
    waitpid(*it->id, NULL, 0);
  }
  return 0;
}

#ifdef __GLIBC__
/* ThreadSanitizer takes every `clone` for a fork, and does not see this name for it. */
int __clone(int (*start)(void *), void *stack, int flags, void *context, ...); /* NOLINT */
#define clone __clone
#endif

/* Through a go-between that ends with no signal, which hides it from a plain wait too. An emulator
 * may have no such thing. */
static int spawn_unseen(launch *it) {
  enum { STACK_BYTES = 256 << 10 };
  char *stack = tn__pages_map(STACK_BYTES);
  if (!stack) {
    return ENOMEM;
  }
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before); /* it shares our memory, and the host's handlers */
  pid_t between = clone(spawn_and_reap, stack + STACK_BYTES, CLONE_VM | CLONE_VFORK, it);
  if (between > 0) {
    waitpid(between, NULL, __WALL);
  } else {
    spawn_and_reap(it);
  }
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  tn__pages_unmap(stack, STACK_BYTES);
  return it->failure;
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
                : detaches ? spawn_unseen(&(launch){id, arguments, &files, &attributes, ENOMEM})
                           : posix_spawn(id, arguments[0], &files, &attributes, arguments, environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  return failure;
}

static int open_about(const tn_child *child, const char *name, int mode) {
  char path[64];
  snprintf(path, sizeof path, "/proc/%d/%s", child->id, name);
  return open(path, mode | O_CLOEXEC);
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
  child->native[HANDLE] = (int)syscall(PIDFD_OPEN, child->id, 0);
  child->native[SIZES] = open_about(child, "statm", O_RDONLY);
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
    if (waitid(by_handle ? (idtype_t)WAIT_FOR_PIDFD : P_PID,
               (id_t)(by_handle ? child->native[HANDLE] : child->id), ended,
               WEXITED | options) == 0) {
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
  return child->id && wait_for(child, WNOHANG | WNOWAIT, &ended) && ended.si_pid == 0;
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
  if (tn__child_is_alive(child) &&
      syscall(PIDFD_SEND_SIGNAL, child->native[HANDLE], SIGKILL, NULL, 0) != 0 && errno != ESRCH) {
    kill(child->id, SIGKILL);
  }
  siginfo_t ended;
  bool reaped = wait_for(child, 0, &ended);
  forget(child);
  return reaped ? ending_of(&ended) : (tn_ending){0};
}

static char *read_from_start(int descriptor, char *text, size_t size) {
  ssize_t length = pread(descriptor, text, size - 1, 0);
  text[length < 0 ? 0 : length] = '\0';
  return text;
}

uint64_t tn__child_bytes(const tn_child *child) {
  char text[128];
  char *at = read_from_start((int)child->native[SIZES], text, sizeof text);
  uint64_t pages[3]; /* mapped; resident; of those, shared or from files */
  for (size_t i = 0; i < TN_COUNT(pages); i++) {
    pages[i] = strtoull(at, &at, 10);
  }
  return pages[1] > pages[2] ? (pages[1] - pages[2]) * tn__page_size() : 0;
}

uint64_t tn__child_take_peak(const tn_child *child) {
  static const char *const fields[] = {"VmHWM:", "RssFile:", "RssShmem:"};
  int files[] = {open_about(child, "status", O_RDONLY), open_about(child, "clear_refs", O_WRONLY)};
  char status[4096];
  read_from_start(files[0], status, sizeof status);
  bool restarted = write(files[1], "5", 1) == 1;
  close_all(files, 2);
  int64_t kib = 0;
  for (size_t i = 0; i < TN_COUNT(fields); i++) {
    const char *found = strstr(status, fields[i]);
    kib += (i == 0 ? 1 : -1) * (found ? strtoll(found + strlen(fields[i]), NULL, 10) : 0);
  }
  return restarted && kib > 0 ? 1024 * (uint64_t)kib : 0;
}

void tn__child_settle(void) {
  if (syscall(CLOSE_RANGE, SIDE + 1, ~0U, 0) != 0) {
    for (long descriptor = sysconf(_SC_OPEN_MAX); --descriptor > SIDE;) {
      close((int)descriptor);
    }
  }
  fcntl(CONTROL, F_SETFD, FD_CLOEXEC);
  fcntl(SIDE, F_SETFD, FD_CLOEXEC);
}

/* The socket alone would not do, as a copy of the parent may hold it open. Nor would the system's
 * signal for a parent's death, which comes when the starting thread ends. */
bool tn__child_await_side(int parent) {
  struct pollfd ends[] = {{SIDE, POLLIN, 0}, {(int)syscall(PIDFD_OPEN, parent, 0), POLLIN, 0}};
  while (getppid() == parent && !ends[0].revents && !ends[1].revents) {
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
  int score = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
  ssize_t written = write(score, "1000", 4);
  (void)written;
  close_all(&score, 1);
  return copy == 0;
}

/* What a model needs is not known beforehand, and a container that runs out may be ended whole. */
static void leave_memory_to_others(void) {
  char text[128];
  int sizes = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
  char *at = read_from_start(sizes, text, sizeof text);
  close_all(&sizes, 1);
  uint64_t writable = 0; /* pages, in the sixth figure */
  for (int i = 0; i < 6; i++) {
    writable = strtoull(at, &at, 10);
  }
  uint64_t most = writable * tn__page_size() + tn__memory_available() / 4 * 3;
  struct rlimit limit;
  if (getrlimit(RLIMIT_DATA, &limit) == 0 && most < limit.rlim_cur) {
    limit.rlim_cur = (rlim_t)most;
    setrlimit(RLIMIT_DATA, &limit);
  }
}

tn_ending tn__child_work_apart(void (*work)(void *), void *context, bool urgent) {
  enum { HOUR = 3600, POLITE = 10 };
  pid_t parent = getpid();
  pid_t copy = fork();
  if (copy == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    alarm(HOUR);
    if (!urgent && getpriority(PRIO_PROCESS, 0) < POLITE) {
      setpriority(PRIO_PROCESS, 0, POLITE);
    }
    if (!urgent) {
      leave_memory_to_others();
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

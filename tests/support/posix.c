#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "os/folder.h"
#include "support/support.h"

static char scratch[] = "/tmp/tenure-test-XXXXXX";
static pid_t scratch_owner;

static void remove_scratch(void) {
  if (getpid() == scratch_owner) {
    tn__folder_remove(scratch);
  }
}

const char *scratch_folder(void) {
  if (!scratch_owner) {
    assert_non_null(mkdtemp(scratch));
    scratch_owner = getpid();
    atexit(remove_scratch);
  }
  return scratch;
}

FILE *open_file(const char *path, const char *mode) { return fopen(path, mode); }

intptr_t open_descriptor(const char *path) { return open(path, O_RDWR | O_CLOEXEC); }

void close_descriptor(intptr_t descriptor) { close((int)descriptor); }

void rename_over(const char *from, const char *to) { assert_int_equal(rename(from, to), 0); }

void set_variable(const char *name, const char *value) {
  assert_int_equal(value ? setenv(name, value, 1) : unsetenv(name), 0);
}

void protect_pages(void *pages, size_t bytes, page_access access) {
  assert_int_equal(mprotect(pages, bytes, access == READ_ONLY ? PROT_READ : PROT_NONE), 0);
}

#ifdef __SANITIZE_ADDRESS__
#include <glob.h>
#include <pthread.h>

static int threads_awake(void) {
  glob_t threads = {0};
  int awake = 0;
  glob("/proc/self/task/*/stat", 0, NULL, &threads);
  for (size_t i = 0; i < threads.gl_pathc; i++) {
    char text[64] = "";
    int file = open(threads.gl_pathv[i], O_RDONLY | O_CLOEXEC);
    awake += read(file, text, sizeof text - 1) > 0 && !strstr(text, ") S ");
    close(file);
  }
  globfree(&threads);
  return awake;
}

/* ASan's allocator takes no care of a fork, and a thread that is only starting or ending may hold
 * its locks. Twice, as one thread may wake another that has been looked at. */
static void let_others_fall_asleep(void) {
  for (int waits = 0, quiet = 0; quiet < 2 && waits < 500; waits++) {
    quiet = threads_awake() <= 1 ? quiet + 1 : 0;
    sleep_ms(1);
  }
}

/* Registered before tenure's own handler, and so called after it. */
__attribute__((constructor(101))) static void watch_forks(void) {
  pthread_atfork(let_others_fall_asleep, NULL, NULL);
}
#endif

#ifdef __GLIBC__ /* the tests that need the rest do not run on a Mac */
#include <malloc.h>

size_t resident_pages(char *start, size_t count) {
  static unsigned char flags[1 << 14];
  size_t page = (size_t)sysconf(_SC_PAGESIZE), total = 0;
  assert_true(count <= sizeof flags);
  memset(flags, 0, count);
  /* A trim may have left gaps, and the system then tells only of what lies before the first. */
  for (size_t at = 0, step = (256 << 10) / page, part; at < count; at += part) {
    part = step - ((uintptr_t)start / page + at) % step;
    part = part < count - at ? part : count - at;
    assert_true(mincore(start + at * page, part * page, flags + at) == 0 || errno == ENOMEM);
  }
  for (size_t i = 0; i < count; i++) {
    total += flags[i] & 1;
  }
  return total;
}

int64_t trim_heap(void) {
  malloc_trim(0);
  struct mallinfo2 heap = mallinfo2();
  return (int64_t)(heap.uordblks + heap.hblkhd);
}

void keep_to_one_core(void) {
  cpu_set_t cores;
  CPU_ZERO(&cores);
  CPU_SET(sched_getcpu(), &cores);
  assert_int_equal(sched_setaffinity(0, sizeof cores, &cores), 0);
}

int run_self(const char *emulator, const char *const arguments[3], const char *log) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, 1, log, O_WRONLY | O_CREAT | O_TRUNC, 0600);
  posix_spawn_file_actions_adddup2(&actions, 1, 2);
  char *self = realpath("/proc/self/exe", NULL);
  const char *emulated[] = {emulator, self, arguments[0], arguments[1], arguments[2], NULL};
  char *const *line = (char *const *)(emulator ? emulated : emulated + 1);
  pid_t child = 0;
  int status = 0;
  assert_int_equal(posix_spawn(&child, line[0], &actions, NULL, line, environ), 0);
  free(self);
  posix_spawn_file_actions_destroy(&actions);
  assert_int_equal(waitpid(child, &status, 0), child);
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
#endif

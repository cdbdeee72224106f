#include "remote.h"

#include <glob.h>
#include <sys/pidfd.h>
#include <sys/stat.h>

int begin_case(void **state) {
  (void)state;
  setenv("TENURE_SUITE_ISOLATE", "1", 1);
  setenv("ASAN_OPTIONS", "handle_segv=0", 1); /* so that a worker dies of the signal itself */
  choose_engine("onnx");
  return 0;
}

int end_case(void **state) {
  (void)state;
  for (tn_model model; tn_model_list(&model, 1) > 0;) {
    tn_model_dispose(model, TN_DISPOSE_CANCEL);
  }
  unsetenv("TENURE_WORKER");
  assert_ok(tn_set_budget(0, 0, &last_error));
  assert_int_equal(child_count(), 0);
  assert_int_equal(shared_mapping_count(), 0);
  return 0;
}

static bool find_line(const char *path, const char *start, char line[256]) {
  FILE *file = fopen(path, "re");
  bool found = false;
  while (file && !found && fgets(line, 256, file)) {
    found = strncmp(line, start, strlen(start)) == 0;
  }
  if (file) {
    fclose(file);
  }
  return found;
}

pid_t worker_id(void) {
  glob_t lists = {0};
  char line[256];
  long id = 0;
  glob("/proc/self/task/*/children", 0, NULL, &lists);
  for (size_t i = 0; i < lists.gl_pathc && !id; i++) {
    id = find_line(lists.gl_pathv[i], "", line) ? strtol(line, NULL, 10) : 0;
  }
  globfree(&lists);
  return (pid_t)id;
}

bool signal_child(pid_t child, int signal) {
  int handle = child > 0 ? pidfd_open(child, 0) : -1;
  if (handle < 0) {
    return false;
  }
  siginfo_t ended = {0};
  bool sent = waitid(P_PIDFD, (id_t)handle, &ended, WEXITED | WNOHANG | WNOWAIT) == 0 &&
              ended.si_pid == 0 && pidfd_send_signal(handle, signal, NULL, 0) == 0;
  close(handle);
  return sent;
}

void kill_idle_worker(void) {
  pid_t worker = worker_id();
  siginfo_t ended;
  assert_true(signal_child(worker, SIGKILL));
  assert_int_equal(waitid(P_PID, (id_t)worker, &ended, WEXITED | WNOWAIT), 0);
}

const char *status_field(pid_t process, const char *name) {
  static char line[256];
  char path[64];
  snprintf(path, sizeof path, "/proc/%d/status", process);
  return find_line(path, name, line) ? line + strlen(name) + strspn(line + strlen(name), ":\t ")
                                     : "";
}

static long long busy_nanoseconds(pid_t process) {
  clockid_t clock = 0;
  struct timespec spent;
  assert_int_equal(clock_getcpuclockid(process, &clock), 0);
  assert_int_equal(clock_gettime(clock, &spent), 0);
  return spent.tv_sec * 1000000000LL + spent.tv_nsec;
}

void start_endless_run(tn_model model, const tn_run *run, pending_run *pending) {
  assert_ok(tn_model_resume(model, 0, &last_error));
  pid_t worker = worker_id();
  long long idle = busy_nanoseconds(worker);
  submit_one(model, run, one_int(ENDLESS_STEPS), pending);
  while (busy_nanoseconds(worker) < idle + 10000000) {
    assert_false(pending->done);
    sleep_ms(2);
  }
}

int shared_mapping_count(void) {
  FILE *mappings = fopen("/proc/self/maps", "re");
  int count = 0;
  assert_non_null(mappings);
  for (char line[4200]; fgets(line, sizeof line, mappings);) {
    count += strstr(line, "memfd:tenure") || strstr(line, "/dev/shm/tn");
  }
  fclose(mappings);
  return count;
}

void use_as_worker(const char *script) {
  char text[1024];
  test_path path = scratch_path("stand-in");
  write_file(path.text, text, (size_t)snprintf(text, sizeof text, "#!/bin/sh\n%s\n", script));
  assert_int_equal(chmod(path.text, 0700), 0);
  setenv("TENURE_WORKER", path.text, 1);
}

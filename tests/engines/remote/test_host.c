/* What a worker takes from its host, what it gives back, and what it leaves alone. */
#include <fcntl.h>
#include <glob.h>
#include <poll.h>
#include <pthread.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "remote.h"

/* How many of a process's descriptors lead to something whose name has `words`. */
static int descriptors_of(pid_t process, const char *words) {
  char pattern[64];
  glob_t links = {0};
  int count = 0;
  snprintf(pattern, sizeof pattern, "/proc/%d/fd/*", process);
  glob(pattern, 0, NULL, &links);
  for (size_t i = 0; i < links.gl_pathc; i++) {
    char target[1024] = "";
    count += readlink(links.gl_pathv[i], target, sizeof target - 1) > 0 && strstr(target, words);
  }
  globfree(&links);
  return count;
}

static void assert_child_passes(pid_t child) {
  int status = -1;
  assert_int_equal(waitpid(child, &status, 0), child);
  assert_int_equal(status, 0);
}

/* In the child, a failed assertion aborts. */
static pid_t fork_checked(void) {
  pid_t child = fork();
  if (child == 0) {
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    alarm(100);
  }
  return child;
}

TEST(the_worker_inherits_no_files) {
  int opened = open(scratch_path("private").text, O_WRONLY | O_CREAT, 0600);
  int high = fcntl(opened, F_DUPFD, 200);
  assert_ok(try_batch(load("batch"), 1));
  assert_int_equal(descriptors_of(getpid(), "private"), 2);
  assert_int_equal(descriptors_of(worker_id(), "private"), 0);
  assert_int_equal(descriptors_of(worker_id(), "socket:"), 4); /* its output is one of its two */
  assert_int_equal(descriptors_of(worker_id(), "/dev/null"), 1);
  close(opened);
  close(high);
}

TEST(a_host_with_no_standard_streams_can_isolate) {
  pid_t child = fork_checked();
  if (child == 0) {
    close_range(0, ~0U, 0);
    tn_model model = load("batch");
    assert_ok(try_batch(model, 1));
    tn_model_dispose(model, 0);
    _exit(0);
  }
  assert_child_passes(child);
}

/* A bare copy of the host, made past the fork handlers, holds the worker's sockets open. */
static void be_a_doomed_host(int report, int hold) {
  static pending_run pending;
  choose_engine("tflite");
  start_endless_run(load("slow"), NULL, &pending);
  pid_t worker = worker_id();
  if (syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) == 0) {
    _exit((int)read(hold, &worker, 1));
  }
  assert_int_equal(write(report, &worker, sizeof worker), sizeof worker);
  pause();
}

TEST(the_worker_never_outlives_its_host) {
  int report[2];
  int hold[2];
  assert_int_equal(pipe(report) | pipe(hold) | prctl(PR_SET_CHILD_SUBREAPER, 1), 0);
  pid_t host = fork_checked();
  if (host == 0) {
    close(hold[1]);
    be_a_doomed_host(report[1], hold[0]);
  }
  pid_t worker = 0;
  close(report[1]);
  assert_int_equal(read(report[0], &worker, sizeof worker), sizeof worker);
  struct pollfd ending = {pidfd_open(worker, 0), POLLIN, 0};
  assert_true(signal_child(host, SIGKILL));
  int ended = poll(&ending, 1, 20000);
  signal_child(worker, SIGKILL);
  close(hold[1]);
  while (wait(NULL) > 0) {
  }
  prctl(PR_SET_CHILD_SUBREAPER, 0);
  close(ending.fd);
  close(hold[0]);
  close(report[0]);
  assert_int_equal(ended, 1);
}

static void *load_counter(void *model) {
  test_path path = made("counter");
  tn_load_options options = options_for(path.text);
  tn_model_load(&options, model, NULL);
  return NULL;
}

TEST(the_worker_outlives_the_thread_that_started_it) {
  choose_engine("tflite");
  tn_model model;
  pthread_t thread;
  assert_int_equal(pthread_create(&thread, NULL, load_counter, &model), 0);
  pid_t worker = 0;
  while (!(worker = worker_id())) {
    sleep_ms(1);
  }
  pthread_join(thread, NULL);
  sleep_ms(50);
  assert_gives(model, FLOATS(5), 5);
  assert_int_equal(worker_id(), worker);
}

TEST(the_hosts_signals_and_other_children_are_left_alone) {
  static const char *const fields[] = {"SigCgt", "SigIgn", "SigBlk"};
  char before[COUNT(fields)][64];
  tn_model model = load("batch");
  pid_t worker = worker_id();
  pid_t other = fork();
  if (other == 0) {
    _exit(0);
  }
  siginfo_t ended;
  assert_int_equal(waitid(P_PID, (id_t)other, &ended, WEXITED | WNOWAIT), 0);
  for (size_t i = 0; i < COUNT(fields); i++) {
    snprintf(before[i], sizeof before[i], "%s", status_field(getpid(), fields[i]));
  }
  assert_int_not_equal(getpgid(worker), getpgrp()); /* where a terminal sends its Ctrl-C */
  assert_true(signal_child(worker, SIGKILL));
  try_batch(model, 1);
  assert_ok(try_batch(model, 2));
  tn_model_dispose(model, 0);
  for (size_t i = 0; i < COUNT(fields); i++) {
    assert_string_equal(status_field(getpid(), fields[i]), before[i]);
  }
  assert_child_passes(other);
}

TEST(a_host_may_reap_every_child_itself) {
  static pending_run pending;
  signal(SIGCHLD, SIG_IGN);
  tn_model model = load("slow");
  start_endless_run(model, NULL, &pending);
  assert_true(signal_child(worker_id(), SIGKILL));
  assert_int_equal(wait_for(&pending), TN_CRASHED);
  assert_gives(model, one_int(2), 2);
  tn_model_dispose(model, 0);
  signal(SIGCHLD, SIG_DFL);
  while (child_count() > 0) {
    sleep_ms(1);
  }
}

TEST(a_forked_child_has_no_hold_on_its_parents_worker) {
  choose_engine("tflite");
  int files = open_file_count();
  tn_model model = load("counter");
  assert_gives(model, FLOATS(5), 5);
  pid_t child = fork_checked();
  if (child == 0) {
    assert_int_equal(open_file_count(), files);
    assert_int_equal(shared_mapping_count(), 0);
    assert_fails(try_one(model, NULL, FLOATS(1), NULL), TN_FORKED, "Reset");
    assert_ok(tn_model_reset(model, &last_error));
    assert_gives(model, FLOATS(1), 1);
    _exit(tn_shutdown(60000) != TN_OK || child_count() != 0);
  }
  assert_child_passes(child);
  assert_gives(model, FLOATS(5), 10);
}

TEST(the_hosts_engine_folders_reach_the_worker_and_its_choice_comes_back) {
  pid_t child = fork_checked();
  if (child == 0) {
    char folder[1024];
    snprintf(folder, sizeof folder, "%s", getenv("TENURE_LITERT"));
    unsetenv("TENURE_LITERT");
    unsetenv("TENURE_TFLITE");
    setenv("XDG_CACHE_HOME", scratch_path("empty").text, 1);
    test_path path = made("add.tflite");
    tn_load_options options = options_for(path.text);
    tn_model model;
    options.engine = NULL;
    assert_fails(tn_model_load(&options, &model, &last_error), TN_NO_ENGINE, "install litert");
    if (strstr(folder, ".so")) {
      *strrchr(folder, '/') = '\0';
    }
    assert_ok(tn_engine_add_folder(folder, &last_error));
    assert_string_equal(info_of(load_with(&options))->engine, "litert");
    _exit(tn_shutdown(60000));
  }
  assert_child_passes(child);
}

static void note_log(void *log, const tn_event *event) {
  size_t length = strlen(log);
  snprintf((char *)log + length, 4096 - length, "%d %s\n", event->level, event->message);
}

TEST(the_workers_log_and_what_it_prints_become_events) {
  char log[4096] = "";
  tn_listener listener;
  assert_ok(tn_listener_add(TN_EVENT_LOG, note_log, log, &listener, &last_error));
  use_as_worker("echo out; echo err >&2; exec '" BUILD_DIR "/tenure-worker' \"$@\"");
  test_path path = made("batch");
  tn_load_options options = options_for(path.text);
  options.delegates = &(tn_delegate){.name = "cuda"};
  options.delegate_count = 1;
  load_with(&options);
  tn_listener_remove(listener);
  assert_contains(log, "1 out\n1 err\n");
  assert_contains(log, "2 The delegate \"cuda\" is skipped");
}

TEST(a_profile_is_written_when_it_is_ended_or_disposed) {
  for (int ended = 0; ended < 2; ended++) {
    test_path path = made("batch");
    test_path prefix = scratch_path(ended ? "ended" : "disposed");
    tn_load_options options = options_for(path.text);
    options.settings = &(tn_setting){"onnx.profile", prefix.text};
    options.setting_count = 1;
    tn_model model = load_with(&options);
    assert_ok(try_batch(model, 1));
    char *named = NULL;
    assert_ok(ended ? tn_model_end_profiling(model, &named, &last_error) : TN_OK);
    tn_model_dispose(model, 0);
    glob_t found;
    assert_int_equal(glob(scratch_path(ended ? "ended*" : "disposed*").text, 0, NULL, &found), 0);
    assert_string_equal(found.gl_pathv[0], named ? named : found.gl_pathv[0]);
    size_t bytes = 0;
    char *profile = read_file(found.gl_pathv[0], &bytes);
    assert_contains(profile, "model_run");
    free(profile);
    globfree(&found);
    tn_free(named);
  }
}

int main(int argc, char **argv) {
  scratch_path(""); /* which this process, and none of its children, then removes */
  const struct CMUnitTest tests[] = {
      REMOTE(the_worker_inherits_no_files),
      REMOTE(a_host_with_no_standard_streams_can_isolate),
      REMOTE(the_worker_never_outlives_its_host),
      REMOTE(the_worker_outlives_the_thread_that_started_it),
      REMOTE(the_hosts_signals_and_other_children_are_left_alone),
      REMOTE(a_forked_child_has_no_hold_on_its_parents_worker),
      REMOTE(the_hosts_engine_folders_reach_the_worker_and_its_choice_comes_back),
      REMOTE(the_workers_log_and_what_it_prints_become_events),
      REMOTE(a_profile_is_written_when_it_is_ended_or_disposed),
      REMOTE(a_host_may_reap_every_child_itself),
  };
  return RUN_CASES(tests, argc, argv);
}

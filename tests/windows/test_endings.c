/* Models, workers and hosts that end at a bad moment. */
#include <unistd.h>

#include "os/os.h"
#include "suite/crowd.h"
#include "windows/helpers.h"

enum { OWN_STATUS = 42, KILLED = 9, LARGE_ROWS = 12000 };

static tn_status try_isolated(const char *name, tn_model *model) {
  test_path path = made(name);
  tn_load_options options = options_for(path.text);
  options.flags = TN_LOAD_ISOLATE;
  return tn_model_load(&options, model, &last_error);
}

static HANDLE open_worker(void) { return OpenProcess(PROCESS_ALL_ACCESS, FALSE, worker_id()); }

static uint64_t busy_ms(HANDLE process) {
  FILETIME unused, busy;
  assert_true(GetProcessTimes(process, &unused, &unused, &unused, &busy));
  return busy.dwLowDateTime / 10000;
}

TEST(disposes_race_runs) {
  test_path path = made("batch");
  tn_load_options options = options_for(path.text);
  crowd_start(load_with(&options), 4);
  for (int i = 0; i < rounds(2000, 1000); i++) {
    crowd_replace(&options, i % 2 ? TN_DISPOSE_CANCEL : 0);
  }
  assert_true(crowd_stop() > 0);
}

/* ---- Killed ---------------------------------------------------------------------------------- */

static struct {
  uint64_t delay;
  _Atomic bool loaded;
  _Atomic int kills[2]; /* in a load, and after it */
} killer;

static void *kill_a_worker(void *after_load) {
  HANDLE worker = NULL;
  await((!after_load || killer.loaded) && (worker = open_worker()));
  usleep((useconds_t)(killer.delay / 1000));
  killer.kills[killer.loaded] += TerminateProcess(worker, KILLED);
  CloseHandle(worker);
  return NULL;
}

/* Small outputs cross on the stage, and large ones in pages of their own. */
static tn_status run_checked(tn_model model, int64_t rows) {
  tn_value y;
  tn_status status = try_one(model, NULL, ramp(SHAPE(rows, 3)), &y);
  if (status == TN_OK) {
    assert_batch_answer(y, rows);
  }
  return status;
}

static void live_until_killed(bool after_load) {
  tn_thread thread;
  tn_model model;
  int kills = killer.kills[0] + killer.kills[1];
  killer.loaded = false;
  assert_true(tn__thread_start(&thread, kill_a_worker, after_load ? &killer : NULL));
  tn_status status = try_isolated("batch", &model);
  killer.loaded = true;
  /* A worker that dies between two runs is replaced, and no run fails. */
  for (int i = 0; status == TN_OK && killer.kills[0] + killer.kills[1] == kills; i++) {
    status = run_checked(model, i % 2 ? LARGE_ROWS : 1);
  }
  tn__thread_join(thread);
  assert_fails(status, status == TN_OK ? TN_OK : TN_CRASHED, "exited with status 9");
  tn_model_dispose(model, 0);
}

TEST(the_host_survives_each_kill_is_never_wrong_and_keeps_nothing) {
  uint64_t seed = 9;
  tn_model model;
  uint64_t began = tn__now();
  assert_ok(try_isolated("batch", &model));
  uint64_t load_time = tn__now() - began;
  tn_model_dispose(model, 0);
  long blocks = tn__live_blocks();
  int handles = open_file_count();
  killer.kills[0] = killer.kills[1] = 0;
  int wanted = rounds(engine_has(EXTERNAL_DATA) ? 10 : 200, 100);
  for (int i = 0; i < wanted; i++) {
    killer.delay = next_random(&seed) % (i % 2 ? 10 * TN_MS : load_time) % (999 * TN_MS);
    live_until_killed(i % 2);
    assert_int_equal(tn__live_blocks(), blocks);
  }
  print_message("kills in a load %d, and after it %d\n", killer.kills[0], killer.kills[1]);
  assert_int_equal(killer.kills[0] + killer.kills[1], wanted);
  await(child_count() == 0 && open_file_count() <= handles);
}

/* ---- Crashed --------------------------------------------------------------------------------- */

static HANDLE start_endless_run(tn_model model, pending_run *pending) {
  assert_gives(model, one_int(1), 1);
  HANDLE worker = open_worker();
  submit_one(model, NULL, one_int(ENDLESS_STEPS), pending);
  return worker;
}

static struct {
  tn_model model;
  tn_status status;
  tn_error error;
} endless;

static void *run_endlessly(void *unused) {
  endless.status = try_one(endless.model, NULL, one_int(ENDLESS_STEPS), NULL);
  endless.error = last_error;
  return unused;
}

/* A dialog or a debugger would keep the worker, and so this run, waiting. */
TEST(a_crash_fails_that_run_says_which_and_the_next_run_works) {
  /* The system's libraries lie at the same address in every process. */
  void *aborts = (void *)GetProcAddress(GetModuleHandleW(L"ucrtbase.dll"), "abort");
  const struct {
    void *start;
    const char *words;
  } crashes[] = {{(void *)8, "crashed with an access violation"},
                 {aborts, "crashed with an abort"}};
  assert_ok(try_isolated("slow", &endless.model));
  for (size_t i = 0; i < COUNT(crashes); i++) {
    tn_thread thread;
    assert_gives(endless.model, one_int(1), 1);
    HANDLE worker = open_worker();
    uint64_t idle = busy_ms(worker);
    assert_true(tn__thread_start(&thread, run_endlessly, NULL));
    await(busy_ms(worker) > idle + 30);
    CloseHandle(CreateRemoteThread(worker, NULL, 0, crashes[i].start, NULL, 0, NULL));
    CloseHandle(worker);
    tn__thread_join(thread);
    last_error = endless.error;
    assert_fails(endless.status, TN_CRASHED, crashes[i].words);
  }
  assert_gives(endless.model, one_int(2), 2);
}

TEST(a_missing_worker_is_named) {
  set_variable("TENURE_WORKER", scratch_path("absent.exe").text);
  tn_status status = try_isolated("batch", &(tn_model){0});
  set_variable("TENURE_WORKER", NULL);
  assert_fails(status, TN_NO_ENGINE, "absent.exe\": No such file");
}

/* ---- The host's own end ---------------------------------------------------------------------- */

static void *keep_loading(void *unused) {
  test_path path = made("batch");
  tn_load_options options = options_for(path.text);
  options.threads = 2;
  for (tn_model model; tn_model_load(&options, &model, NULL) == TN_OK;) {
    try_batch(model, 1);
    tn_model_dispose(model, 0);
  }
  return unused;
}

/* The parent is told the worker's number by a file. */
static void end_with_runs_in_flight(const char *how) {
  static pending_run pending[2];
  tn_model model;
  assert_ok(try_isolated("slow", &model));
  DWORD worker = GetProcessId(start_endless_run(model, &pending[0]));
  write_file(getenv("TENURE_TEST_NOTE"), &worker, sizeof worker);
  test_path path = made("slow");
  tn_load_options options = options_for(path.text);
  options.threads = 2;
  submit_one(load_with(&options), NULL, one_int(ENDLESS_STEPS), &pending[1]);
  /* The other ways kill threads where they stand, and Wine hangs if one was mapping memory. */
  if (strcmp(how, "exit") == 0) {
    assert_true(tn__thread_start(NULL, keep_loading, NULL));
  }
  sleep_ms(50);
  assert_false(pending[0].done || pending[1].done);
  if (strcmp(how, "ExitProcess") == 0) {
    ExitProcess(OWN_STATUS);
  } else if (strcmp(how, "TerminateProcess") == 0) {
    TerminateProcess(GetCurrentProcess(), OWN_STATUS);
  }
  exit(OWN_STATUS);
}

static bool is_a_live_worker(DWORD id) {
  char path[MAX_PATH] = "";
  HANDLE process = OpenProcess(SYNCHRONIZE | PROCESS_QUERY_LIMITED_INFORMATION, FALSE, id);
  bool is = process && WaitForSingleObject(process, 0) == WAIT_TIMEOUT &&
            QueryFullProcessImageNameA(process, 0, path, &(DWORD){sizeof path}) &&
            strstr(path, "tenure-worker");
  CloseHandle(process);
  return is;
}

TEST(a_host_ends_with_its_own_status_and_takes_its_worker_along) {
  const char *const ways[] = {"exit", "ExitProcess", "TerminateProcess"};
  test_path note = scratch_path("worker");
  set_variable("TENURE_TEST_NOTE", note.text);
  for (int i = 0; i < rounds(0, 60); i++) {
    assert_int_equal(play("end", ways[i % COUNT(ways)]), OWN_STATUS);
    size_t bytes = 0;
    DWORD *worker = read_file(note.text, &bytes);
    await(!is_a_live_worker(*worker));
    free(worker);
  }
}

static void *crash(void *unused) {
  RaiseException(EXCEPTION_ACCESS_VIOLATION, 0, 0, NULL);
  return unused;
}

TEST(crashing_here) { crash(NULL); }

TEST(crashing_on_another_thread) {
  tn_thread thread;
  assert_true(tn__thread_start(&thread, crash, NULL));
  tn__thread_join(thread);
}

int main(int argc, char **argv) {
  if (playing("end", argc, argv)) {
    end_with_runs_in_flight(argv[3]);
  }
  /* For ctest, which is to see these fail. */
  if (getenv("TENURE_TEST_CRASH")) {
    SetErrorMode(SEM_NOGPFAULTERRORBOX);
    const suite_case crashes[] = {CASE(crashing_here, 0), CASE(crashing_on_another_thread, 0)};
    return run_suite(argc, argv, crashes, COUNT(crashes));
  }
  const suite_case cases[] = {
      CASE(disposes_race_runs, 0),
      CASE(the_host_survives_each_kill_is_never_wrong_and_keeps_nothing, 0),
      CASE(a_crash_fails_that_run_says_which_and_the_next_run_works, 0),
      CASE(a_missing_worker_is_named, 0),
      CASE(a_host_ends_with_its_own_status_and_takes_its_worker_along, 0),
  };
  return run_suite(argc, argv, cases, COUNT(cases));
}

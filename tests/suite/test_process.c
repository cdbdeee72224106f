/* Fork, exit and a confined process. Each scene is played by a fresh copy of this program. */
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "suite/suite.h"

#define OWN_STATUS 42
#define PATIENCE_SECONDS 100
#ifdef __SANITIZE_ADDRESS__
#define CAN_FORK_AMONG_THREADS false /* its own allocator may be locked at the fork */
#else
#define CAN_FORK_AMONG_THREADS true
#endif

static tn_model load_threaded(const char *name, uint32_t threads) {
  test_path path = made(name);
  tn_load_options options = options_for(path.text);
  options.threads = threads;
  return load_with(&options);
}

/* ---- Scenes -----------------------------------------------------------------------------------
 */

/* Large enough to be shared out among the engine's threads. */
static void run_wide(tn_model model) {
  tn_value y = run_one(model, ramp(SHAPE(2000)));
  assert_true(((float *)look_at(y).data)[1999] == 1999 + 1023);
  tn_value_release(y);
}

static void leaving_models_alive(void) {
  tn_model model = load_threaded("scratch", 2);
  tn_value kept = run_one(model, ramp(SHAPE(2000)));
  assert_shape(kept, 2000);
  assert_ok(tn_model_suspend(load("add"), 0, &last_error));
}

static void leaving_runs_in_flight(void) {
  static pending_run pending;
  submit_one(load_threaded("slow", 2), NULL, one_int(ENDLESS_STEPS), &pending);
  sleep_ms(200);
  assert_false(pending.done);
}

static void shutting_down(void) {
  tn_model model = load("scratch");
  tn_value kept = run_one(model, ramp(SHAPE(2000)));
  assert_int_equal(tn_shutdown(60000), TN_OK);
  assert_int_not_equal(try_one(model, NULL, FLOATS(1), NULL), TN_OK);
  tn_model_dispose(model, 0);
  assert_true(((float *)look_at(kept).data)[1] == 1024);
  tn_value_release(kept);
}

static void on_one_core(void) {
  keep_to_one_core();
  tn_model model = load_threaded("scratch", 0);
  tn_info *info = info_of(model);
  assert_int_equal(info->threads, 1);
  tn_free(info);
  run_wide(model);
  run_wide(load_threaded("scratch", 4));
}

static void failing(void) {
  tn_io inputs[] = {{.value = one_int(-100)}, {.value = FLOATS(1, 2, 3, 4)}};
  tn_io y = {0};
  assert_fails(run_model(load("fails"), inputs, 2, &y, 1), TN_ENGINE_FAILED, "");
  test_path path = made("missing_op");
  tn_load_options options = options_for(path.text);
  tn_model model;
  assert_fails(tn_model_load(&options, &model, &last_error), TN_UNSUPPORTED, "");
}

#ifndef _WIN32 /* which has no fork */
#include <sys/wait.h>

static int status_of(pid_t child) {
  int status = 0;
  assert_int_equal(waitpid(child, &status, 0), child);
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

static void in_a_child(void (*act)(tn_model), tn_model model) {
  pid_t child = fork();
  if (child == 0) {
    alarm(PATIENCE_SECONDS);
    act(model);
    exit(OWN_STATUS);
  }
  assert_int_equal(status_of(child), OWN_STATUS);
}

static void run_and_dispose(tn_model model) {
  static pending_run pending;
  run_wide(model);
  submit_one(model, &(tn_run){.timeout_ms = 600000}, FLOATS(1), &pending);
  assert_ok(wait_for(&pending));
  in_a_child(run_wide, model);
  tn_model_dispose(model, 0);
  run_wide(load_threaded("scratch", 2));
}

static void only_dispose(tn_model model) { tn_model_dispose(model, 0); }

static void do_nothing(tn_model model) { (void)model; }

static void find_the_state_gone(tn_model model) {
  assert_fails(try_one(model, NULL, FLOATS(1), NULL), TN_FORKED, "Reset");
  assert_ok(tn_model_reset(model, &last_error));
  assert_gives(model, FLOATS(1), 1);
}

static void forking(void) {
  tn_model model = load_threaded("scratch", 2);
  run_wide(model);
  in_a_child(run_and_dispose, model);
  in_a_child(only_dispose, model);
  in_a_child(do_nothing, model);
  run_wide(model);
  if (engine_has(STATE)) {
    model = load("counter");
    assert_gives(model, FLOATS(5), 5);
    in_a_child(find_the_state_gone, model);
    assert_gives(model, FLOATS(5), 10);
  }
}

static tn_model busy, resting;
static enum { AT_WORK, PAUSED, ENDED } _Atomic others;

static void load_run_and_dispose(void) {
  tn_model model = load_threaded("batch", 2);
  assert_ok(try_batch(model, 2));
  tn_model_dispose(model, 0);
}

static void suspend_and_run(void) {
  assert_ok(tn_model_suspend(resting, 0, &last_error));
  assert_ok(try_batch(resting, 3));
}

static void just_run(void) { assert_ok(try_batch(busy, 4)); }

static void (*const chores[])(void) = {load_run_and_dispose, suspend_and_run, just_run};

static void *keep_at(void *chore) {
  while (others != ENDED) {
    if (others == PAUSED) {
      sleep_ms(1);
    } else {
      (*(void (**)(void))chore)();
    }
  }
  return NULL;
}

/* The child does one of the chores that other threads were in the middle of. */
static void fork_for(void (*chore)(void), bool runs_exit_handlers) {
  pid_t child = fork();
  if (child == 0) {
    alarm(PATIENCE_SECONDS);
    chore();
    tn_model_dispose(busy, 0);
    (runs_exit_handlers ? exit : _exit)(OWN_STATUS);
  }
  others = PAUSED; /* so that the child has the cores */
  assert_int_equal(status_of(child), OWN_STATUS);
  others = AT_WORK;
}

static void forking_at_any_moment(void) {
  pthread_t threads[COUNT(chores)];
  uint64_t seed = 1;
  busy = load("batch");
  resting = load_threaded("batch", 2);
  for (size_t i = 0; i < COUNT(chores); i++) {
    assert_int_equal(pthread_create(&threads[i], NULL, keep_at, (void *)&chores[i]), 0);
  }
  int usual = isolated() ? 3 : engine->load_cost > 2 ? 10 : 40;
  for (int i = 0; CAN_FORK_AMONG_THREADS && i < rounds(usual, 10000); i++) {
    alarm(2 * PATIENCE_SECONDS);
    usleep((useconds_t)(next_random(&seed) % 4000));
    fork_for(chores[i % COUNT(chores)], i % 10 == 0);
  }
  others = ENDED;
  for (size_t i = 0; i < COUNT(chores); i++) {
    assert_int_equal(pthread_join(threads[i], NULL), 0);
  }
  fork_for(just_run, true);
}

static bool is_in_a_worker(tn_model model) {
  tn_info *info = info_of(model);
  bool in_worker = info->isolated;
  tn_free(info);
  return in_worker;
}

static void run_in_process(tn_model model) {
  run_wide(model);
  assert_true(is_in_a_worker(model) == isolated());
}

static void assert_twelve_are_in_order(tn_model model) {
  tn_io x = {.value = make_tensor(TN_FLOAT32, SHAPE(1, 2), (float[]){0, 1})};
  tn_io outputs[12] = {0};
  assert_ok(run_model(model, &x, 1, outputs, COUNT(outputs)));
  for (size_t i = 0; i < COUNT(outputs); i++) {
    assert_floats(outputs[i].value, 100 + (float)i, 101 + (float)i);
  }
  assert_true(is_in_a_worker(model));
}

static void run_in_workers(tn_model inherited) {
  assert_twelve_are_in_order(inherited);
  assert_ok(tn_engine_start(engine->name, NULL, NULL, &last_error));
  test_path path = made("twelve");
  tn_load_options options = options_for(path.text);
  /* Room for the model in process, and not for a whole worker. */
  options.memory_cap = engine_has(EXACT_CAP) && !isolated() ? 7 << 20 : 0;
  tn_model fresh = load_with(&options);
  assert_twelve_are_in_order(fresh);
  assert_int_equal(info_of(fresh)->file_count, info_of(inherited)->file_count);
}

static void forking_during_an_endless_run(void) {
  static pending_run pending;
  tn_model twelve = load("twelve");
  in_a_child(run_in_process, load("scratch"));
  tn_model slow = load("slow");
  tn_value_release(run_one(slow, one_int(1)));
  submit_one(slow, NULL, one_int(ENDLESS_STEPS), &pending);
  sleep_ms(500);
  if (CAN_FORK_AMONG_THREADS) {
    in_a_child(run_in_workers, twelve);
  }
  assert_false(pending.done);
}
#endif

static void (*const scenes[])(void) = {
#ifndef _WIN32
    forking,
    forking_at_any_moment,
    forking_during_an_endless_run,
#endif
    leaving_models_alive,
    leaving_runs_in_flight,
    shutting_down,
    on_one_core,
    failing};

/* ---- Watching them ----------------------------------------------------------------------------
 */

static bool is_greeting(const char *line) {
  const char *const *greeting = engine->greetings;
  while (*greeting && !strstr(line, *greeting)) {
    greeting++;
  }
  return *greeting != NULL;
}

static void assert_ends_quietly(void (*scene)(void)) {
  char number[2] = "0";
  while (scenes[number[0] - '0'] != scene) {
    number[0]++;
  }
  test_path log = scratch_path("scene.log");
  int status = run_self(emulator(), (const char *[]){"--scene", number, engine->name}, log.text);
  size_t bytes = 0;
  char *printed = read_file(log.text, &bytes);
  int complaints = 0;
  for (char *rest = printed, *line; (line = strtok_r(rest, "\r\n", &rest));) {
    if (!is_greeting(line)) {
      print_error("it printed: %s\n", line);
      complaints++;
    }
  }
  assert_int_equal(complaints, 0);
  assert_int_equal(status, OWN_STATUS);
  free(printed);
}

#ifndef _WIN32
TEST(a_forked_child_runs_disposes_or_exits) { assert_ends_quietly(forking); }
TEST(a_child_forked_at_any_moment_works) { assert_ends_quietly(forking_at_any_moment); }
TEST(workers_stand_in_for_an_engine_that_was_busy) {
  assert_ends_quietly(forking_during_an_endless_run);
}
#endif
TEST(exit_with_live_models) { assert_ends_quietly(leaving_models_alive); }
TEST(exit_with_runs_in_flight) { assert_ends_quietly(leaving_runs_in_flight); }
TEST(outputs_outlive_shutdown) { assert_ends_quietly(shutting_down); }
TEST(the_default_thread_count_follows_the_cores) { assert_ends_quietly(on_one_core); }
TEST(failures_print_nothing) { assert_ends_quietly(failing); }

int main(int argc, char **argv) {
  if (argc == 4 && strcmp(argv[1], "--scene") == 0) {
#ifndef _WIN32
    alarm(2 * PATIENCE_SECONDS);
#endif
    set_variable("CMOCKA_TEST_ABORT", "1"); /* outside a test, cmocka would not say what failed */
    choose_engine(argv[3]);
    scenes[argv[2][0] - '0']();
    return OWN_STATUS;
  }
  /* Scenes leave things alive on purpose. */
  set_variable("LSAN_OPTIONS", "detect_leaks=0");
  const suite_case cases[] = {
#ifndef _WIN32
      CASE(a_forked_child_runs_disposes_or_exits, 0),
      CASE(a_child_forked_at_any_moment_works, 0),
      CASE(workers_stand_in_for_an_engine_that_was_busy, 0),
#endif
      CASE(exit_with_live_models, 0),
      CASE(exit_with_runs_in_flight, 0),
      CASE(outputs_outlive_shutdown, 0),
      CASE(the_default_thread_count_follows_the_cores, 0),
      CASE(failures_print_nothing, 0),
  };
  return run_suite(argc, argv, cases, COUNT(cases));
}

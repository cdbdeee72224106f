/* exit() on a thread that has never called tenure, while others are at work. */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "fake/child.h"
#include "fake/fake.h"
#include "support/workload.h"

enum { OWN_STATUS = 42, DESTROYED_IN_USE = 43, NOT_DESTROYED = 44 };

static void *leave(void *unused) {
  (void)unused;
  exit(OWN_STATUS);
}

static void exit_on_another_thread(void) {
  pthread_t thread;
  require(pthread_create(&thread, NULL, leave, NULL) == 0);
  pthread_join(thread, NULL);
}

/* ---- A library whose static objects tell when they go ---------------------------------------- */

static int undestroyed = 2;

static void note_destruction(void) {
  if (fake.inside) {
    end_child(DESTROYED_IN_USE);
  }
  undestroyed--;
}

static void expect_all_destroyed(void) {
  if (undestroyed) {
    end_child(NOT_DESTROYED);
  }
}

static void make_a_static_in_mid_run(const char *manner) {
  static outcome result;
  atexit(expect_all_destroyed);
  void *library = tn__library_open(STATICS, NULL, 0);
  require(library);
  *(void (**)(void))tn__library_symbol(library, "on_destroy") = note_destruction;
  fake.stall = true;
  require(submit_fake(load_fake(manner), (tn_token){0}, 0, &result) == TN_OK);
  wait_until(fake.inside == 1);
  ((void (*)(void))tn__library_symbol(library, "make_static"))();
}

static void exit_in_a_run(void) {
  make_a_static_in_mid_run("");
  exit_on_another_thread();
}

static void exit_in_a_stuck_run(void) {
  make_a_static_in_mid_run("deaf");
  require(tn_shutdown(1) == TN_TIMED_OUT); /* so that exit() does not wait again */
  exit_on_another_thread();
}

TEST(statics_go_after_the_runs) { assert_int_equal(status_of_child(exit_in_a_run), OWN_STATUS); }

TEST(statics_stay_for_a_run_that_cannot_be_stopped) {
  assert_int_equal(status_of_child(exit_in_a_stuck_run), NOT_DESTROYED);
}

/* ---- Real engines ---------------------------------------------------------------------------- */

static test_path printed;

/* As C++'s `std::ios::sync_with_stdio(false); std::cout.put('x');` */
static void print_and_exit_in_a_stuck_run(void) {
  make_a_static_in_mid_run("deaf");
  require(tn_engine_start("onnx", NULL, NULL, NULL) == TN_OK);
  require(freopen(printed.text, "w", stdout));
  void *runtime = dlopen("libstdc++.so.6", RTLD_LAZY);
  ((bool (*)(bool))dlsym(runtime, "_ZNSt8ios_base15sync_with_stdioEb"))(false);
  ((void *(*)(void *, char))dlsym(runtime, "_ZNSo3putEc"))(dlsym(runtime, "_ZSt4cout"), 'x');
  require(tn_shutdown(1) == TN_TIMED_OUT);
  exit_on_another_thread();
}

TEST(the_hosts_streams_are_flushed_though_statics_stay) {
  size_t bytes = 0;
  printed = scratch_path("printed");
  assert_int_equal(status_of_child(print_and_exit_in_a_stuck_run), NOT_DESTROYED);
  free(read_file(printed.text, &bytes));
  assert_int_equal(bytes, 1);
}

static const workload *work;
static uint64_t delay; /* in nanoseconds */
static bool gives_up;

static void *keep_working(void *context) {
  session *self = context;
  tn_load_options options = {
      .size = sizeof options, .path = workload_path(work), .engine = work->engine, .threads = 2};
  uint64_t digest;
  for (tn_error error; tn_model_load(&options, &self->model, NULL) == TN_OK;) {
    session_try(self, &digest, &error);
    session_try(self, &digest, &error);
    tn_model_dispose(self->model, 0);
  }
  return NULL;
}

/* Whatever still runs has time to trip over what has been destroyed. */
static void linger(void) { sleep_ms(50); }

static void exit_at_some_moment(void) {
  static session sessions[2];
  signal(SIGSEGV, SIG_DFL); /* cmocka would carry on with the tests */
  atexit(linger);
  for (size_t i = 0; i < TN_COUNT(sessions); i++) {
    pthread_t thread;
    session_prepare(&sessions[i], work);
    require(pthread_create(&thread, NULL, keep_working, &sessions[i]) == 0);
    pthread_detach(thread);
  }
  usleep((useconds_t)(delay / 1000));
  if (gives_up) {
    tn_shutdown(0);
  }
  exit_on_another_thread();
}

static void one_life(void) { cycle(work, 2); }

static void exit_keeps_the_hosts_status(void **name) {
  work = workload_named(*name);
  uint64_t start = tn__now();
  assert_int_equal(status_of_child(one_life), 0);
  uint64_t life = tn__now() - start;
  int rounds = tn__env("TENURE_LONG") ? 300 : life < 300 * TN_MS ? 12 : 4;
  int wrong = 0;
  /* The moments cover the library's opening, the first load and the first run. */
  for (int round = 0; round < rounds; round++) {
    delay = 3 * life / 2 * (uint64_t)(round + 1) / (uint64_t)rounds;
    gives_up = round % 2;
    int status = status_of_child(exit_at_some_moment);
    if (status != OWN_STATUS) {
      print_message("status %d after %d ms%s\n", status, (int)(delay / TN_MS),
                    gives_up ? ", without waiting" : "");
      wrong++;
    }
  }
  assert_int_equal(wrong, 0);
}

#define ON(title) \
  { title, exit_keeps_the_hosts_status, NULL, NULL, (void *)(title) }

/* The children leave things alive on purpose. */
__attribute__((visibility("default"))) int __lsan_is_turned_off(void) { return 1; }

int main(int argc, char **argv) {
  const struct CMUnitTest tests[] = {fake_test(statics_go_after_the_runs),
                                     fake_test(statics_stay_for_a_run_that_cannot_be_stopped),
                                     fake_test(the_hosts_streams_are_flushed_though_statics_stay),
                                     ON("OCR classifier"),
                                     ON("Face"),
                                     ON("Pose on LiteRT"),
                                     ON("Tiny on TensorFlow")};
  cmocka_set_test_filter(argc > 1 ? argv[1] : "*");
  return cmocka_run_group_tests(tests, NULL, NULL);
}

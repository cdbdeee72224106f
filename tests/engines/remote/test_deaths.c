/* Workers that crash, are killed, hang, or never start. */
#include <pthread.h>
#include <sys/resource.h>

#include "remote.h"

static void *signal_once_busy(void *signal) {
  while (status_field(worker_id(), "State")[0] != 'R') {
    sleep_ms(1);
  }
  signal_child(worker_id(), *(int *)signal);
  return NULL;
}

/* Only the run wakes the worker, so the signal cannot come too early. */
static tn_status run_until(tn_model model, int signal) {
  pthread_t thread;
  assert_gives(model, one_int(1), 1);
  while (status_field(worker_id(), "State")[0] != 'S') {
    sleep_ms(1);
  }
  assert_int_equal(pthread_create(&thread, NULL, signal_once_busy, &signal), 0);
  tn_status status = try_one(model, NULL, one_int(ENDLESS_STEPS), NULL);
  pthread_join(thread, NULL);
  return status;
}

TEST(a_death_fails_that_run_says_which_and_the_next_run_works) {
  choose_engine("tflite");
  tn_model model = load("slow");
  assert_fails(run_until(model, SIGSEGV), TN_CRASHED, "crashed with SIGSEGV");
  assert_int_equal(child_count(), 0);
  assert_int_equal(memory_of(model).total.now, 0);
  assert_int_equal(memory_of(model).state, TN_STATE_SUSPENDED);
  assert_fails(run_until(model, SIGABRT), TN_CRASHED, "crashed with SIGABRT");
  for (int i = 0; i < 6; i++) { /* more than may come in a row */
    assert_fails(run_until(model, SIGKILL), TN_CRASHED, "killed by SIGKILL");
  }
  assert_gives(model, one_int(2), 2);
}

TEST(a_worker_that_died_while_idle_is_replaced) {
  tn_model model = load("batch");
  assert_ok(try_batch(model, 1));
  kill_idle_worker();
  assert_ok(try_batch(model, 2));
  assert_int_equal(child_count(), 1);
  kill_idle_worker();
  assert_ok(tn_model_trim(model, &last_error));
  assert_int_equal(child_count(), 0);
}

#include "isolation.inc"

TEST(the_manuals_example_gets_past_a_crash) {
  tn_model model = load("batch");
  assert_ok(tn_model_suspend(model, 0, &last_error));
  use_as_worker("[ -e \"$0.ran\" ] && exec '" BUILD_DIR
                "/tenure-worker' \"$@\"\n"
                ": >\"$0.ran\"; kill -SEGV $$");
  tn_io x = {.value = ramp(SHAPE(1, 3))};
  tn_io y = {0};
  tn_run run = {sizeof run, .inputs = &x, .input_count = 1, .outputs = &y, .output_count = 1};
  assert_ok(run_with_retry(model, &run, &last_error));
  assert_floats(y.value, 1, 3, 5);
  release_all(&x, 1);
  release_all(&y, 1);
}

TEST(lost_state_is_reported_until_a_reset) {
  choose_engine("tflite");
  tn_model model = load("counter");
  kill_idle_worker(); /* there is no state to lose yet */
  assert_gives(model, FLOATS(5), 5);
  kill_idle_worker();
  for (int i = 0; i < 2; i++) {
    assert_fails(try_one(model, NULL, FLOATS(1), NULL), TN_STATE_LOST, "Reset");
    assert_ok(tn_model_suspend(model, 0, &last_error));
    assert_fails(tn_model_resume(model, 0, &last_error), TN_STATE_LOST, "Reset");
  }
  assert_ok(tn_model_reset(model, &last_error));
  assert_gives(model, FLOATS(1), 1);
}

TEST(a_model_that_keeps_crashing_waits_for_a_reset) {
  choose_engine("tflite");
  static pending_run pending;
  tn_model model = load("slow");
  for (int i = 0; i < 3; i++) {
    start_endless_run(model, NULL, &pending);
    assert_true(signal_child(worker_id(), SIGSEGV));
    assert_int_equal(wait_for(&pending), TN_CRASHED);
  }
  use_as_worker("kill -SEGV $$");
  for (int i = 0; i < 2; i++) {
    assert_fails(try_one(model, NULL, one_int(1), NULL), TN_CRASHED, "SIGSEGV while it loaded");
  }
  unsetenv("TENURE_WORKER");
  assert_fails(try_one(model, NULL, one_int(1), NULL), TN_CRASHED, "5 times in a row");
  assert_int_equal(child_count(), 0);
  assert_ok(tn_model_reset(model, &last_error));
  assert_gives(model, one_int(1), 1);
}

/* A worker that is frozen answers no request to stop, like one in an operator that hangs. */
TEST(a_run_that_cannot_be_stopped_ends_with_its_worker) {
  choose_engine("tflite");
  static pending_run pending;
  tn_model model = load("slow");
  assert_true(signal_child(worker_id(), SIGSTOP));
  assert_fails(try_one(model, &(tn_run){.timeout_ms = 100}, one_int(ENDLESS_STEPS), NULL),
               TN_TIMED_OUT, "timeout");
  assert_int_equal(child_count(), 0);
  tn_run run = {0};
  assert_ok(tn_token_create(&run.token, &last_error));
  start_endless_run(model, &run, &pending);
  assert_true(signal_child(worker_id(), SIGSTOP));
  tn_token_cancel(run.token);
  assert_int_equal(wait_for(&pending), TN_CANCELLED);
  tn_token_release(run.token);
  assert_int_equal(child_count(), 0);
  start_endless_run(model, NULL, &pending);
  assert_true(signal_child(worker_id(), SIGSTOP));
  tn_model_dispose(model, TN_DISPOSE_CANCEL);
  assert_int_equal(child_count(), 0);
  assert_int_equal(wait_for(&pending), TN_DISPOSED);
}

TEST(a_run_that_stops_when_asked_keeps_its_worker) {
  static pending_run pending;
  tn_model model = load("slow");
  bool kept = false;
  /* On a busy machine a worker may miss its time to answer. */
  for (int tries = 0; tries < 20 && !kept; tries++) {
    tn_run run = {0};
    assert_ok(tn_token_create(&run.token, &last_error));
    start_endless_run(model, &run, &pending);
    pid_t worker = worker_id();
    tn_token_cancel(run.token);
    assert_int_equal(wait_for(&pending), TN_CANCELLED);
    tn_token_release(run.token);
    assert_gives(model, one_int(50), 50);
    kept = worker_id() == worker;
  }
  assert_true(kept);
}

TEST(a_timeout_shorter_than_a_load_leaves_the_new_worker_ready) {
  tn_model model = load("batch");
  assert_ok(tn_model_suspend(model, 0, &last_error));
  use_as_worker("sleep 0.5; exec '" BUILD_DIR "/tenure-worker' \"$@\"");
  assert_fails(try_one(model, &(tn_run){.timeout_ms = 100}, ramp(SHAPE(1, 3)), NULL), TN_TIMED_OUT,
               "timeout");
  assert_int_equal(memory_of(model).state, TN_STATE_READY);
}

TEST(a_frozen_worker_holds_up_neither_a_large_message_nor_dispose) {
  tn_model model = load("identity_string");
  tn_string text = {calloc(1, 8 << 20), 8 << 20};
  assert_true(signal_child(worker_id(), SIGSTOP));
  assert_fails(
      try_one(model, &(tn_run){.timeout_ms = 50}, make_tensor(TN_STRING, SHAPE(1), &text), NULL),
      TN_TIMED_OUT, "timeout");
  tn_value same = run_one(model, make_tensor(TN_STRING, SHAPE(1), &text));
  assert_int_equal(((tn_string *)look_at(same).data)->length, text.length);
  tn_value_release(same);
  free((void *)text.data);
  assert_true(signal_child(worker_id(), SIGSTOP));
  tn_model_dispose(model, 0);
}

TEST(a_new_worker_loads_the_same_bytes_or_fails) {
  test_path folder = copy_to_scratch(dev_path("made/external").text, "external");
  char path[2][1100];
  snprintf(path[0], sizeof *path, "%s/model.onnx", folder.text);
  snprintf(path[1], sizeof *path, "%s/weights.bin", folder.text);
  tn_model model = load_path(path[0]);
  tn_info *info = info_of(model);
  assert_string_equal(info->folder, folder.text);
  assert_int_equal(info->file_count, 2);
  assert_string_equal(info->files[0], "model.onnx");
  assert_string_equal(info->files[1], "weights.bin");
  tn_free(info);
  size_t bytes = 0;
  char *data = read_file(path[1], &bytes);
  kill_idle_worker();
  for (int put_back = 0; put_back < 2; put_back++) {
    data[bytes / 2] ^= 1;
    write_file(path[1], data, bytes);
    assert_fails(try_one(model, NULL, ramp(SHAPE(256)), NULL), put_back ? TN_OK : TN_MODEL_CHANGED,
                 "weights.bin");
  }
  free(data);
}

static tn_status try_load(void) {
  test_path path = made("batch");
  tn_load_options options = options_for(path.text);
  tn_model model;
  return tn_model_load(&options, &model, &last_error);
}

TEST(a_worker_that_is_missing_or_wrong_is_named) {
  setenv("TENURE_WORKER", scratch_path("absent").text, 1);
  assert_fails(try_load(), TN_NO_ENGINE, "absent\": No such file");
  use_as_worker("exec '" BUILD_DIR "/tenure-worker' --serve=0.0.1/1 $2");
  assert_fails(try_load(), TN_CRASHED, "exited with status 2");
  assert_contains(last_error.message, "started by tenure " TN_VERSION " alone");
  use_as_worker("head -c 64 /dev/zero >&3; exec sleep 100");
  assert_fails(try_load(), TN_CRASHED, "makes no sense");
}

int main(int argc, char **argv) {
  setrlimit(RLIMIT_CORE, &(struct rlimit){0});
  const struct CMUnitTest tests[] = {
      REMOTE(a_death_fails_that_run_says_which_and_the_next_run_works),
      REMOTE(a_worker_that_died_while_idle_is_replaced),
      REMOTE(the_manuals_example_gets_past_a_crash),
      REMOTE(lost_state_is_reported_until_a_reset),
      REMOTE(a_model_that_keeps_crashing_waits_for_a_reset),
      REMOTE(a_run_that_cannot_be_stopped_ends_with_its_worker),
      REMOTE(a_run_that_stops_when_asked_keeps_its_worker),
      REMOTE(a_timeout_shorter_than_a_load_leaves_the_new_worker_ready),
      REMOTE(a_frozen_worker_holds_up_neither_a_large_message_nor_dispose),
      REMOTE(a_new_worker_loads_the_same_bytes_or_fails),
      REMOTE(a_worker_that_is_missing_or_wrong_is_named),
  };
  return RUN_CASES(tests, argc, argv);
}

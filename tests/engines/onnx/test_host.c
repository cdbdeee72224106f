/* A host that uses the same library itself. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "engines/onnx/library.h"
#include "helpers.h"

static tn_ort_api *const ort = &tn__ort;
static int host_allocations;

static void *host_alloc(OrtAllocator *self, size_t bytes) {
  (void)self;
  host_allocations++;
  return aligned_alloc(64, bytes / 64 * 64 + 128);
}

static void host_free(OrtAllocator *self, void *block) { (void)self, free(block); }

static const OrtMemoryInfo *host_info(const OrtAllocator *self) {
  return (void)self, tn__ort_process.cpu;
}

static OrtSession *open_host_session(void) {
  OrtSessionOptions *options;
  OrtSession *session = NULL;
  size_t bytes;
  void *data = read_file(onnx_path("fill").text, &bytes);
  assert_null(ort->CreateSessionOptions(&options));
  assert_null(ort->SetIntraOpNumThreads(options, 1));
  assert_null(ort->AddSessionConfigEntry(options, "session.use_env_allocators", "1"));
  assert_null(ort->CreateSessionFromArray(tn__ort_process.env, data, bytes, options, &session));
  ort->ReleaseSessionOptions(options);
  free(data);
  return session;
}

static void run_and_close(OrtSession *session) {
  int64_t count = 1 << 20;
  OrtValue *input, *output = NULL;
  float *y;
  assert_null(ort->CreateTensorWithDataAsOrtValue(tn__ort_process.cpu, &count, sizeof count,
                                                  (int64_t[]){1}, 1, 7, &input));
  assert_null(ort->Run(session, NULL, (const char *[]){"count"}, (const OrtValue **)&input, 1,
                       (const char *[]){"y"}, 1, &output));
  assert_null(ort->GetTensorMutableData(output, (void **)&y));
  assert_true(*y == 1);
  ort->ReleaseValue(output);
  ort->ReleaseValue(input);
  ort->ReleaseSession(session);
}

static void the_hosts_allocator_stays_registered(void **state) {
  (void)state;
  bool counted = engine_at_least(23);
  tn_ort_allocator own = {TN_ORT_OLDEST, host_alloc, host_free, host_info, host_alloc};
  assert_null(ort->RegisterAllocator(tn__ort_process.env, (OrtAllocator *)&own));
  tn_model model = load("fill");
  check_floats(run_one(model, int64_of(1 << 22)), 1);
  assert_int_equal(host_allocations, 0);
  if (counted) {
    assert_int_equal(memory_of(model).scratch.basis, TN_BASIS_COUNTED);
    assert_true(memory_of(model).scratch.now >= 16 << 20);
  }
  tn_model_dispose(model, 0);
  run_and_close(open_host_session());
  assert_true(host_allocations > 0);
  assert_null(ort->UnregisterAllocator(tn__ort_process.env, tn__ort_process.cpu));
}

typedef struct {
  OrtSession *session;
  tn_model model;
} latecomers;

static void *arrive(void *context) {
  latecomers *late = context;
  late->session = open_host_session();
  late->model = load("fill");
  return NULL;
}

/* The engine logs from within a load, which thus stands still until the others are done. */
static void pause_the_load(void *context, const tn_event *event) {
  static bool paused;
  if (strstr(event->message, "Initializing session") && !paused) {
    paused = true;
    pthread_t thread;
    pthread_create(&thread, NULL, arrive, context);
    pthread_join(thread, NULL);
  }
}

static void sessions_made_during_a_load_owe_it_nothing(void **state) {
  (void)state;
  latecomers late = {0};
  tn_listener listener;
  assert_ok(tn_listener_add(TN_EVENT_LOG, pause_the_load, &late, &listener, &last_error));
  tn_model model = load_with("fill", SETTINGS({"onnx.log_level", "1"}));
  tn_listener_remove(listener);
  assert_non_null(late.session);
  check_floats(run_one(late.model, int64_of(1 << 20)), 1);
  assert_true(memory_of(late.model).scratch.now >= 4 << 20);
  assert_int_equal(memory_of(model).scratch.peak, 0);
  tn_model_dispose(model, 0);
  tn_model_dispose(late.model, 0);
  run_and_close(late.session);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(the_hosts_allocator_stays_registered),
      cmocka_unit_test(sessions_made_during_a_load_owe_it_nothing),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

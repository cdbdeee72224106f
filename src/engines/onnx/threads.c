#include "engines/onnx/threads.h"

typedef struct tn_ort_pool_thread {
  struct tn_ort_pool_thread *next;
  tn_thread thread;
  tn_ort_scope scope;
  _Atomic uint32_t assigned;
  tn_callback work; /* NULL means that there is none */
  void *argument;
} tn_ort_pool_thread;

static void *thread_main(void *context) {
  tn_ort_pool_thread *self = context;
  while (!self->assigned) {
    tn__wait(&self->assigned, 0, TN_NEVER);
  }
  if (self->work) {
    tn__heap_note_thread();
    tn__ort_enter(self->scope.region ? &self->scope : NULL);
    self->work(self->argument);
  }
  return NULL;
}

static bool start_one(tn_ort_threads *threads) {
  tn_ort_pool_thread *started = tn__alloc(1, sizeof *started);
  if (!started || !tn__thread_start(&started->thread, thread_main, started)) {
    tn__free(started);
    return false;
  }
  started->scope = threads->scope;
  started->next = threads->idle;
  threads->idle = started;
  return true;
}

static tn_ort_thread assign(void *context, tn_callback work, void *argument) {
  tn_ort_threads *threads = context;
  if (!threads->idle && !start_one(threads)) { /* a configuration entry can ask for more */
    return NULL;
  }
  tn_ort_pool_thread *started = threads->idle;
  threads->idle = started->next;
  threads->any_taken |= work != NULL;
  started->work = work;
  started->argument = argument;
  started->assigned = 1;
  tn__wake_one(&started->assigned);
  return (tn_ort_thread)started;
}

static void join(tn_ort_thread handle) {
  tn_ort_pool_thread *started = (tn_ort_pool_thread *)handle;
  tn__thread_join(started->thread);
  tn__free(started);
}

tn_status tn__ort_threads_start(tn_ort_threads *threads, size_t count, OrtSessionOptions *options,
                                tn_error *error) {
  for (size_t i = 0; i < count; i++) {
    if (!start_one(threads)) {
      return tn__fail(error, TN_NO_MEMORY, "The system refused a thread. Ask for fewer threads.");
    }
  }
  ORT_TRY(error, SessionOptionsSetCustomCreateThreadFn, options, assign);
  ORT_TRY(error, SessionOptionsSetCustomThreadCreationOptions, options, threads);
  return ORT_CHECK(error, SessionOptionsSetCustomJoinThreadFn, options, join);
}

void tn__ort_threads_end_unused(tn_ort_threads *threads) {
  while (threads->idle) {
    join(assign(threads, NULL, NULL));
  }
}

#include "engines/onnx/crew.h"

typedef struct tn_ort_worker {
  struct tn_ort_worker *next;
  tn_thread thread;
  tn_ort_scope scope;
  _Atomic uint32_t briefed;
  tn_callback work; /* NULL means that there is none */
  void *argument;
} tn_ort_worker;

static void *worker_main(void *context) {
  tn_ort_worker *self = context;
  while (!self->briefed) {
    tn__wait(&self->briefed, 0, TN_NEVER);
  }
  if (self->work) {
    tn__heap_note_thread();
    tn__ort_enter(self->scope.region ? &self->scope : NULL);
    self->work(self->argument);
  }
  return NULL;
}

static bool hire_one(tn_ort_crew *crew) {
  tn_ort_worker *worker = tn__alloc(1, sizeof *worker);
  if (!worker || !tn__thread_start(&worker->thread, worker_main, worker)) {
    tn__free(worker);
    return false;
  }
  worker->scope = crew->scope;
  worker->next = crew->idle;
  crew->idle = worker;
  return true;
}

static tn_ort_thread brief(void *context, tn_callback work, void *argument) {
  tn_ort_crew *crew = context;
  if (!crew->idle && !hire_one(crew)) { /* a configuration entry can ask for more */
    return NULL;
  }
  tn_ort_worker *worker = crew->idle;
  crew->idle = worker->next;
  worker->work = work;
  worker->argument = argument;
  worker->briefed = 1;
  tn__wake_one(&worker->briefed);
  return (tn_ort_thread)worker;
}

static void join(tn_ort_thread handle) {
  tn_ort_worker *worker = (tn_ort_worker *)handle;
  tn__thread_join(worker->thread);
  tn__free(worker);
}

tn_status tn__ort_crew_hire(tn_ort_crew *crew, size_t count, OrtSessionOptions *options,
                            tn_error *error) {
  for (size_t i = 0; i < count; i++) {
    if (!hire_one(crew)) {
      return tn__fail(error, TN_NO_MEMORY, "The system refused a thread. Ask for fewer threads.");
    }
  }
  ORT_TRY(error, SessionOptionsSetCustomCreateThreadFn, options, brief);
  ORT_TRY(error, SessionOptionsSetCustomThreadCreationOptions, options, crew);
  return ORT_CHECK(error, SessionOptionsSetCustomJoinThreadFn, options, join);
}

void tn__ort_crew_dismiss(tn_ort_crew *crew) {
  while (crew->idle) {
    join(brief(crew, NULL, NULL));
  }
}
